// Ops that sum products: matrix products, convolution and attention. A bias is a map that follows.
include "Inlay/Attributes.td"

// The operands of a product have its result's element type, or are narrow integers with an exact
// i32 result: both i16, or both bytes. Those on the right are signed. Those on the left are unsigned,
// unless `bytes` is `signed`. `seven_bit` promises that the right ones lie in [-64, 64], so that a
// sum of two products fits 16 bits.

def Inlay_MatmulOp : Inlay_TensorOp<"matmul"> {
  let summary = "[batch..., M, K] times [batch..., K, N]";
  let description = [{ The operands have one rank, and a batch size of 1 is broadcast. }];
  let arguments = (ins Inlay_NumberTensor:$lhs, Inlay_NumberTensor:$rhs,
                       Inlay_OptionalByteForm:$bytes);
  let assemblyFormat = [{
    $lhs `,` $rhs `` custom<Bytes>($bytes) attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
}

def Inlay_ConvOp : Inlay_TensorOp<"conv"> {
  let summary = "Convolution, padded with zeros";
  let description = [{
    The input is [batch, spatial..., C], and the filter is [window..., C / groups, O].
  }];
  let arguments = (ins Inlay_NumberTensor:$input, Inlay_NumberTensor:$filter,
                       Inlay_WindowAttr:$window, ConfinedAttr<I64Attr, [IntPositive]>:$groups,
                       Inlay_OptionalByteForm:$bytes);
  let assemblyFormat = [{
    $input `,` $filter `window` $window `groups` $groups `` custom<Bytes>($bytes) attr-dict
    `:` type($input) `,` type($filter) `->` type($result)
  }];
}

def Inlay_AttentionOp : Inlay_TensorOp<"attention", [SameOperandsAndResultElementType]> {
  let summary = "softmax(scale * query . key + bias) . value";
  let description = [{
    `query` is [batch..., M, D], `key` is [batch..., S, D], `value` is [batch..., S, E] and `bias` is
    [batch..., M, S]. All have one rank. A batch size of 1 is broadcast, and so is any size of 1 in
    `bias`. With `nan_to_zero`, a probability that is NaN, as in a wholly masked row, counts as 0.
  }];
  let arguments = (ins Inlay_FloatTensor:$query, Inlay_FloatTensor:$key, Inlay_FloatTensor:$value,
                       Optional<Inlay_FloatTensor>:$bias, F64Attr:$scale, UnitAttr:$nan_to_zero);
  let assemblyFormat = [{
    $query `,` $key `,` $value (`bias` $bias^)? `scale` $scale (`nan_to_zero` $nan_to_zero^)?
    attr-dict `:` functional-type(operands, results)
  }];
}

def Inlay_PackOp : Inlay_TensorOp<"pack", [SameOperandsAndResultElementType]> {
  let summary = "Cuts [batch..., K, N] into panels: [batch..., ceil(N / 16), K, 16]";
  let description = [{
    Zeros fill the last panel. With a `group` G, which divides K, that many neighbours along K lie
    together in each column: [batch..., ceil(N / 16), K / G, 16 * G].
  }];
  let arguments = (ins Inlay_Tensor:$input,
                       DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>, "1">:$group);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Inlay_ContractOp : Inlay_TensorOp<"contract"> {
  let summary = "A matrix product or convolution whose right side is packed";
  let description = [{
    The input is [batch..., rows..., C], the panels are [batch..., ceil(N / 16), taps * C, 16] and
    the result is [batch..., rows..., N]. The window slides over all the row dimensions; that of a
    matrix product has one tap. A batch size of 1 is broadcast.

    Narrow integers are as in `inlay.matmul`. Their panels have groups of 32 bits, which divide C.
    An f32 input may have panels of f16, bf16 or signed bytes, which are widened; bf16 may be in pairs.

    With `winograd`, the window slides over a height and a width with no stride or dilation. In the
    place of its taps, the panels hold the filter's value at that many points along each of them.
  }];
  let arguments = (ins Inlay_NumberTensor:$input, Inlay_Tensor:$panels, Inlay_WindowAttr:$window,
                       Inlay_OptionalByteForm:$bytes,
                       DefaultValuedOptionalAttr<I64Attr, "0">:$winograd);
  let assemblyFormat = [{
    $input `,` $panels `window` $window `` custom<Bytes>($bytes) attr-dict
    `:` type($input) `,` type($panels) `->` type($result)
  }];
}
