// The inlay dialect, and what its ops share.
#ifndef INLAY_BASE
#define INLAY_BASE

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Inlay_Dialect : Dialect {
  let name = "inlay";
  let cppNamespace = "::inlay";
  let summary = "A neural network as a graph of operations on tensors";
  let description = [{
    A graph is a `func.func` on ranked tensors. Integers are signless, and the ops on them say how
    they read the sign.

    A dimension that is not a constant is an expression of bounded symbols. The tensor's encoding
    lists one for each `?`: `tensor<?x384xf32, #inlay.dims<seq[1 to 512]>>`.

    Images are channels-last. Axes are never negative.

    The dialect puts these attributes on other things, and refuses any other of its prefix:

    | Attribute | On | Meaning |
    |---|---|---|
    | `inlay.name` | argument, result | The model's name for the tensor. |
    | `inlay.alias` | argument, result | A TFLite signature's name for it. |
    | `inlay.unsigned` | argument, result | The model calls its integers unsigned. |
    | `inlay.quantized_as` | argument, result | The T of the weights `T.scale` and `T.zero_point` that say what its integers stand for. |
    | `inlay.state` | argument | The number of the result that it is tied to. |
    | `inlay.filled_at_zero` | argument | It is state that is filled once: the length of a cache, which is 0 in the execution that computes it. Any other gives the argument itself. |
    | `inlay.site` | `inlay.matmul` | It is a linear layer's product, and its matrix is used at this site of the model's manifest. |
    | `inlay.slot` | `inlay.matmul` | It is to get an adapter slot: see `#inlay.slot`. |
    | `inlay.target` | module | The name of the CPU level that the module is compiled for. |
    | `inlay.model_id` | module | The model id, in hexadecimal. |
    | `inlay.layout_id` | module | The id of the prepared form of the updatable weights, in hexadecimal. |

    An argument with `inlay.state = N` is state: it gets what result N was in the last execution,
    and zeros at first. The caller sees neither. The result has the argument's type, or else is the
    argument with more joined on along an axis whose size is a symbol, also in both bodies of a branch.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect", "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let discardableAttrs = (ins
    "::mlir::StringAttr":$name, "::mlir::StringAttr":$alias, "::mlir::UnitAttr":$unsigned,
    "::mlir::StringAttr":$quantized_as, "::mlir::IntegerAttr":$state,
    "::mlir::IntegerAttr":$site, "::inlay::SlotAttr":$slot,
    "::mlir::StringAttr":$target, "::mlir::StringAttr":$model_id, "::mlir::StringAttr":$layout_id);
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
}

class Inlay_Op<string mnemonic, list<Trait> traits = []> : Op<Inlay_Dialect, mnemonic, traits>;

def Inlay_Element : AnyTypeOf<[I1, I8, I16, I32, I64, F16, BF16, F32, F64]>;
def Inlay_HasDims : CPred<"::inlay::hasDimsForEachSize($_self)">;

class Inlay_TensorOf<list<Type> elements, string summary>
    : Type<And<[RankedTensorOf<elements>.predicate, Inlay_HasDims]>,
           summary # ", with one expression for each dynamic size", "::mlir::RankedTensorType">;

def Inlay_Tensor : Inlay_TensorOf<[Inlay_Element], "a ranked tensor">;
def Inlay_FloatTensor : Inlay_TensorOf<[F32, F64], "a ranked tensor of f32 or f64">;
def Inlay_NumberTensor
    : Inlay_TensorOf<[I8, I16, I32, I64, F32, F64], "a ranked tensor of integers, f32 or f64">;

// An op that makes one tensor from others, and whose verifier holds its shape rule.
class Inlay_TensorOp<string mnemonic, list<Trait> traits = []>
    : Inlay_Op<mnemonic, !listconcat([Pure], traits)> {
  let results = (outs Inlay_Tensor:$result);
  let hasVerifier = 1;
}

#endif
