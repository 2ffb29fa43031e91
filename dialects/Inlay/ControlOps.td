// Loops, branches, sizes that depend on data, and guards on sizes. A body is a graph of its own: it
// sees nothing but its arguments, so no rewrite reaches into it or out of it.
include "Inlay/Attributes.td"

class Inlay_ControlOp<string mnemonic, list<Trait> traits = []>
    : Inlay_Op<mnemonic, !listconcat([IsolatedFromAbove, RecursiveMemoryEffects], traits)> {
  let results = (outs Variadic<Inlay_Tensor>:$results);
  let hasRegionVerifier = 1;
}

def Inlay_Condition : 0DTensorOf<[I1]>;

def Inlay_LoopOp : Inlay_ControlOp<"loop", [AttrSizedOperandSegments]> {
  let summary = "Runs a body up to `count` times, and while a condition holds";
  let description = [{
    The body takes the carried tensors and then the captured ones. It ends with the next value of
    each carried tensor, and then with one row of each stacked result. The results are the last
    carried values and the stacks, whose first axis has the size `count`. Rows that a condition
    leaves out are zeros. `condition` allows the first iteration, and the body's end each later one.

    In the body, the symbol `iteration` counts from 0. So `inlay.slice` cuts an iteration's part out
    of a captured tensor, with no copy, and `inlay.dim` gives the number itself.

    ```mlir
    %sum, %sums = inlay.loop <i[0 to 7]> to <8> carry (%zero : tensor<1xf32>)
        capture (%x : tensor<8xf32>) -> tensor<1xf32>, tensor<8x1xf32> {
    ^bb0(%before: tensor<1xf32>, %all: tensor<8xf32>):
      %item = inlay.slice %all from <i[0 to 7]> by [1] : tensor<8xf32> -> tensor<1xf32>
      %after = inlay.map (%before, %item) { addf }
      inlay.end %after, %after : tensor<1xf32>, tensor<1xf32>
    }
    ```
  }];
  let arguments = (ins Inlay_DimAttr:$iteration, OptionalAttr<Inlay_DimAttr>:$count,
                       Optional<Inlay_Condition>:$condition, Variadic<Inlay_Tensor>:$carried,
                       Variadic<Inlay_Tensor>:$captured);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $iteration (`to` $count^)? (`while` `(` $condition^ `:` type($condition) `)`)?
    (`carry` `(` $carried^ `:` type($carried) `)`)?
    (`capture` `(` $captured^ `:` type($captured) `)`)? (`->` type($results)^)?
    attr-dict-with-keyword $region
  }];
}

def Inlay_IfOp : Inlay_ControlOp<"if"> {
  let summary = "Runs one of two bodies, which both take the captured tensors";
  let arguments = (ins Inlay_Condition:$condition, Variadic<Inlay_Tensor>:$captured);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = [{
    `(` $condition `:` type($condition) `)` (`capture` `(` $captured^ `:` type($captured) `)`)?
    (`->` type($results)^)?
    attr-dict-with-keyword $thenRegion `else` $elseRegion
  }];
}

def Inlay_EndOp : Inlay_Op<"end", [Pure, Terminator, AttrSizedOperandSegments,
                                   ParentOneOf<["LoopOp", "IfOp"]>]> {
  let summary = "Ends the body of a loop or a branch with its tensors";
  let arguments = (ins Variadic<Inlay_Tensor>:$values, Optional<Inlay_Condition>:$condition);
  let assemblyFormat = [{
    ($values^ `:` type($values))? (`while` `(` $condition^ `:` type($condition) `)`)? attr-dict
  }];
}

def Inlay_BindOp : Inlay_Op<"bind", [MemoryEffects<[MemWrite]>]> {
  let summary = "Gives a bounded symbol a value that the graph has computed";
  let description = [{
    Later ops, and the graph's results, may have the symbol in their shapes: a result of unknown
    size is made at its upper bound, and then sliced. A value outside the symbol's bounds fails the
    execution, and the message then gives the `remedy`. Both bodies of a branch may bind one symbol.

    ```mlir
    inlay.bind <found[0 to 100]> to %count : tensor<i64>
    ```
  }];
  let arguments = (ins Inlay_DimAttr:$symbol, 0DTensorOf<[I64]>:$value,
                       OptionalAttr<StrAttr>:$remedy);
  let assemblyFormat = "$symbol `to` $value attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Inlay_GuardOp : Inlay_Op<"guard", [MemoryEffects<[MemWrite]>]> {
  let summary = "Fails the execution unless two sizes are in a relation";
  let description = [{
    Every op of the guard's graph or body may rely on it: it is checked as soon as its symbols have
    their values, wherever it stands. It stays in the entry function until that is lowered.

    | Relation | Holds if |
    |---|---|
    | `equal` | `lhs` is `rhs` |
    | `equal_or_one` | `lhs` is `rhs` or 1 |
    | `broadcast` | they are equal, or either is 1 |
    | `multiple` | `rhs` is positive, and divides `lhs` |
    | `at_least`, `at_most` | `lhs` is at least, or at most, `rhs` |

    A failure's message calls `lhs` the `subject`, and ends with the `remedy`.

    ```mlir
    inlay.guard equal <h[2 to 64]>, <2 * floordiv(h[2 to 64], 2)>
    ```
  }];
  let arguments = (ins Inlay_Relation:$relation, Inlay_DimAttr:$lhs, Inlay_DimAttr:$rhs,
                       OptionalAttr<StrAttr>:$subject, OptionalAttr<StrAttr>:$remedy);
  let assemblyFormat = "$relation $lhs `,` $rhs attr-dict";
}
