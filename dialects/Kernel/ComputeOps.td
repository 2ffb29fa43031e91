// The kernels. Each computes a part of its iteration domain, and ends in a scalar region.
include "Kernel/Base.td"
include "Kernel/Interface.td"
include "mlir/Interfaces/TilingInterface.td"

class Kernel_ComputeOp<string mnemonic, dag attributes, int reductions = 0>
    : Kernel_Op<mnemonic, [
        KernelOp, AttrSizedOperandSegments, IsolatedFromAbove,
        DeclareOpInterfaceMethods<TilingInterface, [
          "getLoopIteratorTypes", "getIterationDomain", "getTiledImplementation"]>]> {
  let arguments = !con((ins
    Variadic<Kernel_View>:$sources, Variadic<Kernel_View>:$inputs, Variadic<Kernel_View>:$tables,
    Kernel_View:$output, Variadic<Index>:$offsets, Variadic<Index>:$sizes,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$block,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$tile), attributes);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`at` `[` $offsets^ `]` `sizes` `[` $sizes `]`)? (`of` `(` $sources^ `:` type($sources) `)`)?
    (`ins` `(` $inputs^ `:` type($inputs) `)`)? (`tables` `(` $tables^ `:` type($tables) `)`)?
    `into` $output `:` type($output) attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{ ::inlay::Shape getDomain(); }];
  let extraClassDefinition = [{
    SmallVector<utils::IteratorType> $cppClass::getLoopIteratorTypes() {
      return getIteratorTypes(*this, }] # reductions # [{);
    }
    SmallVector<Range> $cppClass::getIterationDomain(OpBuilder &builder) {
      return getSelectedDomain(*this, builder);
    }
    FailureOr<TilingResult> $cppClass::getTiledImplementation(
        OpBuilder &builder, ArrayRef<OpFoldResult> offsets, ArrayRef<OpFoldResult> sizes) {
      return selectTile(*this, builder, offsets, sizes);
    }
  }];
}

def Kernel_MapOp : Kernel_ComputeOp<"map", (ins)> {
  let summary = "The region alone, as in `inlay.map`";
  let description = [{
    It has no sources, and is the only kernel with tables. Its domain is the output's shape, of rank
    2 or more. Vectors run along the last axis.
  }];
}

def Kernel_ContractOp : Kernel_ComputeOp<"contract",
    (ins Inlay_WindowAttr:$window, Inlay_OptionalByteForm:$bytes, UnitAttr:$streams_weights), 1> {
  let summary = "`inlay.contract` of an input and panels";
  let description = [{
    The domain is [batch, rows, columns, channels], with all batch axes and all row axes flattened.
    A group of the panels counts as one channel. Integer channels lie next to each other.
    The sources have the output's batch sizes. A padded input has its channels next to each other.
    Two more sources are a second product, with no window, that is added in the same registers.
    Tiling sets `streams_weights` where each strip of panels comes from memory, and is worth a prefetch.
  }];
}

def Kernel_WinogradOp : Kernel_ComputeOp<"winograd", (ins Inlay_WindowAttr:$window, I64Attr:$points)> {
  let summary = "`inlay.contract` by Winograd's method, with so many `points` along each axis";
  let description = [{
    The sources are the input [N, H, W, C], with its channels next to each other, and the panels.
    The domain is [tiles, columns].
  }];
}

def Kernel_DepthwiseOp : Kernel_ComputeOp<"depthwise", (ins Inlay_WindowAttr:$window)> {
  let summary = "A 2-D convolution of each channel with its own filter";
  let description = [{
    The sources are the input [N, H, W, C] and the filter [KH, KW, 1, C], both with their channels
    next to each other. The domain is the output's shape.
  }];
}

def Kernel_AttentionOp
    : Kernel_ComputeOp<"attention", (ins F64Attr:$scale, UnitAttr:$nan_to_zero)> {
  let summary = "`inlay.attention`, a few rows of scores at a time";
  let description = [{
    The sources are the query, the key, the value, the panels of the transposed key, those of the
    value, and perhaps a bias, all with the output's batch sizes. The panels are filled only for many
    queries; a tile of one query reads the key and the value themselves. The domain is
    [batch, queries], with all batch axes flattened.
  }];
}

// The domain of the next three is [rows]: all axes but the last, flattened.

def Kernel_SoftmaxOp : Kernel_ComputeOp<"softmax", (ins)> {
  let summary = "`inlay.softmax` along the last axis";
}

def Kernel_NormOp : Kernel_ComputeOp<"norm", (ins F64Attr:$epsilon, UnitAttr:$centered)> {
  let summary = "`inlay.norm` along the last axis";
}

def Kernel_ReduceOp : Kernel_ComputeOp<"reduce", (ins Inlay_Combiner:$combiner)> {
  let summary = "`inlay.reduce` along the last axis";
}
