// Ops that sum products: matrix products, convolution and attention. A bias is a map that follows.
include "Inlay/Attributes.td"

// A product with no encoding has one element type throughout. An integer encoding on operands that
// are still dequantized says what -inlay-lower-quantization is to make of them. One with a block
// on floats says the same to -inlay-select-kernels.

def Inlay_MatmulOp : Inlay_TensorOp<"matmul"> {
  let summary = "[batch..., M, K] times [batch..., K, N]";
  let description = [{ The operands have one rank, and a batch size of 1 is broadcast. }];
  let arguments = (ins Inlay_NumberTensor:$lhs, Inlay_Tensor:$rhs,
                       OptionalAttr<Inlay_EncodingAttr>:$encoding);
  let assemblyFormat = [{
    $lhs `,` $rhs (`encoding` $encoding^)? attr-dict
    `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
}

def Inlay_ConvOp : Inlay_TensorOp<"conv"> {
  let summary = "Convolution, padded with zeros";
  let description = [{
    The input is [batch, spatial..., C], and the filter is [window..., C / groups, O].
  }];
  let arguments = (ins Inlay_NumberTensor:$input, Inlay_NumberTensor:$filter,
                       Inlay_WindowAttr:$window, ConfinedAttr<I64Attr, [IntPositive]>:$groups,
                       OptionalAttr<Inlay_EncodingAttr>:$encoding,
                       OptionalAttr<Inlay_WinogradAttr>:$winograd);
  let assemblyFormat = [{
    $input `,` $filter `window` $window `groups` $groups (`encoding` $encoding^)?
    (`winograd` $winograd^)? attr-dict `:` type($input) `,` type($filter) `->` type($result)
  }];
  let extraClassDeclaration = [{
    /// Whether there are several channels, each with a filter and an output channel of its own.
    bool isDepthwise();
  }];
}

defvar attentionOperands = (ins
  Inlay_FloatTensor:$query, Inlay_TensorOf<[F16, F32, F64], "a ranked tensor of floats">:$key,
  Inlay_TensorOf<[F16, F32, F64], "a ranked tensor of floats">:$value, Optional<Inlay_FloatTensor>:$bias,
  Optional<Inlay_TensorOf<[I32], "a ranked tensor of i32">>:$visible, F64Attr:$scale,
  OptionalAttr<F32Attr>:$hidden);
defvar attentionFormat = [{
  $query `,` $key `,` $value (`bias` $bias^)? (`visible` $visible^)? (`hidden` $hidden^)? `scale` $scale
}];

def Inlay_AttentionOp : Inlay_TensorOp<"attention", [AttrSizedOperandSegments]> {
  let summary = "softmax(scale * query . key + bias) . value";
  let description = [{
    `query` is [batch..., M, D], `key` is [batch..., S, D], `value` is [batch..., S, E] and `bias` is
    [batch..., M, S]. All have one rank. A batch size of 1 is broadcast, and so is any size of 1 in
    `bias`. With `nan_to_zero`, a probability that is NaN, as in a wholly masked row, counts as 0.
    Beside a query of f32, the key and the value may be f16.

    `visible` is [batch..., M, 2]: the first key that each query sees, and the one after its last. Both
    lie in [0, S]. For the other keys the bias is `hidden`, or if that is absent, it is known to be
    -10,000 or less. The kernel skips them, unless the query may see no key at all.

    If it is `scaled`, many queries take both products in i16. Up to three queries are computed by an
    `inlay.attention_parts`, and this op only joins those `parts`.
  }];
  let arguments = !con(attentionOperands, (ins Optional<Inlay_FloatTensor>:$parts,
                                               UnitAttr:$nan_to_zero, UnitAttr:$scaled));
  let builders = [OpBuilder<(ins "Type":$result, "Value":$query, "Value":$key, "Value":$value,
                                 "Value":$bias, "APFloat":$scale, "bool":$nanToZero), [{
    build($_builder, $_state, result, query, key, value, bias, Value(), scale, FloatAttr(), Value(),
          nanToZero, /*scaled=*/false);
  }]>];
  let assemblyFormat = attentionFormat # [{
    (`parts` $parts^)? (`nan_to_zero` $nan_to_zero^)? (`scaled` $scaled^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Inlay_AttentionPartsOp : Inlay_TensorOp<"attention_parts", [AttrSizedOperandSegments]> {
  let summary = "The attention of up to three queries to each run of 256 keys";
  let description = [{
    The result is [batch..., M, ceil(S / 256), E + 2], with 0 for M in an execution of more queries. A
    part is the sum of the values times exp(score - largest), then that largest score, and then the sum of
    those powers. Threads can share the parts of a single query.
  }];
  let arguments = attentionOperands;
  let assemblyFormat = attentionFormat # "attr-dict `:` functional-type(operands, results)";
}

def Inlay_PackOp : Inlay_TensorOp<"pack", [SameOperandsAndResultElementType]> {
  let summary = "Cuts the right side of a product, [batch..., K, N], into panels of 16 columns";
  let description = [{
    The result is [batch..., ceil(N / 16), K / G, 16 * G], where G is the encoding's group, which
    divides K; in an encoding with a block, the elements are words and G is 1. Zeros fill the last panel.
  }];
  let arguments = (ins Inlay_Tensor:$input, Inlay_EncodingAttr:$encoding);
  let assemblyFormat = "$input `encoding` $encoding attr-dict `:` type($input) `->` type($result)";
}

class Inlay_RoundOp<string mnemonic> : Inlay_TensorOp<mnemonic> {
  let arguments = (ins Inlay_FloatTensor:$input, ConfinedAttr<I64Attr, [IntPositive]>:$blocks);
  let assemblyFormat = "$input `blocks` $blocks attr-dict `:` type($input) `->` type($result)";
}

def Inlay_RoundRowsOp : Inlay_RoundOp<"round_rows"> {
  let summary = "Rounds the left side of a scaled product, [..., K] of f32, to words";
  let description = [{
    The result is [..., K / 2 + blocks] of i32. Each block has an even size, and is scaled to a
    Euclidean length of 32,000 before it is rounded to i16. The scale is at least 2^-126, and is NaN
    for a block that holds a NaN or an infinity.
  }];
}

def Inlay_RoundColumnsOp : Inlay_RoundOp<"round_columns"> {
  let summary = "Rounds the right side of a scaled product, [batch..., K, N] of f32, to panels of words";
  let description = [{
    The result is [batch..., ceil(N / 16), K / 2 + blocks, 16] of i32. It is as
    `inlay.round_rows`, but a block's length may be 64,000, as far as no entry passes 32,000. By Cauchy
    and Schwarz, no sum of a row's block times a column's then passes 2^31.
  }];
}

def Inlay_ContractOp : Inlay_TensorOp<"contract"> {
  let summary = "A matrix product or convolution whose right side is packed";
  let description = [{
    The input is [batch..., rows..., C], the panels are [batch..., ceil(N / 16), taps * C / G, 16 * G]
    for the encoding's group G, and the result is [batch..., rows..., N]. The window slides over all
    the row dimensions; that of a matrix product has one tap. A batch size of 1 is broadcast.

    With `winograd`, the window is [1, height, width], with no stride or dilation. In the
    place of its taps, the panels hold the filter's value at each point. If some sizes take the
    direct convolution, the taps come first, and then the points.

    In a scaled product C counts words, and G is 1. With `winograd` the input is still f32, since the
    kernel rounds it once it is transformed.
  }];
  let arguments = (ins Inlay_NumberTensor:$input, Inlay_Tensor:$panels, Inlay_WindowAttr:$window,
                       Inlay_EncodingAttr:$encoding, OptionalAttr<Inlay_WinogradAttr>:$winograd);
  let assemblyFormat = [{
    $input `,` $panels `window` $window `encoding` $encoding (`winograd` $winograd^)? attr-dict
    `:` type($input) `,` type($panels) `->` type($result)
  }];
}

def Inlay_LowRankOp : Inlay_TensorOp<"low_rank", [SameOperandsAndResultElementType]> {
  let summary = "Adds a product with a small K, as an adapter's is, to the result of a contraction";
  let description = [{
    `base` comes from a direct `inlay.contract` that has no other user, and one kernel computes both
    products in the same accumulators. `input` is [batch..., rows..., K], and `panels` are f32, packed
    with a group of 1.
  }];
  let arguments = (ins Inlay_FloatTensor:$base, Inlay_FloatTensor:$input, Inlay_FloatTensor:$panels);
  let assemblyFormat = "$base `add` $input `,` $panels attr-dict `:` functional-type(operands, results)";
}
