// The passes that turn graphs into kernels and entry functions, grouped as the compiler runs them.
#pragma once

#include "inlay/Dialect/Inlay/Ops.h"
#include "inlay/Target/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

#include <string>
#include <vector>

namespace inlay {

enum class Strategy : uint8_t {
  /// Packed weights, register tiles and vectors.
  Tuned,
  /// Every op as scalar loops that follow its definition: the numerical reference.
  Loops
};

/// The type that the weights of matrix products and embeddings are rounded to.
enum class WeightStorage : uint8_t { F32, F16, BF16, Int8, Int4 };

/// The type in which floats enter products. Unasked it is f32, but i8 where the model allows that.
enum class Activations : uint8_t { AsModel, F32, Int16, Int8 };

/// All that the user decides about generated code, but the target. Passes read that from the
/// module: see `setTarget`.
struct CodegenOptions {
  Strategy strategy = Strategy::Tuned;
  WeightStorage weights = WeightStorage::F32;
  bool winograd = true;
  Activations activations = Activations::AsModel;
};

/// Why products stay in f32 although the options ask for other activations; empty if they do not.
std::string explainActivations(const CodegenOptions &options, const Target &lead);

/// The graph passes, with the choice of each product's encoding among them. `levels` are all those
/// of the binary, whose lead is the module's target.
void addOptimization(mlir::OpPassManager &passes, const CodegenOptions &options,
                     llvm::ArrayRef<const Target *> levels = {});
/// Chooses kernels, and packs their weights. It runs before prepare functions are split off.
void addKernelSelection(mlir::OpPassManager &passes, const CodegenOptions &options);

// The rest run in this order, on a module of graphs or on one of prepare functions, once each
// inlay.prepare has become inlay.stored.

/// Groups kernels with their epilogues, assigns buffers, outlines the kernels, shares equal ones,
/// and plans each function's arena.
void addKernelFormation(mlir::OpPassManager &passes, const CodegenOptions &options);
void addTiling(mlir::OpPassManager &passes, const CodegenOptions &options);
void addVectorization(mlir::OpPassManager &passes, const CodegenOptions &options);
/// Leaves the LLVM dialect alone. Function number i becomes the InlayAbiEntry `getEntryName(i)`.
void addLoweringToLLVM(mlir::OpPassManager &passes, const CodegenOptions &options);

std::string getEntryName(size_t function);

/// One kernel call of an entry function.
struct StepInfo {
  /// The model's nodes that it computes, the main one first, and their operators, as "Conv+Relu".
  std::vector<std::string> nodes;
  std::string operators;
  /// Such as "contract" or "map".
  std::string kernel;
  /// Arithmetic operations, and the bytes of all operands and the result.
  Dim flops, bytes;
  /// What the step requires of its data; empty if it cannot fail.
  std::string check;
};

/// One `inlay.guard` of an entry function.
struct GuardInfo {
  std::string node;
  Relation relation = Relation::Equal;
  Dim lhs, rhs;
  /// Whether every run checks it, and the runtime knows its symbols before the run.
  bool isOnInputs = false;
  std::string subject, remedy;
};

struct FunctionInfo {
  std::string name;
  Dim arenaBytes;
  /// For each thread.
  int64_t scratchBytes = 0;
  /// In the order in which the entry function reads their values. Each token is a symbol.
  std::vector<DimToken> symbols;
  std::vector<StepInfo> steps;
  std::vector<GuardInfo> guards;
  /// Why the rows of a batch cannot each have an adapter; empty if they can.
  std::string rowObstacle;
};

/// Describes each function, in order. Call it between vectorization and the lowering to LLVM.
std::vector<FunctionInfo> describeFunctions(mlir::ModuleOp module);

} // namespace inlay
