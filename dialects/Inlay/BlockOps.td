// Matrices of a few bits with a scale for each block, and the products that read them packed.
include "Inlay/Attributes.td"

defvar Inlay_Bytes = Inlay_TensorOf<[I8], "a ranked tensor of i8">;
defvar Inlay_Words = Inlay_TensorOf<[I32], "a ranked tensor of i32">;
defvar Inlay_Parameters = Inlay_TensorOf<[F16, BF16, F32], "a ranked tensor of floats">;

def Inlay_DequantizeBlocksOp : Inlay_TensorOp<"dequantize_blocks"> {
  let summary = "A matrix of f32, [K, N], from unsigned codes and a scale for each block along K";
  let description = [{
    `scales` and `offsets` are [ceil(K / block), N]. The block is 16, or a multiple of 32. An element is

    | With | Value |
    |---|---|
    | no `offsets` | (code - 2^(bits - 1)) * scale |
    | `offsets` | (code - offset) * scale |
    | `offsets` that are `minimums` | code * scale + offset |

    With `takes_i8`, the model allows a product with this matrix to round its other side to 8 bits.
  }];
  let arguments = (ins Inlay_Bytes:$codes, Inlay_Parameters:$scales, Optional<Inlay_Parameters>:$offsets,
                       ConfinedAttr<I64Attr, [IntMinValue<1>, IntMaxValue<8>]>:$bits,
                       ConfinedAttr<I64Attr, [IntPositive]>:$block, UnitAttr:$minimums, UnitAttr:$takes_i8);
  let assemblyFormat = [{
    $codes `scales` $scales (`offsets` $offsets^)? `bits` $bits `block` $block attr-dict
    `:` functional-type(operands, results)
  }];
}

def Inlay_QuantizeRowsOp : Inlay_TensorOp<"quantize_rows"> {
  let summary = "Rounds the left side of a block-quantized product, [..., K] of f32, to i8";
  let description = [{
    The result is words of i32. Each chunk of the encoding is scaled so that its largest magnitude is
    127. Its bytes are followed by that scale, an f32, and by their sum times minus the middle code, with
    which a sum of products with unsigned codes starts. The scale is at least 2^-126, and is NaN for
    a chunk that holds a NaN or an infinity.
  }];
  let arguments = (ins Inlay_FloatTensor:$input, Inlay_EncodingAttr:$encoding);
  let assemblyFormat = "$input `encoding` $encoding attr-dict `:` type($input) `->` type($result)";
}

def Inlay_BlockContractOp : Inlay_TensorOp<"block_contract"> {
  let summary = "[rows..., K] times an `inlay.dequantize_blocks` that is packed in panels of 16 columns";
  let description = [{
    The input is f32, or comes from `inlay.quantize_rows`. Whole blocks fill K. `scales` and `offsets` are
    [panels, K / block, 16], and `codes` is [panels, K * bits / 32, 16].

    A word of `codes` has a byte for each of four neighbours along K, which are a *step*. Four steps take
    bits / 2 words, and word j holds step j in the low bits of its bytes. Above that, it holds step j + 2
    if the codes have 4 bits, and bits 2j and 2j + 1 of step 3 if they have 6.
  }];
  let arguments = (ins Inlay_NumberTensor:$input, Inlay_Words:$codes, Inlay_Parameters:$scales,
                       Optional<Inlay_Parameters>:$offsets, Inlay_EncodingAttr:$encoding,
                       UnitAttr:$minimums);
  let assemblyFormat = [{
    $input `,` $codes `scales` $scales (`offsets` $offsets^)? `encoding` $encoding attr-dict
    `:` functional-type(operands, results)
  }];
}

def Inlay_HalvesOp : Inlay_Op<"halves", [Pure, AllTypesMatch<["lower", "upper"]>]> {
  let summary = "The two halves of the columns of an `inlay.block_contract`, for one map to combine";
  let description = [{
    Whole panels fill each half. The kernel computes a column of both at once, so that the gate of a
    gated linear unit is its epilogue.
  }];
  let arguments = (ins Inlay_FloatTensor:$base);
  let results = (outs Inlay_FloatTensor:$lower, Inlay_FloatTensor:$upper);
  let assemblyFormat = "$base attr-dict `:` type($base) `->` type($lower)";
  let hasVerifier = 1;
}
