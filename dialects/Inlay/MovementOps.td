// Ops that rearrange elements. The first four are views: they become their neighbours' strides.
include "Inlay/Attributes.td"

class Inlay_MovementOp<string mnemonic> : Inlay_TensorOp<mnemonic, [SameOperandsAndResultElementType]> {
  let hasFolder = 1;
  let hasCanonicalizer = 1;
}

def Inlay_ReshapeOp : Inlay_MovementOp<"reshape"> {
  let summary = "The same elements, in row-major order, under another shape";
  let arguments = (ins Inlay_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Inlay_TransposeOp : Inlay_MovementOp<"transpose"> {
  let summary = "Axis i of the result is axis permutation[i] of the input";
  let arguments = (ins Inlay_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$input $permutation attr-dict `:` type($input) `->` type($result)";
}

def Inlay_BroadcastOp : Inlay_MovementOp<"broadcast"> {
  let summary = "Repeats a tensor along its axes of size 1; the rank stays";
  let arguments = (ins Inlay_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Inlay_SliceOp : Inlay_MovementOp<"slice"> {
  let summary = "Element i along each axis is the input's start + i * step";
  let description = [{ A step may be negative. Every element lies inside the input. }];
  let arguments = (ins Inlay_Tensor:$input, Inlay_DimsAttr:$starts, DenseI64ArrayAttr:$steps);
  let assemblyFormat = [{
    $input `from` $starts `by` $steps attr-dict `:` type($input) `->` type($result)
  }];
}

def Inlay_ConcatOp : Inlay_MovementOp<"concat"> {
  let summary = "Joins tensors along one axis";
  let arguments = (ins Variadic<Inlay_Tensor>:$inputs, I64Attr:$axis);
  let assemblyFormat = "$inputs `axis` $axis attr-dict `:` type($inputs) `->` type($result)";
}

def Inlay_PadOp : Inlay_MovementOp<"pad"> {
  let summary = "Adds elements at both ends of each axis";
  let description = [{
    `low` counts those at the start, and the result's shape gives those at the end. Neither count is
    negative. `value` has rank 0, and serves the mode `constant`.
  }];
  let arguments = (ins Inlay_Tensor:$input, Inlay_Tensor:$value, Inlay_DimsAttr:$low,
                       Inlay_PadMode:$mode);
  let assemblyFormat = [{
    $mode $input `,` $value `low` $low attr-dict `:` type($input) `,` type($value) `->` type($result)
  }];
}

def Inlay_GatherOp : Inlay_TensorOp<"gather", [AllElementTypesMatch<["input", "result"]>]> {
  let summary = "Picks slices along one axis by index";
  let description = [{
    The axes of `indices` take the place of `axis`. A negative index counts from the end, and one
    out of range fails the execution.
  }];
  let arguments = (ins Inlay_Tensor:$input,
                       Inlay_TensorOf<[I32, I64], "a ranked tensor of i32 or i64">:$indices,
                       I64Attr:$axis);
  let assemblyFormat = [{
    $input `[` $indices `]` `axis` $axis attr-dict `:` type($input) `,` type($indices) `->` type($result)
  }];
}
