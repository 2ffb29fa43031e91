// Ops that bring data into a graph: constants, weights and what is prepared from them.
include "Inlay/Attributes.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/SymbolInterfaces.td"

def Inlay_ConstantOp
    : Inlay_Op<"constant", [Pure, ConstantLike, AllTypesMatch<["value", "result"]>]> {
  let summary = "A small tensor that is part of the graph's structure";
  let description = [{ Passes may read its value, and no section can change it. }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Inlay_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

def Inlay_WeightOp : Inlay_TensorOp<"weight"> {
  let summary = "A tensor that the model file holds";
  let description = [{
    Its dense little-endian elements start at `offset` in `file`, and stay out of the IR. Where the
    file holds them in another form they are `value`. No graph pass reads either. The compiler tells
    them what it knows of a frozen weight, in `inlay.range`: the least and the greatest of its integers,
    read as signed and then as unsigned; or in `inlay.exact_in`: a narrower type that holds it.

    ```mlir
    %w = inlay.weight "fc.weight" from "model.onnx" at 4096 : tensor<10x64xf32>
    ```
  }];
  let arguments = (ins StrAttr:$name, OptionalAttr<StrAttr>:$file,
                       DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>, "0">:$offset,
                       OptionalAttr<ElementsAttr>:$value, UnitAttr:$updatable);
  let assemblyFormat = [{
    (`updatable` $updatable^)? $name (`from` $file^)? (`at` $offset^)? (`=` `(` $value^ `)`)?
    attr-dict `:` type($result)
  }];
}

def Inlay_PrepareOp : Inlay_Op<"prepare", [Pure, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Calls a prepare function on weights, ahead of execution";
  let description = [{
    Each operand is an `inlay.weight` or an `inlay.constant`. The function lies in the nested module
    `@prepare`, which is compiled apart. The compiler runs it, and puts an `inlay.stored` in the
    place of each result.
  }];
  let arguments = (ins SymbolRefAttr:$callee, Variadic<Inlay_Tensor>:$inputs);
  let results = (outs Variadic<Inlay_Tensor>:$results);
  let assemblyFormat = "$callee `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)";
  let hasVerifier = 1;
}

def Inlay_StoredOp : Inlay_TensorOp<"stored"> {
  let summary = "A prepared tensor in the context binary";
  let description = [{
    With no `part`, it lies `position` bytes into the frozen weights. Otherwise it is tensor number
    `position` of that part of the graph's updatable data.
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$position,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>>:$part);
  let assemblyFormat = "(`part` $part^)? `at` $position attr-dict `:` type($result)";
}
