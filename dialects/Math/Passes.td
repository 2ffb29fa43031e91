// The pass that frees generated code from the C library's math functions.
include "mlir/Pass/PassBase.td"

def ExpandMath : Pass<"inlay-expand-math"> {
  let summary = "Expands math functions into inline arithmetic";
  let description = [{
    Replaces `inlay.gelu`, the ops of the math dialect, and the ops of `arith` and `vector` that
    LLVM would turn into library calls or slow sequences on the target. `docs/math.md` lists the
    functions with their error bounds.

    Operands must be scalars or 1-D vectors. A math op that cannot be expanded is an error. Run it
    just before the conversion to the LLVM dialect.

    ```mlir
    %y = arith.maximumf %x, %zero : vector<8xf32>
    %z = math.fma %y, %a, %b : vector<8xf32>
    ```

    becomes, for x86-64-v2,

    ```mlir
    %below = arith.cmpf ogt, %zero, %x : vector<8xf32>
    %y = arith.select %below, %zero, %x : vector<8xi1>, vector<8xf32>
    %product = arith.mulf %y, %a : vector<8xf32>
    %z = arith.addf %product, %b : vector<8xf32>
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"];
}
