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

def Inlay_SeedOp : Inlay_Op<"seed", [Pure]> {
  let summary = "The number that decides the random numbers of this execution";
  let results = (outs 0DTensorOf<[I64]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Inlay_Index : ConfinedAttr<I64Attr, [IntNonNegative]>;

def Inlay_SlotAttr : AttrDef<Inlay_Dialect, "Slot"> {
  let mnemonic = "slot";
  let summary = "The decision to give a linear layer a slot for a low-rank adapter";
  let description = [{
    `layer` is the layer's module path. `raw_a` and `raw_b` are the indices of the adapter's two
    factors among the raw tensors. Products that have equal attributes share one slot.
  }];
  let parameters = (ins "::mlir::StringAttr":$layer, "int64_t":$rank, "uint32_t":$raw_a,
                        "uint32_t":$raw_b);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Inlay_WeightOp : Inlay_TensorOp<"weight"> {
  let summary = "A tensor that the model file holds";
  let description = [{
    Its dense little-endian elements start at `offset` in `file`, and stay out of the IR. Where the
    file holds them in another form they are `value`. No graph pass reads either.

    ```mlir
    %w = inlay.weight "fc.weight" from "model.onnx" at 4096 : tensor<10x64xf32>
    ```

    An importer sets `site`: the number, in the model's manifest, of the first place that uses the
    weight. `-inlay-plan-updates` removes it.

    A section may replace a weight that is `updatable`. `raw` is then its index among the raw
    tensors, which are the context binary's updatable tensors as the model has them. It may also
    be the scale or zero point of an activation (`calibration`), or a factor of a low-rank adapter
    (`slot`).

    `-inlay-add-weight-facts` reads the elements, and records what other passes may assume:

    - `magnitudes`: the least and the greatest absolute value, with integers read as signed. It is
      absent if an element is not finite. `non_negative` adds that no element is negative. For an
      updatable weight, both describe only the value that it is compiled with.
    - `range`, for a frozen weight of i8: the least and the greatest element, read as signed and
      then as unsigned.
    - `exact_in`, for a frozen matrix of f32: a 16-bit type that holds all its elements exactly.
  }];
  let arguments = (ins StrAttr:$name, OptionalAttr<StrAttr>:$file,
                       DefaultValuedOptionalAttr<Inlay_Index, "0">:$offset,
                       OptionalAttr<ElementsAttr>:$value, UnitAttr:$updatable,
                       OptionalAttr<Inlay_Index>:$site, OptionalAttr<Inlay_Index>:$raw,
                       UnitAttr:$calibration, UnitAttr:$slot,
                       OptionalAttr<ConfinedAttr<DenseF64ArrayAttr, [DenseArrayCount<2>]>>:$magnitudes,
                       UnitAttr:$non_negative,
                       OptionalAttr<ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<4>]>>:$range,
                       OptionalAttr<TypeAttr>:$exact_in);
  let builders = [OpBuilder<(ins "Type":$result, "StringAttr":$name, "StringAttr":$file,
                                 "IntegerAttr":$offset, "ElementsAttr":$value,
                                 "UnitAttr":$updatable), [{
    Properties &properties = $_state.getOrAddProperties<Properties>();
    properties.name = name;
    properties.file = file;
    properties.offset = offset;
    properties.value = value;
    properties.updatable = updatable;
    $_state.addTypes(result);
  }]>];
  let assemblyFormat = [{
    (`updatable` $updatable^)? $name (`from` $file^)? (`at` $offset^)? (`=` `(` $value^ `)`)?
    attr-dict `:` type($result)
  }];
  let extraClassDeclaration = [{
    bool isSlot() { return getSlot(); }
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
    `position` in the graph's table for that part of the updatable data. There is a part for each
    kind of section, and one for tensors that are prepared from two kinds.
  }];
  let arguments = (ins Inlay_Index:$position, OptionalAttr<Inlay_Index>:$part);
  let assemblyFormat = "(`part` $part^)? `at` $position attr-dict `:` type($result)";
}
