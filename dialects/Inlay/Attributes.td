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

def Inlay_ByteForm : I32EnumAttr<"ByteForm", "what the bytes of a product are", [
    I32EnumAttrCase<"Mixed", 0, "mixed">, I32EnumAttrCase<"SevenBit", 1, "seven_bit">,
    I32EnumAttrCase<"Signed", 2, "signed">]> {
  let cppNamespace = "::inlay";
}
def Inlay_OptionalByteForm : DefaultValuedOptionalAttr<Inlay_ByteForm, "::inlay::ByteForm::Mixed">;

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
