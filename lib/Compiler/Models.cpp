// Tells a model file's kind by its content, reads it, and names its graph.
#include "Models.h"

#include "Diagnostics.h"
#include "inlay/Dialect/Inlay/Names.h"
#include "inlay/Import/Limits.h"
#include "inlay/Import/MlirFile.h"
#include "inlay/Model/Manifest.h"
#include "inlay/Model/Tflite/File.h"
#include "inlay/Support/File.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace inlay {
namespace {

enum class ModelKind : uint8_t { Onnx, Mlir, TfLite };

/// ONNX has no magic number, so every other file goes to its reader, which says what is wrong.
ModelKind getModelKind(const std::string &path) {
  // Reading the start of a pipe would take those bytes from the reader.
  if (!llvm::sys::fs::is_regular_file(path))
    return ModelKind::Onnx;
  support::Result<support::MappedFile> file = support::MappedFile::open(path);
  support::Bytes bytes = file ? file->bytes() : support::Bytes();
  support::FileKind kind = support::identify(bytes);
  if (kind == support::FileKind::TfLite)
    return ModelKind::TfLite;
  StringRef text = llvm::toStringRef(ArrayRef(bytes.data(), bytes.size())).ltrim();
  for (StringRef start : {"//", "#", "!", "module", "func.", "\"builtin.", "\"func."})
    if (kind == support::FileKind::Text && text.starts_with(start))
      return ModelKind::Mlir;
  return ModelKind::Onnx;
}

/// Keeps the quantization of a TFLite graph's inputs and outputs alone, under their names. An
/// operator that only moves integers gives its result the parameters of its input, so only the
/// importer knows which tensor's parameters each has, and it says so in `inlay.quantized_as`.
void keepSignatureQuantizations(reader::Manifest &manifest, func::FuncOp function) {
  auto all = std::exchange(manifest.quantizations, {});
  SmallVector<DictionaryAttr> tensors;
  function.getAllArgAttrs(tensors);
  function.getAllResultAttrs(tensors);
  for (DictionaryAttr tensor : tensors)
    if (auto owner = tensor.getAs<StringAttr>(quantizedAsAttr); owner && all.contains(owner.str()))
      manifest.quantizations[tensor.getAs<StringAttr>(tensorNameAttr).str()] = all[owner.str()];
}

/// Lists a model's data files, also those whose tensors the graph has folded or does not use.
struct ExternalFiles {
  void addAll() {
    add(model.getModel().graph);
    for (const onnx::Function &function : model.getModel().functions) {
      add(function.nodes);
      add(function.defaults);
    }
  }

  void add(const onnx::Graph &graph) {
    add(graph.initializers);
    add(graph.nodes);
  }
  void add(const onnx::Node &node) { add(node.attributes); }
  void add(const onnx::Attribute &attribute) {
    add(attribute.tensor);
    add(attribute.graph);
  }
  void add(const onnx::Tensor &tensor) {
    add(tensor.sparseValues);
    add(tensor.sparseIndices);
    if (!tensor.isExternal)
      return;
    if (support::Result<onnx::TensorData> data = model.read(tensor))
      paths.insert(data->file);
  }
  template <typename T>
  void add(const std::vector<T> &list) {
    for (const T &item : list)
      add(item);
  }
  template <typename T>
  void add(const std::shared_ptr<T> &item) {
    if (item)
      add(*item);
  }

  onnx::ModelFile &model;
  std::set<std::string> &paths;
};

class Importer {
public:
  Importer(MLIRContext &context, const CompileOptions &options)
      : context(context), options(options.import),
        hasUpdatableWeights(!options.updates.updatable.empty()) {
    this->options.hasState = !options.states.empty();
    models.module = ModuleOp::create(UnknownLoc::get(&context));
  }

  LogicalResult addFile(const std::string &path) {
    models.files.insert(path);
    switch (getModelKind(path)) {
    case ModelKind::Onnx:
      return addOnnx(path);
    case ModelKind::Mlir:
      return addMlir(path);
    case ModelKind::TfLite:
      break;
    }
    return addTflite(path);
  }

  FailureOr<Models> finish() {
    if (failed(report(context, checkOptionsAreUsed(options, names))) ||
        failed(verify(*models.module)))
      return failure();
    models.warnings = listIdleOptions(options, names);
    models.module->walk([&](WeightOp weight) {
      if (std::optional<StringRef> file = weight.getFile())
        models.files.insert(file->str());
    });
    return std::move(models);
  }

private:
  InFlightDiagnostic fail() { return emitError(UnknownLoc::get(&context)); }

  /// Reserves a graph's name for the file `path`, and returns the name of its function.
  FailureOr<std::string> claimName(StringRef name, StringRef path) {
    auto [owner, isNew] = fileOfGraph.try_emplace(name, path);
    if (!isNew)
      return fail() << "'" << owner->second << "' and '" << path << "' would both be the graph '"
                    << name << "'; rename one of the files";
    // No file's name has a slash, so this prefix cannot clash with another graph.
    return (name == prepareModuleName ? "graph/" : "") + name.str();
  }

  LogicalResult addGraph(func::FuncOp graph, GraphSource source) {
    if (std::optional<std::string> problem = findSignatureProblem(graph))
      return fail() << "'" << source.name << "': " << *problem;
    // Outputs may share a name, since a model may return one tensor twice.
    llvm::StringSet<> inputNames;
    for (unsigned argument : llvm::seq(graph.getNumArguments()))
      if (std::string name = getInputName(graph, argument); !inputNames.insert(name).second)
        return emitError(graph.getLoc()) << "two inputs are named '" << name << "'";
    models.sources[graph.getName()] = std::move(source);
    return success();
  }

  LogicalResult addImported(StringRef name, ImportedGraph graph, std::shared_ptr<const void> file) {
    return addGraph(graph.function, {name.str(), std::move(graph.manifest),
                                     std::move(graph.builtIn), std::move(file)});
  }

  LogicalResult addOnnx(StringRef path) {
    StringRef name = llvm::sys::path::stem(path);
    FailureOr<std::string> symbol = claimName(name, path);
    if (failed(symbol))
      return failure();
    support::Result<onnx::ModelFile> opened = onnx::ModelFile::open(path.str());
    if (!opened)
      return fail() << opened.error().message;
    auto file = std::make_shared<onnx::ModelFile>(std::move(*opened));
    if (hasUpdatableWeights)
      onnx::restoreBiases(*file);
    auto graph = importOnnx(*models.module, *file, path, *symbol, options, names);
    if (!graph)
      return report(context, graph.takeError());
    ExternalFiles{*file, models.files}.addAll();
    return addImported(name, std::move(*graph), file);
  }

  /// Several signatures make a graph each, named by its key.
  LogicalResult addTflite(StringRef path) {
    support::Result<tflite::ModelFile> opened = tflite::ModelFile::open(path.str());
    if (!opened)
      return fail() << opened.error().message;
    auto file = std::make_shared<const tflite::ModelFile>(std::move(*opened));
    const std::vector<tflite::Signature> &all = file->getModel().signatures;
    for (size_t at : llvm::seq(std::max<size_t>(all.size(), 1))) {
      bool isKeyed = all.size() > 1 && !all[at].key.empty();
      StringRef name = isKeyed ? StringRef(all[at].key) : llvm::sys::path::stem(path);
      FailureOr<std::string> symbol = claimName(name, path);
      if (failed(symbol))
        return failure();
      auto graph = importTflite(*models.module, *file, all.empty() ? nullptr : &all[at], path,
                                *symbol, options, names);
      if (!graph)
        return report(context, graph.takeError());
      keepSignatureQuantizations(graph->manifest, graph->function);
      if (failed(addImported(name, std::move(*graph), file)))
        return failure();
    }
    return success();
  }

  /// The graphs of a file that has several keep their own names.
  LogicalResult addMlir(StringRef path) {
    // IR can name any file as a weight, so a download that poses as a model must not be read as IR.
    if (!path.ends_with(".mlir"))
      return fail() << "'" << path << "' is not a model: it is text that starts as IR does, and "
                    << "IR is a program; if you trust it, end its name with .mlir";
    OwningOpRef<ModuleOp> file = readMlirFile(context, path.str());
    if (!file)
      return failure();
    Block &body = *file->getBody();
    bool isAlone = llvm::hasSingleElement(body);
    for (Operation &op : llvm::make_early_inc_range(body)) {
      auto graph = cast<func::FuncOp>(op);
      StringRef name = isAlone ? llvm::sys::path::stem(path) : graph.getName();
      FailureOr<std::string> symbol = claimName(name, path);
      if (failed(symbol))
        return failure();
      graph.setName(*symbol);
      graph.setPublic();
      graph->remove();
      models.module->push_back(graph);
      if (failed(addGraph(graph, {name.str()})))
        return failure();
    }
    return success();
  }

  MLIRContext &context;
  ImportOptions options;
  bool hasUpdatableWeights;
  Models models;
  ImportedNames names;
  llvm::StringMap<std::string> fileOfGraph;
};

} // namespace

FailureOr<Models> importModels(MLIRContext &context, const CompileOptions &options) {
  Importer importer(context, options);
  for (const std::string &path : options.models)
    if (failed(importer.addFile(path)))
      return failure();
  return importer.finish();
}

} // namespace inlay
