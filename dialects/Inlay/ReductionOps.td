// Ops that join the elements along some axes, or inside a window.
include "Inlay/Attributes.td"

def Inlay_ReduceOp : Inlay_TensorOp<"reduce", [SameOperandsAndResultElementType]> {
  let summary = "Joins the elements along some axes, which stay with size 1";
  let description = [{
    `axes` ascend. `mean` is for floats. A NaN makes `max` and `min` NaN. No elements give the
    combiner's identity.
  }];
  let arguments = (ins Inlay_NumberTensor:$input, Inlay_Combiner:$combiner, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$combiner $input `axes` $axes attr-dict `:` type($input) `->` type($result)";
}

def Inlay_PoolOp : Inlay_TensorOp<"pool", [SameOperandsAndResultElementType]> {
  let summary = "Joins the elements under a sliding window";
  let description = [{
    The input is [batch, spatial..., channels]. Padding adds no elements, so `mean` divides by the
    number of taps that lie inside the input.
  }];
  let arguments = (ins Inlay_NumberTensor:$input, Inlay_Combiner:$combiner, Inlay_WindowAttr:$window);
  let assemblyFormat = "$combiner $input `window` $window attr-dict `:` type($input) `->` type($result)";
}

def Inlay_SoftmaxOp : Inlay_TensorOp<"softmax", [AllTypesMatch<["input", "result"]>]> {
  let summary = "exp(x - max) / sum(exp(x - max)) along one axis";
  let arguments = (ins Inlay_FloatTensor:$input, I64Attr:$axis);
  let assemblyFormat = "$input `axis` $axis attr-dict `:` type($result)";
}

def Inlay_NormOp : Inlay_TensorOp<"norm", [AllTypesMatch<["input", "result"]>]> {
  let summary = "d / sqrt(mean(d * d) + epsilon) along one axis";
  let description = [{
    `d` is `x - mean(x)` when `centered` (layer norm), and otherwise `x` (RMS norm). A scale and a
    bias are a map that follows.
  }];
  let arguments = (ins Inlay_FloatTensor:$input, I64Attr:$axis, F64Attr:$epsilon, UnitAttr:$centered);
  let assemblyFormat = [{
    (`centered` $centered^)? $input `axis` $axis `epsilon` $epsilon attr-dict `:` type($result)
  }];
}
