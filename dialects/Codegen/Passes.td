// The passes of code generation, in the order in which they run.
include "mlir/Pass/PassBase.td"

defvar strategyOption = Option<"strategy", "strategy", "Strategy", "Strategy::Tuned",
  "How code is made", [{llvm::cl::values(
    clEnumValN(Strategy::Tuned, "tuned", "Register tiles and vectors"),
    clEnumValN(Strategy::Loops, "loops", "Plain scalar loops"))}]>;

def SetTarget : Pass<"inlay-set-target", "mlir::ModuleOp"> {
  let summary = "Records the CPU level that later passes generate code for";
  let description = [{
    `module` becomes `module attributes {inlay.target = "x86-64-v3"}`.
  }];
  let options = [Option<"level", "level", "std::string", "", "A level, as `--target` takes it">];
  let dependentDialects = ["::inlay::InlayDialect"];
}

def ChooseEncodings : Pass<"inlay-choose-encodings", "mlir::func::FuncOp"> {
  let summary = "Gives each product its encoding for the target, and decides on Winograd's method";
  let description = [{
    It runs twice: for quantized products before they are lowered, and for float products once
    scales have been folded into their weights.

    A quantized product takes 8 bits where the table of dot instructions has one that is exact for its
    weights, and otherwise the differences from the zero points, as i16. Where other `levels` have
    such an instruction and the target lacks it, the graph becomes an `inlay.if` on the level, with
    encodings for each in its branch. A graph with state or sizes from data does not.

    Float weights that are known to be exact in 16 bits are stored so without being asked. Those that
    are rounded to i8 get a scale for each column of a product, or each row of an embedding. An
    adapter's slots stay f32, and so do weights whose magnitudes are not known to be in range.
    Updatable ones get a check.

    A convolution with one group, no stride and up to five taps a side takes Winograd's method where a
    cost model finds it faster. It does not if a later op, such as a comparison or a division, would
    magnify its rounding.

    With `activations=int16`, attention and the products with weights are scaled, where a cost model
    finds that faster. The same later ops prevent it.

    A product with an `inlay.dequantize_blocks` is block-quantized. With `weights=int4` or
    `activations=int8`, float matrices are equalized and rounded to such blocks first. Block-quantized
    products with one left side are joined into one.

    ```mlir
    %y = inlay.matmul %x, %w
    // becomes
    %y = inlay.matmul %x, (truncf %w to bf16) encoding <f32 x bf16 group 2>
    ```
  }];
  let options = [
    Option<"products", "products", "Products", "Products::Float", "Which products to decide",
      [{llvm::cl::values(clEnumValN(Products::Quantized, "quantized", "Those of dequantized operands"),
                         clEnumValN(Products::Float, "float", "All that remain in f32"))}]>,
    Option<"weights", "weights", "WeightStorage", "WeightStorage::F32", "The type to round float weights to",
      [{llvm::cl::values(clEnumValN(WeightStorage::F32, "f32", "None"),
                         clEnumValN(WeightStorage::F16, "f16", ""),
                         clEnumValN(WeightStorage::BF16, "bf16", ""),
                         clEnumValN(WeightStorage::Int8, "int8", ""),
                         clEnumValN(WeightStorage::Int4, "int4", ""))}]>,
    Option<"activations", "activations", "Activations", "Activations::AsModel", "How floats enter products",
      [{llvm::cl::values(clEnumValN(Activations::F32, "f32", "As they are, whatever the model allows"),
                         clEnumValN(Activations::Int16, "int16", "Rounded, where that is faster"),
                         clEnumValN(Activations::Int8, "int8", "Rounded in blocks"))}]>,
    Option<"winograd", "winograd", "bool", "true", "Whether convolutions may use Winograd's method">,
    ListOption<"levels", "levels", "std::string", "All levels that the binary has code for">];
}

def SelectKernels : Pass<"inlay-select-kernels", "mlir::func::FuncOp"> {
  let summary = "Turns products and convolutions that have an encoding into contractions with packed panels";
  let description = [{
    It runs before prepare functions are split off, so that weights are packed ahead of time.
    Depthwise convolutions stay, since they have a kernel of their own. Attention over repeated keys
    and values takes them unrepeated, and reads a cache of f16 as it is. An embedding that is also a
    product's matrix is read from that product's panels.

    ```mlir
    %y = inlay.matmul %x, %w encoding <f32 x f32 group 1>
    // becomes
    %p = inlay.pack %w encoding <f32 x f32 group 1>
    %y = inlay.contract %x, %p window <[1] ...> encoding <f32 x f32 group 1>
    ```
  }];
}

def ExpandOps : Pass<"inlay-expand-ops", "mlir::func::FuncOp"> {
  let summary = "Rewrites each op that no kernel serves as maps that follow its definition";
  let description = [{
    With the strategy `loops` that is every op. Afterwards only maps, views, concatenations and the
    ops of the kernels remain.

    ```mlir
    %y = inlay.reduce sum %x axes [0]
    // becomes
    %y = inlay.map tables(%x) { scf.for ... { inlay.extract ...; arith.addf ... } }
    ```
  }];
  let options = [strategyOption];
}

def TraceRows : Pass<"inlay-trace-rows", "mlir::func::FuncOp"> {
  let summary = "Finds out which row of the batch each row of an adapter's products belongs to";
  let description = [{
    The batch is the first axis of the first input. From each output, the pass follows that axis back
    through all that depends on an adapter. If no op on the way mixes its positions, the adapters'
    products get `kernel.samples`, and each row may then have an adapter of its own. Otherwise the graph
    gets `kernel.row_obstacle`.

    ```mlir
    %low = inlay.contract %x, %a ... : tensor<4x10x64xf32>, ...
    ```
    becomes
    ```mlir
    %low = inlay.contract %x, %a ... {kernel.samples = #inlay.dims<4, 10>} : tensor<4x10x64xf32>, ...
    ```
  }];
}

def SplitAttention : Pass<"inlay-split-attention", "mlir::func::FuncOp"> {
  let summary = "Gives attention that may have few queries a step before it, which threads share by keys";
  let description = [{
    It runs after maps are fused, so that the second use of each operand hinders no fusion.

    ```mlir
    %y = inlay.attention %q, %k, %v
    // becomes
    %p = inlay.attention_parts %q, %k, %v
    %y = inlay.attention %q, %k, %v parts %p
    ```
  }];
}

def FuseHalves : Pass<"inlay-fuse-halves", "mlir::func::FuncOp"> {
  let summary = "Lets a map of the two halves of a block-quantized product be its epilogue";
  let description = [{
    It needs fused maps. A gated linear unit is such a map, once its two products are joined.

    ```mlir
    %y = inlay.map ((inlay.slice %p from <0, 0>), (inlay.slice %p from <0, 64>)) { ... }
    // becomes
    %gate, %up = inlay.halves %p
    %y = inlay.map (%gate, %up) { ... }
    ```
  }];
}

def FuseLowRank : Pass<"inlay-fuse-low-rank", "mlir::func::FuncOp"> {
  let summary = "Makes an `inlay.low_rank` of a product with a small K that a map adds to another";
  let description = [{
    It needs fused maps. An adapter's second factor is such a product, and so is the 1x1 shortcut of a
    residual block with few channels.

    ```mlir
    %y = inlay.map ((inlay.contract %x, %w), (inlay.contract %t, %b), %bias) { ... }
    // becomes
    %s = inlay.low_rank (inlay.contract %x, %w) add %t, %b
    %y = inlay.map (%s, %bias) { ... }
    ```
  }];
}

def GroupKernels : Pass<"inlay-group-kernels", "mlir::func::FuncOp"> {
  let summary = "Puts each op that has a kernel into a group, with the map that can be its epilogue";
  let description = [{
    It needs expanded ops and fused maps.

    ```mlir
    %c = inlay.contract %x, %p
    %y = inlay.map (%c, %bias) { ... }
    // becomes
    %y = kernel.group "contract" { inlay.contract %x, %p; inlay.map (%c, %bias) { ... } }
    ```
  }];
  let dependentDialects = ["kernel::KernelDialect"];
}

def AssignBuffers : Pass<"inlay-assign-buffers", "mlir::func::FuncOp"> {
  let summary = "Gives tensors their buffers, and turns groups and maps into kernel ops on views";
  let description = [{
    It needs grouped ops, and no weights but stored ones. Reshapes, transposes, slices and
    broadcasts become strides. A kernel writes straight into the concatenation or output that takes
    its result. What cannot be said with strides is copied, and an epilogue that cannot be is a map of
    its own.

    ```mlir
    %y = kernel.group "contract" { inlay.contract %x, %p; inlay.map (%c, %bias) { ... } }
    // becomes
    kernel.contract input(%x) panels(%p) ins(%bias) into %y { ... }
    ```
  }];
  let dependentDialects = ["kernel::KernelDialect"];
}

def OutlineKernels : Pass<"inlay-outline-kernels", "mlir::ModuleOp"> {
  let summary = "Moves each kernel op into a function, which records its name and cost";
  let description = [{
    ```mlir
    kernel.contract input(%x) panels(%p) ins(%bias) into %y { ... }
    // becomes
    kernel.dispatch @contract_0(%x, %p, %bias, %y)
    ```
  }];
}

def ShareKernels : Pass<"inlay-share-kernels", "mlir::ModuleOp"> {
  let summary = "Keeps one of each set of equal kernels";
  let description = [{
    `kernel.dispatch @map_1` becomes `kernel.dispatch @map_0` if the two functions are equal.
  }];
}

def PlanArena : Pass<"inlay-plan-arena", "mlir::ModuleOp"> {
  let summary = "Places intermediate buffers in one arena, by liveness";
  let description = [{
    Sizes are taken at the symbols' upper bounds. If a kernel's epilogue reads a tensor that nothing
    reads later, the kernel writes its result over that tensor. It needs kernels that are not yet vectorized.

    `kernel.buffer arena bytes <256>` becomes `kernel.buffer arena at 512 bytes <256>`.
  }];
}

def Tile : Pass<"inlay-tile", "mlir::func::FuncOp"> {
  let summary = "Cuts a kernel into tasks, and each task into register tiles";
  let description = [{
    The sizes come from the target's registers and caches. It records them on the op, with the
    vector width and the dot instruction, so that vectorization decides nothing. A product that may have few rows or many
    is tiled for both, in the two branches of an `scf.if`.

    ```mlir
    kernel.contract ...
    // becomes
    scf.forall (%m, %n) ... { scf.for ... { kernel.contract at [...] sizes [...] ... } }
    ```
  }];
  let options = [strategyOption];
}

def Vectorize : Pass<"inlay-vectorize", "mlir::func::FuncOp"> {
  let summary = "Replaces each tiled kernel op by loads, vector arithmetic and stores";
  let description = [{
    A tile's accumulators are `vector` values that `scf.for` carries, and the epilogue is applied to
    them before their only store. A tile at the domain's edge gets code of its own. A long sum
    of f32 is cut into runs, whose totals are added in f64.

    ```mlir
    kernel.contract at [...] sizes [...]
    // becomes
    %accumulators:24 = scf.for ... iter_args(...) { llvm.load ...; vector.fma ... }
    ```
  }];
  let dependentDialects = ["mlir::vector::VectorDialect"];
}

def LowerToAbi : Pass<"inlay-lower-to-abi", "mlir::ModuleOp"> {
  let summary = "Gives kernels and entry functions the signatures of abi.h";
  let description = [{
    It needs vectorized kernels and a planned arena. A kernel's `scf.forall` becomes a loop over the
    range of tasks that it is given, and `kernel.dispatch` becomes a call of `parallelFor`.
  }];
}
