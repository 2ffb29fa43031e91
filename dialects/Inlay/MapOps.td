// The elementwise op, and the scalar ops that may stand in its region.
include "Inlay/Attributes.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Inlay_MapOp : Inlay_Op<"map", [Pure, IsolatedFromAbove, AttrSizedOperandSegments]> {
  let summary = "Computes each element of a tensor with a scalar region";
  let description = [{
    Each input has the result's rank, and each of its sizes is the result's or 1. The region gets
    one element of each input, and then each of the `tables` whole, for `inlay.extract`.

    The region holds scalar ops of `arith` and `math`, those of this dialect, and `scf.for`. No value
    may fault, so a divisor or a shift that comes from data must be guarded in the region.

    ```mlir
    %y = inlay.map (%x, %bias : tensor<8x64xf32>, tensor<1x64xf32>) -> tensor<8x64xf32> {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      inlay.yield %sum : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Inlay_Tensor>:$inputs, Variadic<Inlay_Tensor>:$tables);
  let results = (outs Inlay_Tensor:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (` ` `(` $inputs^ `:` type($inputs) `)`)? (`tables` `(` $tables^ `:` type($tables) `)`)?
    attr-dict `->` type($result) $region
  }];
  let hasRegionVerifier = 1;
  let hasCanonicalizer = 1;
  let extraClassDeclaration = [{
    ::mlir::Block *getBody() { return &getRegion().front(); }
    ::mlir::Value getYielded() { return getBody()->getTerminator()->getOperand(0); }
    /// Whether the region reads its own position or a table, and so depends on the result's shape.
    bool isPositional();
  }];
}

def Inlay_YieldOp : Inlay_Op<"yield", [Pure, Terminator]> {
  let summary = "Ends a scalar region with its element";
  let arguments = (ins Inlay_Element:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Inlay_IndexOp : Inlay_Op<"index", [Pure]> {
  let summary = "The position, along one axis, of the element that a region computes";
  let arguments = (ins ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  let results = (outs Index:$result);
  let assemblyFormat = "$axis attr-dict";
  let hasVerifier = 1;
}

def Inlay_IsLevelOp : Inlay_Op<"is_level", [Pure]> {
  let summary = "Whether the code is that of one of these CPU levels";
  let description = [{ It becomes a constant when a level's kernels are vectorized. }];
  let arguments = (ins StrArrayAttr:$levels);
  let results = (outs I1:$result);
  let assemblyFormat = "$levels attr-dict";
}

def Inlay_DimOp : Inlay_Op<"dim", [Pure]> {
  let summary = "The value of a dimension in this execution";
  let arguments = (ins Inlay_DimAttr:$value);
  let results = (outs Index:$result);
  let assemblyFormat = "$value attr-dict";
  let hasFolder = 1;
}

def Inlay_ExtractOp : Inlay_Op<"extract", [Pure, AttrSizedOperandSegments]> {
  let summary = "Reads one element of a table";
  let description = [{
    With `else`, indices outside the table give that value and read nothing. Without it, they must
    lie inside whatever the data is.
  }];
  let arguments = (ins AnyShaped:$table, Variadic<Index>:$indices, Optional<Inlay_Element>:$outside);
  let results = (outs Inlay_Element:$result);
  let assemblyFormat = [{
    $table `[` $indices `]` (`else` `(` $outside^ `:` type($outside) `)`)? attr-dict
    `:` type($table) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Inlay_RequireOp : Inlay_Op<"require", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the execution unless a condition on the data holds";
  let description = [{
    The rest of the region still runs, so it must be safe whether the condition holds or not.

    With `checks_section`, the condition depends on weights alone, and those that the model is
    compiled with are known to pass. It may then move into a prepare function, where it refuses a
    section.
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, UnitAttr:$checks_section);
  let assemblyFormat = "$condition `,` $message attr-dict";
}

def Inlay_GeluOp : Inlay_Op<"gelu", [Pure, SameOperandsAndResultType, Elementwise, Scalarizable,
                                     Vectorizable, Tensorizable]> {
  let summary = "x / 2 * (1 + erf(x / sqrt(2)))";
  let arguments = (ins FloatLike:$input);
  let results = (outs FloatLike:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}
