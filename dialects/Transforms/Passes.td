// The passes on graphs of tensor ops. None reads the value of an inlay.weight.
include "mlir/Pass/PassBase.td"

class GraphPass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::inlay::InlayDialect"];
}

def SinkWeightsPass : GraphPass<"inlay-sink-weights"> {
  let summary = "Repeats weights, and all that depends only on them, in the bodies that capture them";
  let description = [{
    Later passes then fold, quantize and pack them as they do outside. A tensor that a loop carries
    unchanged becomes a captured one first. It leaves unused ops behind.

    ```mlir
    %w = inlay.weight "w"
    inlay.loop ... capture (%w) { ^bb0(%h, %inner): inlay.matmul %h, %inner }
    ```
    becomes
    ```mlir
    inlay.loop ... { ^bb0(%h): inlay.matmul %h, (inlay.weight "w") }
    ```
  }];
}

def MergeEqualOpsPass : Pass<"inlay-merge-equal-ops"> {
  let summary = "MLIR's CSE, in linear time also where many maps have the same operands";
  let description = [{
    CSE's hash leaves regions out, so it would compare each such map with all the others.

    ```mlir
    %a = inlay.map (%x) { math.exp }
    %b = inlay.map (%x) { math.exp }
    ```
    becomes
    ```mlir
    %a = inlay.map (%x) { math.exp }
    ```
  }];
}

def LowerQuantizationPass : GraphPass<"inlay-lower-quantization"> {
  let summary = "Runs products and pools on the integers behind their dequantized operands";
  let description = [{
    Expects canonical IR after CSE, and leaves no quantize or dequantize op: what remains of them
    is maps, which later become epilogues. A product runs on integers if it has an integer encoding:
    on 8 bits, or on the differences from the zero points, as i16.

    ```mlir
    %y = inlay.matmul (inlay.dequantize %x scale %a), (inlay.dequantize %w scale %b)
             encoding <i9 x i9 group 2>
    ```
    becomes
    ```mlir
    %y = sitofp(inlay.matmul (extsi %x), (extsi %w) : i16, i16 -> i32) * (%a * %b)
    ```
  }];
}

def RaisePass : GraphPass<"inlay-raise"> {
  let summary = "Finds norms, GELU, rotary embeddings, lookups and attention in their decomposed forms";
  let description = [{
    Expects canonical IR after CSE, with maps not yet fused. A layer is raised only if it is equal up
    to rounding, and nothing else uses its intermediate values. A mask that selects scores is not
    raised: it hides a NaN, which an additive bias would let through. Zeros padded onto a
    convolution's input become the padding of its window.

    ```mlir
    %scores = inlay.matmul %q, %kT
    %scaled = inlay.map (%scores) { mulf by 0.125 }
    %p = inlay.softmax %scaled axis 2
    %y = inlay.matmul %p, %v
    ```
    becomes
    ```mlir
    %k = inlay.transpose %kT [0, 2, 1]
    %y = inlay.attention %q, %k, %v scale 0.125
    ```

    With `explain`, a layer that has the right structure but is not raised gets a remark, such as
    "not raised to attention: the softmax is not along the last axis".
  }];
  let options = [Option<"explain", "explain", "bool", "false",
                        "Say in a remark why a layer was not raised">];
}

def RaiseMasksPass : GraphPass<"inlay-raise-masks"> {
  let summary = "Finds the range of keys that each query of an attention sees";
  let description = [{
    Expects raised attention, with maps not yet fused. A mask is a bias that selects between 0 and a
    constant of -10,000 or less. Where its condition compares the key's position with numbers that are the
    same for all keys, those comparisons become the `visible` range, and no tensor has the size of the scores.
    Any other bias that heads share stays as it is, and the range is found from its values in each run.

    ```mlir
    %mask = select(%key <= %past + %query and %given[%key], 0, -inf)
    %y = inlay.attention %q, %k, %v bias %mask
    ```
    becomes
    ```mlir
    %y = inlay.attention %q, %k, %v bias select(%given[%key], 0, -inf)
             visible [0, %past + %query + 1] hidden -inf
    ```
  }];
}

def HoistRowsPass : GraphPass<"inlay-hoist-rows"> {
  let summary = "Computes only the row of a tensor that its users take";
  let description = [{
    Expects raised layers. A slice of one position along one axis moves up through maps, views, norms, and
    the rows of products and attention. It stops at a tensor that is also used whole.

    ```mlir
    %last = inlay.slice (inlay.matmul %x, %w) from <0, 127, 0>
    ```
    becomes
    ```mlir
    %last = inlay.matmul (inlay.slice %x from <0, 127, 0>), %w
    ```
  }];
}

def ChooseLayoutPass : GraphPass<"inlay-choose-layout"> {
  let summary = "Cancels transposes across the ops that work in any order of axes";
  let description = [{
    Expects canonical IR after CSE. Connected maps, pads, concats, slices, broadcasts, gathers by a
    list, reductions, softmaxes and norms form a group, which takes the order of axes that leaves the
    fewest transposes on its inputs and outputs. Those of weights, of broadcast operands, of tables and
    of axes of size 1 are free. On a tie, transposes move to the group's outputs.

    ```mlir
    %nchw = inlay.transpose %conv [0, 3, 1, 2]
    %relu = inlay.map (%nchw) { ... }
    %nhwc = inlay.transpose %relu [0, 2, 3, 1]
    ```
    becomes
    ```mlir
    %nhwc = inlay.map (%conv) { ... }
    ```
  }];
}

def FoldScalesPass : GraphPass<"inlay-fold-scales"> {
  let summary = "Folds per-channel scales and shifts into a filter and one bias";
  let description = [{
    Expects canonical IR whose layout is chosen, with maps not yet fused. The filter, of a convolution
    or a matrix product, and the scales and shifts must depend only on weights. A filter that has
    other users is left alone, since it would be stored twice. After an integer product, they are folded
    into the scale that dequantizes its accumulators.

    Folding stops at a step that could bring the filter or the bias near overflow, as a divisor of 0
    does, by the weights' `magnitudes`. What is folded from an updatable weight gets a check.

    ```mlir
    %y = (conv(%x, %w) + %b) * %scale + %shift
    ```
    becomes
    ```mlir
    %y = conv(%x, %w * %scale) + (%b * %scale + %shift)
    ```
  }];
  let options = [Option<"intoMatmuls", "into-matmuls", "bool", "true",
                        "Also fold into matrices. Turn it off if they will be stored as f16, which could overflow">];
}

def FuseMapsPass : GraphPass<"inlay-fuse-maps"> {
  let summary = "Merges a map into the one map that uses it, also across reshapes and transposes";
  let description = [{
    Expects canonical IR after CSE, and leaves regions to be canonicalized. It does not repeat costly
    work under a broadcast. A map that could be the epilogue of a product, norm or reduction is fused
    only in ways that let it stay one.

    ```mlir
    %gate = inlay.map (%x) { sigmoid }
    %y = inlay.map (%x, %gate) { mulf }
    ```
    becomes
    ```mlir
    %y = inlay.map (%x) { sigmoid, mulf }
    ```
  }];
}
