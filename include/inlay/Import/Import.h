// Turns a model file into a graph of the inlay dialect.
#pragma once

#include "inlay/Model/Manifest.h"
#include "inlay/Model/Onnx/File.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

#include <map>
#include <set>
#include <string>
#include <vector>

namespace inlay {

/// The sizes that a dimension may take, both ends included. A fixed size has equal ends.
struct SizeRange {
  int64_t lower = 0, upper = 0;
};

/// What the user says about the dimensions that models leave open.
struct ImportOptions {
  /// The name in `dims` that stands for every dimension that no other flag names.
  static constexpr const char *allDims = "*";

  std::map<std::string, SizeRange> dims;                ///< By the dimension's name.
  std::map<std::string, std::vector<SizeRange>> shapes; ///< By the input's name.
  /// The terms of each dimension that is a sum: other dimensions' names, and numbers.
  std::map<std::string, std::vector<std::string>> sums;
  /// Some outputs will be tied to inputs, so a cache that grows must be a concatenation.
  bool hasState = false;

  /// Adds the value of a `--dim` flag: `seq=128`, `seq=1:512` or `total=past+seq`.
  llvm::Error addDim(llvm::StringRef text);
  /// Adds the value of a `--shape` flag: `input=1x3x224x224` or `ids=1x1:512`.
  llvm::Error addShape(llvm::StringRef text);
};

/// The names of the dimensions and inputs of all models imported so far.
struct ImportedNames {
  /// `dims` has those for which a `--dim` is read, `allDims` included if it has bounded anything.
  std::set<std::string> dims, inputs;
  /// Those for which a `--dim` is allowed but changes nothing, each with the reason.
  std::map<std::string, std::string> idleDims;

  void noteNode(const ImportOptions &options, const std::string &name, bool isUnused);
};

/// Fails if a `--dim` or `--shape` names something that none of the imported models has.
llvm::Error checkOptionsAreUsed(const ImportOptions &options, const ImportedNames &names);
/// A warning for each `--dim` that passes that check, and still has no effect.
std::vector<std::string> listIdleOptions(const ImportOptions &options, const ImportedNames &names);

/// Why an importer refuses a model.
class ImportError : public llvm::ErrorInfo<ImportError> {
public:
  explicit ImportError(support::Error error) : error(std::move(error)) {}

  support::ErrorKind getKind() const { return error.kind; }
  void log(llvm::raw_ostream &stream) const override { stream << error.message; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  static inline char ID = 0; // NOLINT(readability-identifier-naming)

private:
  support::Error error;
};

struct ImportedGraph {
  mlir::func::FuncOp function;
  /// The initializers whose values the importer has built into the graph, such as a Resize's
  /// scales. No update could change those uses.
  std::set<std::string> builtIn;
  /// What the `site` of each `inlay.weight` and the `inlay.site` of each `inlay.matmul` refer to.
  reader::Manifest manifest;
};

/// Adds the ONNX model `file`, which was opened from `path`, to `module`, as the public function
/// `graphName`. Weights refer to the model's files by `path` as given. A refusal is an
/// `ImportError`, which names the file and may have several lines; it leaves the module as it was.
llvm::Expected<ImportedGraph> importOnnx(mlir::ModuleOp module, onnx::ModelFile &file,
                                         llvm::StringRef path, llvm::StringRef graphName,
                                         const ImportOptions &options, ImportedNames &names);

namespace tflite {
class ModelFile;
struct Signature;
} // namespace tflite

/// Attributes of a TFLite graph's arguments and results: the signature's name for the tensor, and
/// the T of the weights `T.scale` and `T.zero_point` that say what its integers stand for.
constexpr llvm::StringLiteral aliasAttr = "inlay.alias", quantizedAsAttr = "inlay.quantized_as";

/// As importOnnx, for the subgraph of one of the file's signatures; with none, for the first
/// subgraph.
llvm::Expected<ImportedGraph> importTflite(mlir::ModuleOp module, const tflite::ModelFile &file,
                                           const tflite::Signature *signature, llvm::StringRef path,
                                           llvm::StringRef graphName, const ImportOptions &options,
                                           ImportedNames &names);

} // namespace inlay
