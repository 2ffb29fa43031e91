// The passes that turn graphs into kernels and entry functions, grouped as the compiler runs them.
#pragma once

#include "inlay/Dialect/Dim.h"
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

struct CodegenOptions {
  const Target &target;
  Strategy strategy;
};

/// Chooses kernels, and packs their weights. It runs before prepare functions are split off.
void addKernelSelection(mlir::OpPassManager &passes, const CodegenOptions &options, bool winograd);

// The rest run in this order, on a module of graphs or on one of prepare functions, once each
// inlay.prepare has become inlay.stored.

/// Outlines kernels with their epilogues, shares equal ones, and plans each function's arena.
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

struct FunctionInfo {
  std::string name;
  Dim arenaBytes;
  /// For each thread.
  int64_t scratchBytes = 0;
  /// In the order in which the entry function reads their values. Each token is a symbol.
  std::vector<DimToken> symbols;
  std::vector<StepInfo> steps;
};

/// Describes each function, in order. Call it between vectorization and the lowering to LLVM.
std::vector<FunctionInfo> describeFunctions(mlir::ModuleOp module);

} // namespace inlay
