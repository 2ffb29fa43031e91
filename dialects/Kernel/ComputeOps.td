// The kernels. Each computes a part of its iteration domain, and ends in a scalar region.
include "Kernel/Base.td"
include "Kernel/Interface.td"
include "mlir/Interfaces/TilingInterface.td"

class Kernel_ComputeOp<string mnemonic, dag sources, string sourceFormat, dag attributes,
                       int reductions = 0>
    : Kernel_Op<mnemonic, [
        KernelOp, AttrSizedOperandSegments, IsolatedFromAbove,
        DeclareOpInterfaceMethods<TilingInterface, [
          "getLoopIteratorTypes", "getIterationDomain", "getTiledImplementation"]>]> {
  let arguments = !con(sources, (ins
    Variadic<Kernel_View>:$inputs, Variadic<Kernel_View>:$tables,
    Kernel_View:$output, Variadic<Index>:$offsets, Variadic<Index>:$sizes,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$block,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$tile,
    OptionalAttr<ConfinedAttr<I64Attr, [IntPowerOf2]>>:$vector_bytes), attributes);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "(`at` `[` $offsets^ `]` `sizes` `[` $sizes `]`)? " # sourceFormat # [{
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

// `input(%x : type)`, and the same for a source that may be absent.
class Source<string name> {
  string format = "`" # name # "` `(` $" # name # " `:` type($" # name # ") `)` ";
  string optional = "(`" # name # "` `(` $" # name # "^ `:` type($" # name # ") `)`)? ";
}

// Tiling sets these: the name of a row in the table of dot instructions, and the rows and columns of
// the accumulators, where one tile of the domain takes several products.
defvar instruction = (ins OptionalAttr<StrAttr>:$instruction);
defvar registers = (ins OptionalAttr<ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>>:$registers);

def Kernel_MapOp : Kernel_ComputeOp<"map", (ins), "", (ins)> {
  let summary = "The region alone, as in `inlay.map`";
  let description = [{
    It has no sources, and is the only kernel with tables. Its domain is the output's shape, of rank
    2 or more. Vectors run along the last axis.
  }];
}

def Kernel_ContractOp : Kernel_ComputeOp<"contract",
    (ins Kernel_View:$input, Kernel_View:$panels, Optional<Kernel_View>:$low_rank_input,
         Optional<Kernel_View>:$low_rank_panels, Optional<Kernel_View>:$row_offsets,
         Optional<Kernel_View>:$low_rank_offsets),
    Source<"input">.format # Source<"panels">.format # Source<"low_rank_input">.optional #
        Source<"low_rank_panels">.optional # Source<"row_offsets">.optional #
        Source<"low_rank_offsets">.optional,
    !con((ins Inlay_WindowAttr:$window, Inlay_EncodingAttr:$encoding, UnitAttr:$streams_weights,
              OptionalAttr<TypeAttrOf<AnyTypeOf<[F32, F64]>>>:$total_of_parts,
              OptionalAttr<StrAttr>:$low_rank_instruction), instruction), 1> {
  let summary = "`inlay.contract`, and perhaps an `inlay.low_rank` in the same accumulators";
  let description = [{
    The domain is [batch, rows, columns, channels], with all batch axes and all row axes flattened.
    A group of the encoding counts as one channel. The sources have the output's batch sizes. An
    input that is padded or holds integers has its channels next to each other.

    `row_offsets` move the panels for each row, and `low_rank_offsets` the second product's. Both are
    [batch..., samples, rows in a run], and repeat over the output's flattened batch and rows.

    Tiling sets `streams_weights` where each strip of panels comes from memory, and is worth a
    prefetch. Where it cuts K into parts, each continues the accumulators of the one before. If such
    a long sum would drift, it sets `total_of_parts`: each part then starts from zero, and their total
    is kept in that type.
  }];
}

def Kernel_WinogradOp : Kernel_ComputeOp<"winograd", (ins Kernel_View:$input, Kernel_View:$panels),
    Source<"input">.format # Source<"panels">.format,
    !con((ins Inlay_WindowAttr:$window, Inlay_EncodingAttr:$encoding, Inlay_WinogradAttr:$winograd),
         instruction, registers)> {
  let summary = "`inlay.contract` by Winograd's method";
  let description = [{
    The input is [N, H, W, C], with its channels next to each other. The domain is [tiles, columns].
  }];
}

def Kernel_DepthwiseOp : Kernel_ComputeOp<"depthwise", (ins Kernel_View:$input, Kernel_View:$filter),
    Source<"input">.format # Source<"filter">.format,
    !con((ins Inlay_WindowAttr:$window, Inlay_EncodingAttr:$encoding), instruction)> {
  let summary = "A 2-D convolution of each channel with its own filter";
  let description = [{
    The input is [N, H, W, C] and the filter [KH, KW, 1, C], both with their channels next to each
    other. The domain is the output's shape.
  }];
}

def Kernel_BlockContractOp : Kernel_ComputeOp<"block_contract",
    (ins Kernel_View:$input, Kernel_View:$codes, Kernel_View:$scales, Optional<Kernel_View>:$code_offsets),
    Source<"input">.format # Source<"codes">.format # Source<"scales">.format # Source<"code_offsets">.optional,
    !con((ins Inlay_EncodingAttr:$encoding, UnitAttr:$minimums, UnitAttr:$halves, UnitAttr:$expands),
         instruction, registers)> {
  let summary = "`inlay.block_contract`, and perhaps its `inlay.halves`";
  let description = [{
    The domain is [rows, columns] of the output, with all row axes flattened. With `halves`, the region gets
    two elements: that of the lower half, and that of the upper. Tiling sets `expands` where a tile has many
    rows. It then unpacks its columns once, into scratch memory, and not in registers for each row.
  }];
}

defvar attentionSources = (ins Kernel_View:$query, Kernel_View:$key, Kernel_View:$value,
                               Optional<Kernel_View>:$bias, Optional<Kernel_View>:$visible);
defvar attentionSourceFormat = Source<"query">.format # Source<"key">.format # Source<"value">.format #
                               Source<"bias">.optional # Source<"visible">.optional;
defvar attentionAttributes = !con((ins F64Attr:$scale, OptionalAttr<F32Attr>:$hidden,
                                       ConfinedAttr<I64Attr, [IntPositive]>:$heads), instruction, registers);

def Kernel_AttentionOp : Kernel_ComputeOp<"attention",
    !con(attentionSources, (ins Optional<Kernel_View>:$parts)), attentionSourceFormat # Source<"parts">.optional,
    !con(attentionAttributes, (ins UnitAttr:$nan_to_zero, UnitAttr:$scaled, OptionalAttr<I64Attr>:$keys_in_block))> {
  let summary = "`inlay.attention`, with a running softmax over blocks of keys";
  let description = [{
    All sources have the output's batch sizes. So many `heads`, which follow each other in the flattened
    batch, share their keys and values. The domain is [batch / heads, M * heads], and its rows go through
    the heads for each query. Tiling sets `keys_in_block`, but not for the few queries that have `parts`.
  }];
}

def Kernel_AttentionPartsOp
    : Kernel_ComputeOp<"attention_parts", attentionSources, attentionSourceFormat, attentionAttributes> {
  let summary = "`inlay.attention_parts`";
  let description = "`heads` is as in `kernel.attention`. The domain is [batch / heads, parts, M].";
}

// Its domain is [rows]: all axes but the last, flattened.
class Kernel_RowOp<string mnemonic, dag attributes>
    : Kernel_ComputeOp<mnemonic, (ins Kernel_View:$input), Source<"input">.format, attributes> {
  let summary = "`inlay." # mnemonic # "` along the last axis";
}

def Kernel_SoftmaxOp : Kernel_RowOp<"softmax", (ins)>;
def Kernel_NormOp : Kernel_RowOp<"norm", (ins F64Attr:$epsilon, UnitAttr:$centered)>;
def Kernel_ReduceOp : Kernel_RowOp<"reduce", (ins Inlay_Combiner:$combiner)>;

// They apply no epilogue, since a map can make nothing of their words.
class Kernel_RoundOp<string mnemonic, string domain>
    : Kernel_ComputeOp<mnemonic, (ins Kernel_View:$input), Source<"input">.format, (ins I64Attr:$blocks)> {
  let summary = "`inlay." # mnemonic # "`";
  let description = "The input has its columns next to each other. The domain is " # domain # ".";
}

def Kernel_RoundRowsOp : Kernel_RoundOp<"round_rows", "[rows], with all axes but the last flattened">;
def Kernel_RoundColumnsOp : Kernel_RoundOp<"round_columns", "[batch, blocks, panels]">;

def Kernel_QuantizeRowsOp : Kernel_ComputeOp<"quantize_rows", (ins Kernel_View:$input), Source<"input">.format,
                                             (ins Inlay_EncodingAttr:$encoding)> {
  let summary = "`inlay.quantize_rows`";
  let description = "It is as `kernel.round_rows`.";
}
