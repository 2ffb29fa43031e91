// Builds the function that stands for a TFLite subgraph: its arguments, body and results.
#include "../Function.h"
#include "../Inputs.h"
#include "Graph.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay::tflite_import {
namespace {

/// What a signature's inputs and outputs are called.
class SignatureNames {
public:
  SignatureNames(const tflite::Subgraph &subgraph, const tflite::Signature &signature)
      : names(tflite::nameInputsAndOutputs(subgraph)) {
    for (const tflite::Alias &alias : signature.inputs)
      inputAliases.try_emplace(alias.tensor, alias.name);
    for (const tflite::Alias &alias : signature.outputs)
      outputAliases.try_emplace(alias.tensor, alias.name);
  }

  StringRef get(int32_t index) const { return names.at(index); }

  DenseMap<int32_t, StringRef> inputAliases, outputAliases;

private:
  std::map<int32_t, std::string_view> names;
};

/// Every operator without an importer, in the subgraph and those that it calls.
SmallVector<std::string> listUnsupportedOperators(const tflite::Model &model, size_t first) {
  std::map<std::string, SmallVector<StringRef>> nodesByOperator;
  llvm::SetVector<size_t> reached;
  reached.insert(first);
  for (size_t next = 0; next < reached.size(); ++next) {
    const tflite::Subgraph &subgraph = model.subgraphs[reached[next]];
    for (const tflite::Operator &node : subgraph.operators) {
      if (node.isUnused)
        continue;
      if (const auto *call = node.table->options_as_IfOptions())
        reached.insert_range(std::array{call->then_subgraph(), call->else_subgraph()});
      if (const auto *call = node.table->options_as_WhileOptions())
        reached.insert_range(std::array{call->condition_subgraph(), call->body_subgraph()});
      if (const auto *call = node.table->options_as_CallOnceOptions())
        reached.insert(call->subgraph());
      if (const auto *call = node.table->newer_options_as_CompositeOptions())
        reached.insert(call->subgraph());
      if (OperatorTable::get().find(node))
        continue;
      const char *kind = node.code != Builtin::CUSTOM    ? ""
                         : node.name.starts_with("Flex") ? " (a TensorFlow operator)"
                                                         : " (a custom operator)";
      nodesByOperator[node.name + kind].push_back(getNodeName(subgraph, node));
    }
  }
  return listByOperator(nodesByOperator);
}

class FunctionBuilder {
public:
  FunctionBuilder(MLIRContext *context, const tflite::ModelFile &file, const SiteNumbers &sites,
                  const tflite::Signature &signature, StringRef name, UserBounds bounds)
      : function(func::FuncOp::create(UnknownLoc::get(context), name,
                                      FunctionType::get(context, {}, {}))),
        builder(OpBuilder::atBlockEnd(function->addEntryBlock())), importer(file, builder, bounds),
        scope(file, sites, signature.subgraph), names(scope.subgraph, signature) {}

  support::Status build(ArrayRef<Shape> shapes, ArrayRef<GuardOp> guards) {
    for (GuardOp guard : guards)
      builder.clone(*guard);
    if (support::Status status = importInputs(shapes); !status)
      return status;
    if (support::Status status = importer.importNodes(scope); !status)
      return status;
    if (support::Status status = importOutputs(); !status)
      return status;
    importer.variables.tieResults(*function);
    removeDeadOps(function->front());
    return verifyGraph(*function);
  }

  bool hasGuards() {
    return function->walk([](GuardOp) { return WalkResult::interrupt(); }).wasInterrupted();
  }

  func::FuncOp getFunction() { return *function; }
  SmallVector<Shape> getInputShapes() {
    return llvm::map_to_vector(function->getArguments().take_front(scope.subgraph.inputs.size()),
                               [](Value input) { return getShape(input); });
  }

  ImportedGraph release(reader::Manifest manifest) {
    return {function.release(), std::move(importer.builtIn), std::move(manifest)};
  }

private:
  /// Null unless a graph can take or give the tensor.
  Type getSignatureType(const tflite::Tensor &tensor) {
    bool isPacked = !isFloat(tensor.type) && getComputedType(tensor.type) != tensor.type;
    return isPacked ? Type() : getStoredType(builder.getContext(), tensor.type);
  }

  DictionaryAttr describe(int32_t index, const Tensor &tensor, StringRef alias) {
    const tflite::Tensor &declared = scope.subgraph.tensors[index];
    NamedAttrList attributes(inlay::describe(builder, names.get(index), isUnsigned(declared.type)));
    if (!alias.empty())
      attributes.set(aliasAttr, builder.getStringAttr(alias));
    if (tensor.parameters)
      attributes.set(quantizedAsAttr, builder.getStringAttr(tensor.parameters.owner->uniqueName));
    else if (tflite::isQuantizedInt32(declared))
      attributes.set(quantizedAsAttr, builder.getStringAttr(declared.uniqueName));
    return attributes.getDictionary(builder.getContext());
  }

  support::Status importInputs(ArrayRef<Shape> shapes) {
    SmallVector<DictionaryAttr> attributes;
    for (auto [index, shape] : llvm::zip(scope.subgraph.inputs, shapes)) {
      const tflite::Tensor &input = scope.subgraph.tensors[index];
      Type stored = getSignatureType(input);
      if (!stored)
        return makeError("input '{0}' has the type {1}, which is not supported", input.uniqueName,
                         tflite::toString(input.type));
      if (scope.tensors[index].source || (input.isConstant() && isQuantized(input)))
        return makeError("input '{0}' is defined twice", input.uniqueName);
      NodeBase node(Emitter(builder, getNodeLoc(builder.getContext(), input.uniqueName, "Input")));
      Value argument = function->front().addArgument(getTensorType(shape, stored), node.loc);
      Type computed = getStoredType(builder.getContext(), getComputedType(input.type));
      FailureOr<Tensor> tensor = scope.wrap(node, input, node.convert(argument, computed));
      if (failed(tensor))
        return node.getRefusal();
      scope.tensors[index] = *tensor;
      attributes.push_back(describe(index, *tensor, names.inputAliases.lookup(index)));
    }
    function->setType(builder.getFunctionType(function->front().getArgumentTypes(), {}));
    function->setAllArgAttrs(attributes);
    return support::ok();
  }

  support::Status importOutputs() {
    if (scope.subgraph.outputs.empty())
      return makeError("the graph has no outputs");
    SmallVector<Value> results;
    SmallVector<DictionaryAttr> attributes;
    for (int32_t index : scope.subgraph.outputs) {
      const tflite::Tensor &output = scope.subgraph.tensors[index];
      NodeBase node(
          Emitter(builder, getNodeLoc(builder.getContext(), output.uniqueName, "Output")));
      FailureOr<Tensor> tensor = scope.lookUp(node, index);
      if (failed(tensor))
        return node.getRefusal().within("output '" + output.uniqueName + "': ");
      Type stored = getSignatureType(output);
      if (!stored || !tensor->value)
        return makeError("output '{0}' is a variable or has the type {1}, which is not supported",
                         output.uniqueName, tflite::toString(output.type));
      results.push_back(node.convert(*tensor, stored));
      attributes.push_back(describe(index, *tensor, names.outputAliases.lookup(index)));
    }
    func::ReturnOp::create(builder, function->getLoc(), results);
    function->setType(builder.getFunctionType(function->getArgumentTypes(), TypeRange(results)));
    function->setAllResultAttrs(attributes);
    return support::ok();
  }

  OwningOpRef<func::FuncOp> function;
  OpBuilder builder;
  GraphImporter importer;
  Scope scope;
  SignatureNames names;
};

/// Copies the `--dim` that applies to a dimension of this name, if there is one.
bool copyDimFlag(const ImportOptions &from, const std::string &name, ImportOptions &to) {
  if (auto sum = from.sums.find(name); sum != from.sums.end()) {
    to.sums.insert(*sum);
    return true;
  }
  auto range = from.dims.find(from.dims.contains(name) ? name : ImportOptions::allDims);
  if (range != from.dims.end())
    to.dims.insert(*range);
  return range != from.dims.end();
}

/// A free dimension takes its default size unless a flag bounds it. The file does not say which
/// free dimensions are equal. With `sharesSymbols`, those on the same axis that `--shape` gives the
/// same range become one symbol.
llvm::Expected<SmallVector<Shape>> bindShapes(const tflite::Subgraph &subgraph,
                                              const tflite::Signature &signature,
                                              const ImportOptions &options, bool sharesSymbols,
                                              ImportedNames &names) {
  SignatureNames tensorNames(subgraph, signature);
  ImportOptions byName;
  std::vector<onnx::ValueInfo> inputs;
  std::map<std::array<int64_t, 3>, std::string> symbols;
  for (int32_t index : subgraph.inputs) {
    const tflite::Tensor &input = subgraph.tensors[index];
    std::string name = tensorNames.get(index).str(),
                alias = tensorNames.inputAliases.lookup(index).str();
    if (!alias.empty())
      names.inputs.insert(alias);
    auto given = options.shapes.find(options.shapes.contains(name) || alias.empty() ? name : alias);
    bool isGiven = given != options.shapes.end();
    if (isGiven)
      byName.shapes[name] = given->second;
    std::vector<onnx::Dimension> shape(input.shape.size());
    for (auto [axis, dimension] : llvm::enumerate(shape)) {
      if (!input.isFree[axis] ||
          (!isGiven && !copyDimFlag(options, getAxisName(name, axis), byName))) {
        dimension.size = input.shape[axis];
      } else if (sharesSymbols && isGiven && axis < given->second.size()) {
        auto [lower, upper] = given->second[axis];
        dimension.name =
            symbols.try_emplace({static_cast<int64_t>(axis), lower, upper}, getAxisName(name, axis))
                .first->second;
      }
    }
    inputs.push_back({tensorNames.get(index), onnx::DataType::Undefined, shape});
  }
  return bindInputShapes(
      llvm::map_to_vector(inputs, [](const onnx::ValueInfo &input) { return &input; }), byName,
      names);
}

} // namespace
} // namespace inlay::tflite_import

llvm::Expected<inlay::ImportedGraph>
inlay::importTflite(ModuleOp module, const tflite::ModelFile &file,
                    const tflite::Signature *signature, StringRef path, StringRef graphName,
                    const ImportOptions &options, ImportedNames &names) {
  using namespace tflite_import; // NOLINT(google-build-using-namespace)
  tflite::Signature chosen = signature ? *signature : tflite::Signature();
  SmallVector<std::string> unsupported = listUnsupportedOperators(file.getModel(), chosen.subgraph);
  if (!unsupported.empty())
    return refuseModel(
        path, {"these operators are not supported:\n    " + llvm::join(unsupported, "\n    "),
               ErrorKind::UnknownOperator});

  module.getContext()->loadDialect<InlayDialect>();
  // A model without a manifest is imported all the same, since the importer's errors say more.
  support::Result<reader::Manifest> manifest =
      tflite::getManifest(file, signature ? signature - file.getModel().signatures.data() : 0);
  SiteNumbers sites = manifest ? SiteNumbers(*manifest) : SiteNumbers();
  support::Error error;
  auto import = [&](ArrayRef<Shape> shapes, ArrayRef<GuardOp> guards) {
    auto builder = std::make_unique<FunctionBuilder>(module.getContext(), file, sites, chosen,
                                                     graphName, UserBounds{&options, &names});
    if (support::Status status = builder->build(shapes, guards); !status) {
      error = status.error();
      builder.reset();
    }
    return builder;
  };
  std::optional<SmallVector<Shape>> tried;
  std::unique_ptr<FunctionBuilder> best;
  // Symbols are shared only if that spares the graph all its guards, or if it cannot do without.
  for (bool sharesSymbols : {false, true}) {
    auto shapes = bindShapes(file.getModel().subgraphs[chosen.subgraph], chosen, options,
                             sharesSymbols, names);
    if (!shapes)
      return refuseModel(path, {llvm::toString(shapes.takeError())});
    if (std::exchange(tried, *shapes) == *shapes)
      break;
    if (auto builder = import(*shapes, {}); builder && (!best || !builder->hasGuards()))
      best = std::move(builder);
    if (best && !best->hasGuards())
      break;
  }
  if (!best)
    return refuseModel(path, error);
  if (!manifest)
    return llvm::make_error<ImportError>(manifest.error());
  // If this import fails, the earlier one is still right.
  if (SmallVector<GuardOp> guards = findGuardsToStartWith(best->getFunction()); !guards.empty())
    if (auto builder = import(best->getInputShapes(), guards))
      best = std::move(builder);
  ImportedGraph graph = best->release(std::move(*manifest));
  module.push_back(graph.function);
  return graph;
}
