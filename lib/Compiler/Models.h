// The import phase: reads model files of any kind into one module, a graph for each.
#pragma once

#include "inlay/Dialect/State.h"
#include "inlay/Import/Import.h"

#include <string>
#include <vector>

namespace inlay {

struct CompileOptions;

struct GraphTensor {
  std::string name;
  mlir::RankedTensorType type;
  bool isUnsigned = false;
  std::string alias = {};
};

struct GraphState {
  GraphTensor before;
  mlir::RankedTensorType after;
  StateTie tie;
};

/// What a graph looks like from outside. No pass changes that.
struct GraphSignature {
  std::string name;
  /// The name of its function, which differs where the compiler needs the graph's name itself.
  std::string symbol;
  std::vector<GraphTensor> inputs, outputs;
  std::vector<GraphState> states = {};
};

/// What a graph was imported from.
struct GraphSource {
  mlir::func::FuncOp function;
  /// Null unless it is an ONNX file.
  std::unique_ptr<onnx::ModelFile> file = nullptr;
  /// As ImportedGraph has it.
  std::set<std::string> builtIn = {};
  /// Of a TFLite file, with the number of the graph's signature.
  std::shared_ptr<const tflite::ModelFile> tfliteFile = nullptr;
  size_t signature = 0;
};

struct Models {
  /// Verified.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<GraphSignature> graphs;
  /// One for each graph.
  std::vector<GraphSource> sources;
  /// The model files, and those that hold their weights.
  std::set<std::string> files;
};

mlir::FailureOr<Models> importModels(mlir::MLIRContext &context, const CompileOptions &options);

} // namespace inlay
