// The passes that decide what a section may change, and that turn weights into stored data.
include "mlir/Pass/PassBase.td"

class UpdatePass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::inlay::InlayDialect"];
}

def TieStatePass : UpdatePass<"inlay-tie-state"> {
  let summary = "Makes state of the inputs and outputs that `--state` names";
  let description = [{
    Sets `inlay.state` on each argument whose `inlay.name` a glob matches, and checks the rules of
    state for every tie. A growing cache of 16-bit floats that the graph converts to f32 and back
    becomes f32. A glob that matches no input of any graph is an error.

    A result of a branch loses its padding. A body that starts a cache anew extends it instead, under
    a guard that it is empty, and one that gives an empty tensor leaves the state as it is.
  }];
  let options = [ListOption<"states", "states", "std::string",
                            "INPUT=OUTPUT, where each * of OUTPUT repeats that of INPUT">];
}

def NarrowCachePass : UpdatePass<"inlay-narrow-cache"> {
  let summary = "Stores growing state of f32 as f16, for `--cache f16`";
  let description = [{
    The new part is rounded before it is joined on, and fails the execution if a finite value would become
    infinite. Other users of the state get it widened.

    ```mlir
    %present = inlay.concat %past, %new
    ```
    becomes
    ```mlir
    %present = extf(inlay.concat %past, truncf(%new))
    ```
  }];
}

def TakeLastTokenPass : UpdatePass<"inlay-take-last-token"> {
  let summary = "Cuts the outputs that `--last-token` names to the last position of their last axis but one";
  let description = [{
    `return %logits` becomes `return (inlay.slice %logits from <0, seq + -1, 0>)`, which
    `-inlay-hoist-rows` then moves up the graph.
  }];
  let options = [ListOption<"outputs", "outputs", "std::string", "The names of the outputs">];
}

def PlanUpdatesPass : UpdatePass<"inlay-plan-updates"> {
  let summary = "Decides which weights a section may replace, and which layers get adapter slots";
  let description = [{
    Matches the globs with the names in each graph's manifest, and finds the ops by their site
    numbers, which it then removes. A chosen weight becomes `updatable` and gets its `raw` index,
    which graphs share where name, type, shape and value are equal. The products of a chosen layer
    get `inlay.slot`. The module gets `inlay.model_id`, a hash of the graphs' structure and of their
    frozen weights.

    A graph that no importer made has no manifest, so the pass builds one. Each named weight of
    floats is then one site, numbered in order, and may be marked `updatable` already. A product by
    such a weight is a linear layer if it has that number in `inlay.site`.
  }];
  let options = [
    ListOption<"updatable", "updatable", "std::string", "Globs of the weights to make updatable">,
    ListOption<"lora", "lora", "std::string", "Globs of the linear layers to give slots">,
    Option<"loraRank", "lora-rank", "int64_t", "1", "The rank of each slot">
  ];
}

def AddSlotsPass : UpdatePass<"inlay-add-slots"> {
  let summary = "Adds a low-rank product beside each product that has `inlay.slot`";
  let description = [{
    x.W becomes x.W + (x.A).B, where A and B are updatable weights of zeros, marked `slot`.
  }];
}

def AddWeightFactsPass : UpdatePass<"inlay-add-weight-facts"> {
  let summary = "Reads each weight, and records what other passes may assume of its elements";
  let description = [{
    Replaces `magnitudes`, `non_negative`, `range` and `exact_in` on each `inlay.weight`. An
    updatable weight gets neither of the last two, since a section could break them.
  }];
}

def SplitPreparePass : UpdatePass<"inlay-split-prepare"> {
  let summary = "Moves what depends only on weights and constants into prepare functions";
  let description = [{
    Expects canonical IR. Each connected piece of such work becomes a function in the nested module
    `@prepare`, and equal functions are shared. Weights and constants are its arguments, except for
    splats, which are copied. Afterwards only `inlay.prepare` uses a weight or a constant that is not
    a splat.

    A check that only a section can fail (`checks_section`) moves too. Whatever else can fail,
    or depends on a symbol, stays in the graph. So do a piece's last ops if they are
    reshapes or broadcasts, or make far more data than they start from. Results that depend on an
    updatable weight get other calls than those that do not, and an adapter's slot is prepared alone.
    Weights, the activations' scales (`calibration`) and their mixtures get separate calls
    too. What needs both those scales and a matrix stays in the graph.

    ```mlir
    %panels = inlay.pack %w
    ```
    becomes
    ```mlir
    %panels = inlay.prepare @prepare::@prepare_0(%w)
    module @prepare { func.func @prepare_0(%w) { return inlay.pack %w } }
    ```
  }];
}

def BakeRecipesPass : UpdatePass<"inlay-bake-recipes"> {
  let summary = "Runs the prepare calls that have an updatable input, and keeps each as a recipe";
  let description = [{
    A recipe is such a call as the context binary keeps it, so that the runtime can repeat it on a
    section's weights. Calls with equal functions and inputs share one, also across graphs. Each
    result becomes an `inlay.stored` with a `part`, numbered in the order of first use. The module
    gets `inlay.layout_id`, a hash of the recipes and of those numbers.
  }];
}

def BakeWeightsPass : UpdatePass<"inlay-bake-weights"> {
  let summary = "Runs the remaining prepare calls, and lays out the frozen weights";
  let description = [{
    Each result of a call, and each weight that a graph uses as it is, becomes an `inlay.stored`.
    They lie in the order of first use, and those with equal bytes share a position. The module
    `@prepare` is removed. No updatable weight may be in use any more.
  }];
}
