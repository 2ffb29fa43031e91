// The inlay dialect, and what its ops share.
#ifndef INLAY_BASE
#define INLAY_BASE

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Inlay_Dialect : Dialect {
  let name = "inlay";
  let cppNamespace = "::inlay";
  let summary = "A neural network as a graph of operations on tensors";
  let description = [{
    A graph is a `func.func` on ranked tensors. Each argument and result has its model's own name
    in `inlay.name`. Integers are signless, and the ops on them say how they read the sign; an
    argument or result that its model calls unsigned carries `inlay.unsigned`.

    An argument with `inlay.state = N` is state: it gets what result N was in the last execution,
    and zeros at first. The caller sees neither. The result has the argument's type, or else is the
    argument with more joined on along an axis whose size is a symbol.

    A dimension that is not a constant is an expression of bounded symbols. The tensor's encoding
    lists one for each `?`: `tensor<?x384xf32, #inlay.dims<seq[1 to 512]>>`.

    Images are channels-last. Axes are never negative.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

class Inlay_Op<string mnemonic, list<Trait> traits = []> : Op<Inlay_Dialect, mnemonic, traits>;

def Inlay_Element : AnyTypeOf<[I1, I8, I16, I32, I64, F16, BF16, F32, F64]>;
def Inlay_HasDims : CPred<"::inlay::hasDimsForEachSize($_self)">;

class Inlay_TensorOf<list<Type> elements, string summary>
    : Type<And<[RankedTensorOf<elements>.predicate, Inlay_HasDims]>,
           summary # ", with one expression for each dynamic size", "::mlir::RankedTensorType">;

def Inlay_Tensor : Inlay_TensorOf<[Inlay_Element], "a ranked tensor">;
def Inlay_FloatTensor : Inlay_TensorOf<[F32, F64], "a ranked tensor of f32 or f64">;
def Inlay_NumberTensor
    : Inlay_TensorOf<[I8, I16, I32, I64, F32, F64], "a ranked tensor of integers, f32 or f64">;

// An op that makes one tensor from others, and whose verifier holds its shape rule.
class Inlay_TensorOp<string mnemonic, list<Trait> traits = []>
    : Inlay_Op<mnemonic, !listconcat([Pure], traits)> {
  let results = (outs Inlay_Tensor:$result);
  let hasVerifier = 1;
}

#endif
