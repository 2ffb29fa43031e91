// The attributes of the inlay dialect.
#ifndef INLAY_ATTRIBUTES
#define INLAY_ATTRIBUTES

include "Inlay/Base.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"

def Inlay_DimsAttr : AttrDef<Inlay_Dialect, "Dims"> {
  let mnemonic = "dims";
  let summary = "A list of dimensions";
  let description = [{
    Each is a sum of products of integers, symbols with their bounds, `floordiv`, `min` and `max`:
    `#inlay.dims<3, batch[1 to 4] * seq[1 to 512] + -1, floordiv(width[8 to 64], 2)>`.
  }];
  let parameters = (ins AttrParameter<"::inlay::Shape", "", "const ::inlay::Shape &">:$dims);
  let hasCustomAssemblyFormat = 1;
}

def Inlay_DimAttr : AttrDef<Inlay_Dialect, "Dim"> {
  let mnemonic = "dim";
  let summary = "One dimension";
  let parameters = (ins AttrParameter<"::inlay::Dim", "", "const ::inlay::Dim &">:$value);
  let hasCustomAssemblyFormat = 1;
}

def Inlay_Combiner : I32EnumAttr<"Combiner", "how a reduction joins its elements", [
    I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Mean", 1, "mean">,
    I32EnumAttrCase<"Product", 2, "product">, I32EnumAttrCase<"Max", 3, "max">,
    I32EnumAttrCase<"Min", 4, "min">, I32EnumAttrCase<"UnsignedMax", 5, "umax">,
    I32EnumAttrCase<"UnsignedMin", 6, "umin">]> {
  let cppNamespace = "::inlay";
}

def Inlay_PadMode : I32EnumAttr<"PadMode", "what lies outside a padded tensor", [
    I32EnumAttrCase<"Constant", 0, "constant">, I32EnumAttrCase<"Edge", 1, "edge">,
    I32EnumAttrCase<"Reflect", 2, "reflect">, I32EnumAttrCase<"Wrap", 3, "wrap">]> {
  let cppNamespace = "::inlay";
}

// The format's `Relation` has the same values.
def Inlay_Relation : I32EnumAttr<"Relation", "what a guard requires of two sizes", [
    I32EnumAttrCase<"Equal", 0, "equal">, I32EnumAttrCase<"EqualOrOne", 1, "equal_or_one">,
    I32EnumAttrCase<"Broadcast", 2, "broadcast">, I32EnumAttrCase<"Multiple", 3, "multiple">,
    I32EnumAttrCase<"AtLeast", 4, "at_least">, I32EnumAttrCase<"AtMost", 5, "at_most">]> {
  let cppNamespace = "::inlay";
}

def Inlay_OperandFormat : I32EnumAttr<"OperandFormat", "the numbers in an operand of a product", [
    I32EnumAttrCase<"F32", 0, "f32">, I32EnumAttrCase<"F16", 1, "f16">,
    I32EnumAttrCase<"BF16", 2, "bf16">, I32EnumAttrCase<"I16", 3, "i16">,
    I32EnumAttrCase<"I9", 4, "i9">, I32EnumAttrCase<"U8", 5, "u8">, I32EnumAttrCase<"I8", 6, "i8">,
    I32EnumAttrCase<"I7", 7, "i7">, I32EnumAttrCase<"U6", 8, "u6">,
    I32EnumAttrCase<"U4", 9, "u4">]> {
  let cppNamespace = "::inlay";
}

def Inlay_EncodingAttr : AttrDef<Inlay_Dialect, "Encoding"> {
  let mnemonic = "encoding";
  let summary = "The form of a product: its operands' formats, and how they are grouped along K";
  let description = [{
    `#inlay.encoding<u8 x i8 group 4>` multiplies unsigned bytes on the left by signed ones on the
    right. `group` neighbours along K lie together in packed weights, and one step takes them all.

    | Left | Right | Group | Accumulators |
    |---|---|---|---|
    | `f32` | `f32`, or `f16`, `bf16` or `i8`, which are widened in registers | 1; for `bf16` also 2 | f32 |
    | `i16` or `i9` | the same | 2; in a depthwise convolution 1 | i32 |
    | `u8` or `i8` | `i8` or `i7` | 4 | i32 |
    | `i16`, with a `block` | `i16` | 2 | i32 within a block, and f32 over the blocks |
    | `i8` or `f32`, with a `block` | `u4`, `u6` or `u8` | 4 | f32 over the blocks |

    Two formats are promises about a range. `i9` is a difference of two 8-bit integers, stored as
    i16, so Winograd's transforms of it fit i16 too. `i7` is an i8 in [-64, 64], so a sum of two of
    its products fits 16 bits.

    A product of `i16` with a `block` is *scaled*: it stands for one of floats. Each operand is rounded in
    blocks of that many values along K, and is stored as *words* of 32 bits. A block is its pairs of
    integers and then its scale, an f32. See `inlay.round_rows` and `inlay.round_columns`.

    One with unsigned weights is *block-quantized*: they are the codes of an `inlay.dequantize_blocks`
    with that `block`. The left side is f32, or is rounded by `inlay.quantize_rows`. The kernel takes K in
    *chunks* of 32 values, or of 16 if the blocks are that short.
  }];
  let parameters = (ins EnumParameter<Inlay_OperandFormat>:$lhs,
                        EnumParameter<Inlay_OperandFormat>:$rhs, "int64_t":$group,
                        DefaultValuedParameter<"int64_t", "0">:$block);
  let builders = [AttrBuilder<(ins "OperandFormat":$lhs, "OperandFormat":$rhs, "int64_t":$group), [{
    return $_get($_ctxt, lhs, rhs, group, 0);
  }]>];
  let assemblyFormat = "`<` $lhs `x` $rhs `group` $group (`block` $block^)? `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static EncodingAttr getF32(MLIRContext *context);
    bool isInteger() const { return getLhs() != OperandFormat::F32; }
    static EncodingAttr getScaled(MLIRContext *context, int64_t block);
    bool isScaled() const { return getBlock() != 0 && getLhs() == OperandFormat::I16; }
    /// `bits` are those of the model's codes, which may be stored in more.
    static EncodingAttr getBlockQuantized(MLIRContext *context, OperandFormat lhs, int64_t bits,
                                          int64_t block);
    bool isBlockQuantized() const { return getBlock() != 0 && !isScaled(); }
    /// These describe a block-quantized product. The middle code stands for 0 if there are no offsets.
    int64_t getCodeBits() const;
    int64_t getMiddleCode() const { return int64_t{1} << (getCodeBits() - 1); }
    int64_t getChunk() const { return std::min<int64_t>(getBlock(), 32); }
    /// The words that a chunk takes in one column of codes, and in one row of `inlay.quantize_rows`.
    int64_t countCodeWords() const { return getChunk() * getCodeBits() / 32; }
    int64_t countRowWords() const { return getChunk() / 4 + 2; }
    /// The stored elements that one step takes from a row or a column.
    int64_t getStoredGroup() const { return getBlock() != 0 ? 1 : getGroup(); }
    /// The steps that so many values along K take. A scale counts as one.
    int64_t countSteps(int64_t values) const;
    /// The element types in which the operands are stored, that of the sums, and the result's.
    Type getLhsType() const;
    Type getRhsType() const;
    Type getAccumulatorType() const;
    Type getResultType() const;
  }];
}

def Inlay_WinogradAttr : AttrDef<Inlay_Dialect, "Winograd"> {
  let mnemonic = "winograd";
  let summary = "The choice of Winograd's method for a convolution, with 4 or 6 points along each axis";
  let description = [{
    Where sizes are bounded, a direct convolution may be faster at the small ones. The method is then
    taken only if the result has `fewest_pixels` in all, and `fewest_in_tiles` in each 16 of its
    tiles.
  }];
  let parameters = (ins "int64_t":$points, DefaultValuedParameter<"int64_t", "0">:$fewest_pixels,
                        DefaultValuedParameter<"int64_t", "0">:$fewest_in_tiles);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// Whether some sizes take the direct convolution.
    bool hasCrossover() const { return getFewestPixels() != 0; }
  }];
}

def Inlay_WindowAttr : AttrDef<Inlay_Dialect, "Window"> {
  let mnemonic = "window";
  let summary = "A window that slides over some dimensions";
  let description = [{
    Each list has one entry for each of those dimensions. Tap `t` of output position `p` reads the
    input at `p * stride + t * dilation - low`. `low` and `high` are the padding at the two ends.
  }];
  let parameters = (ins
    ArrayRefParameter<"int64_t">:$sizes, ArrayRefParameter<"int64_t">:$strides,
    ArrayRefParameter<"int64_t">:$dilations, ArrayRefParameter<"int64_t">:$low,
    ArrayRefParameter<"int64_t">:$high);
  let assemblyFormat = [{
    `<` `[` $sizes `]` `strides` `[` $strides `]` `dilations` `[` $dilations `]`
    `low` `[` $low `]` `high` `[` $high `]` `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    size_t getRank() const { return getSizes().size(); }
    int64_t getTapCount() const;
    bool isPadded() const;
    WindowAttr getUnpadded() const;
    /// How many positions the window takes along dimension `axis`, whose size is `size`.
    Dim getOutputSize(size_t axis, const Dim &size) const;
  }];
}

#endif
