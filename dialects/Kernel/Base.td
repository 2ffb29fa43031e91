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

    | Attribute | On | Holds |
    |---|---|---|
    | `kernel.input_sizes` | an entry function | the sizes of its inputs that are not constant |
    | `kernel.output_sizes` | an entry function | the symbols from data in its outputs' shapes, in the order in which it reports them |
    | `kernel.arena_bytes` | an entry function | the size of its arena |
    | `kernel.arena_regions` | an entry function | for each region of the arena, its start in bytes and its scale |
    | `kernel.row_obstacle` | a graph or its entry function | why the rows of a batch cannot each have an adapter |
    | `kernel.samples` | `inlay.contract`, `inlay.low_rank` | its panels are an adapter's: the size of the batch, and how many rows of the result in a run belong to one of its rows |
    | `kernel.kind`, `kernel.flops`, `kernel.bytes` | a kernel's function | its name and cost in a profile |
    | `kernel.check` | a kernel's function | what it requires of its data, if it can fail |
    | `kernel.binds` | a step | the symbol whose value it writes |
    | `kernel.product` | an `scf.for` | it is a register tile's loop over K, whose accumulators fill the registers |
    | `kernel.remainder` | an `scf.for` | it takes the few steps that an unrolled loop has left |
  }];
  let dependentDialects = ["::inlay::InlayDialect", "::mlir::affine::AffineDialect",
                           "::mlir::LLVM::LLVMDialect"];
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let discardableAttrs = (ins
    "::inlay::DimsAttr":$input_sizes, "::inlay::DimsAttr":$output_sizes,
    "::inlay::DimAttr":$arena_bytes, "::inlay::DimsAttr":$arena_regions,
    "::mlir::StringAttr":$row_obstacle, "::inlay::DimsAttr":$samples,
    "::mlir::StringAttr":$kind, "::inlay::DimAttr":$flops, "::inlay::DimAttr":$bytes,
    "::mlir::StringAttr":$check, "::inlay::DimAttr":$binds, "::mlir::UnitAttr":$product,
    "::mlir::UnitAttr":$remainder);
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
