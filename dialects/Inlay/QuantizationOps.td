// The conversions between real numbers and the integers that stand for them. An importer writes a
// quantized operator as the float one between these, and -inlay-lower-quantization finds the
// integer arithmetic again.
include "Inlay/Attributes.td"

def Inlay_DequantizeOp : Inlay_TensorOp<"dequantize", [AttrSizedOperandSegments]> {
  let summary = "(input - zero) * scale";
  let description = [{
    `scale` and `zero` have the input's rank, and broadcast to it. `zero` has the input's element
    type, and is 0 if absent. The result is f32; with no scale it is the difference, as i32. With
    `four_bits`, the integers and the zero point are known to fit 4 bits.
  }];
  let arguments = (ins Inlay_TensorOf<[I8, I16, I32], "a ranked tensor of i8, i16 or i32">:$input,
                       Optional<Inlay_TensorOf<[F32], "a ranked tensor of f32">>:$scale,
                       Optional<Inlay_Tensor>:$zero, UnitAttr:$is_unsigned, UnitAttr:$four_bits);
  let assemblyFormat = [{
    (`unsigned` $is_unsigned^)? $input (`scale` $scale^)? (`zero` $zero^)? attr-dict
    `:` functional-type(operands, results)
  }];
}

def Inlay_QuantizeOp : Inlay_TensorOp<"quantize"> {
  let summary = "round(input / scale) + zero, held within the range of i8 or i16";
  let description = [{
    A tie rounds to even. `scale` and `zero` are as in `inlay.dequantize`. `low` and `high` first
    clamp the input, as a fused activation does; they need a positive scale.
  }];
  let arguments = (ins Inlay_TensorOf<[F32], "a ranked tensor of f32">:$input,
                       Inlay_TensorOf<[F32], "a ranked tensor of f32">:$scale,
                       Optional<Inlay_Tensor>:$zero, UnitAttr:$is_unsigned,
                       OptionalAttr<F32Attr>:$low, OptionalAttr<F32Attr>:$high);
  let assemblyFormat = [{
    (`unsigned` $is_unsigned^)? $input `scale` $scale (`zero` $zero^)? (`low` $low^)?
    (`high` $high^)? attr-dict `:` functional-type(operands, results)
  }];
}
