// The kernel dialect and its types.
#ifndef KERNEL_BASE
#define KERNEL_BASE

include "Inlay/Attributes.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::inlay::kernel";
  let summary = "A graph as buffers, and calls of kernels on strided views of them";
  let description = [{
    A public function is a list of `kernel.dispatch` steps. Each calls a private function that holds
    one kernel op, which the tiling pass wraps in loops and the vectorization pass replaces.
  }];
  let dependentDialects = ["::inlay::InlayDialect", "::mlir::affine::AffineDialect",
                           "::mlir::LLVM::LLVMDialect"];
  let useDefaultTypePrinterParser = 1;
}

class Kernel_Op<string mnemonic, list<Trait> traits = []> : Op<Kernel_Dialect, mnemonic, traits>;

def Kernel_Buffer : TypeDef<Kernel_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "A range of bytes";
}

def Kernel_View : TypeDef<Kernel_Dialect, "View"> {
  let mnemonic = "view";
  let summary = "A tensor in memory";
  let description = [{
    `!kernel.view<f32 [8, 64] by [0, 1]>`. Strides count elements, and may be 0 or negative.
  }];
  let parameters = (ins "::mlir::Type":$elementType,
                        TypeParameter<"::inlay::Shape", "", "const ::inlay::Shape &">:$sizes,
                        TypeParameter<"::inlay::Shape", "", "const ::inlay::Shape &">:$strides);
  let assemblyFormat = "`<` $elementType custom<Dims>($sizes) `by` custom<Dims>($strides) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int64_t getRank() const { return static_cast<int64_t>(getSizes().size()); }
  }];
}

#endif
