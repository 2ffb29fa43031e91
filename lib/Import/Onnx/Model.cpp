// Builds the function that stands for an ONNX model: its arguments, body and results.
#include "../Function.h"
#include "../Inputs.h"
#include "Graph.h"
#include "Sequences.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay::onnx_import {
namespace {

/// Expects the initializers in the scope, since old exporters list them among the inputs.
support::Status importInputs(const onnx::Graph &graph, func::FuncOp function, OpBuilder &builder,
                             Scope &scope, const ImportOptions &options, ImportedNames &names) {
  MLIRContext *context = builder.getContext();
  SmallVector<const onnx::ValueInfo *> inputs;
  for (const onnx::ValueInfo &input : graph.inputs) {
    if (scope.tensors.contains(input.name))
      continue;
    if (input.type == DataType::Undefined || input.name.empty())
      return makeError("input '{0}' is not a named tensor", input.name);
    if (!getStoredType(context, input.type))
      return makeError("input '{0}' has the type {1}, which is not supported", input.name,
                       toString(input.type));
    inputs.push_back(&input);
  }
  llvm::Expected<SmallVector<Shape>> shapes = bindInputShapes(inputs, options, names);
  if (!shapes)
    return support::Error{llvm::toString(shapes.takeError())};

  SmallVector<DictionaryAttr> attributes;
  for (auto [input, shape] : llvm::zip(inputs, *shapes)) {
    Emitter emitter(builder, getNodeLoc(context, input->name, "Input"));
    Value argument = function.front().addArgument(
        getTensorType(shape, getStoredType(context, input->type)), emitter.loc);
    Tensor tensor = {emitter.convert(argument, getComputedType(context, input->type)), input->type};
    if (!scope.tensors.try_emplace(input->name, tensor).second)
      return makeError("two inputs are called '{0}'", input->name);
    attributes.push_back(describe(builder, input->name, isUnsigned(input->type)));
  }
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(), {}));
  function.setAllArgAttrs(attributes);
  return support::ok();
}

support::Status importOutputs(const onnx::Graph &graph, func::FuncOp function, OpBuilder &builder,
                              const Scope &scope, GraphImporter &importer) {
  if (graph.outputs.empty())
    return makeError("the graph has no outputs");
  SmallVector<Value> results;
  SmallVector<DictionaryAttr> attributes;
  for (const onnx::ValueInfo &output : graph.outputs) {
    NodeBase node(Emitter(builder, getNodeLoc(builder.getContext(), output.name, "Output")));
    FailureOr<Tensor> tensor = importer.lookUp(node, scope, output.name);
    if (failed(tensor))
      return node.getRefusal().within(llvm::formatv("output '{0}': ", output.name));
    if (!isTensor(*tensor))
      return makeError(
          "output '{0}' is a sequence or an empty optional; only tensors are supported",
          output.name);
    if (output.type != DataType::Undefined && output.type != tensor->type)
      return makeError("output '{0}' is declared as {1}, but computed as {2}", output.name,
                       toString(output.type), toString(tensor->type));
    if (!getStoredType(builder.getContext(), tensor->type))
      return makeError("output '{0}' has the type {1}, which is not supported", output.name,
                       toString(tensor->type));
    importer.noteUse(*tensor);
    results.push_back(node.convert(*tensor, getStoredType(builder.getContext(), tensor->type)));
    attributes.push_back(describe(builder, output.name, isUnsigned(tensor->type)));
  }
  func::ReturnOp::create(builder, function.getLoc(), results);
  function.setType(builder.getFunctionType(function.getArgumentTypes(), TypeRange(results)));
  function.setAllResultAttrs(attributes);
  return support::ok();
}

support::Status importGraph(const onnx::Model &model, ModelState &state, func::FuncOp function,
                            ArrayRef<GuardOp> guards, const ImportOptions &options,
                            ImportedNames &names) {
  const onnx::Graph &graph = model.graph;
  Scope scope;
  scope.opset = getDefaultOpset(model.opsets);
  if (scope.opset != 0 && (scope.opset < firstOpset || scope.opset > lastOpset))
    return makeError(
        "it uses opset {0}, and {1} to {2} are supported; export it again, or convert it "
        "with onnx.version_converter",
        scope.opset, firstOpset, lastOpset);
  scope.addInitializers(graph);
  OpBuilder builder = OpBuilder::atBlockEnd(function.addEntryBlock());
  for (GuardOp guard : guards)
    builder.clone(*guard);
  GraphImporter importer(model, state, builder, options, names);
  if (support::Status status = importInputs(graph, function, builder, scope, options, names);
      !status)
    return status;
  if (support::Status status = importer.importNodes(graph.nodes, scope); !status)
    return status;
  return importOutputs(graph, function, builder, scope, importer);
}

} // namespace
} // namespace inlay::onnx_import

llvm::Expected<inlay::ImportedGraph> inlay::importOnnx(ModuleOp module, onnx::ModelFile &file,
                                                       StringRef path, StringRef graphName,
                                                       const ImportOptions &options,
                                                       ImportedNames &names) {
  using namespace onnx_import; // NOLINT(google-build-using-namespace)
  if (module.lookupSymbol(graphName))
    return refuseModel(path, makeError("there is a graph called '{0}' already", graphName));

  MLIRContext *context = module.getContext();
  context->loadDialect<InlayDialect>();
  // A model without a manifest is imported all the same, since the importer's errors say more.
  onnx::SiteNumbers sites;
  support::Result<reader::Manifest> manifest = onnx::getManifest(file, &sites);
  OwningOpRef<func::FuncOp> function;
  std::set<std::string> builtIn;
  auto import = [&](ArrayRef<GuardOp> guards) {
    OwningOpRef<func::FuncOp> attempt = func::FuncOp::create(UnknownLoc::get(context), graphName,
                                                             FunctionType::get(context, {}, {}));
    ModelState state(file, sites);
    state.hasState = options.hasState;
    support::Status result = importGraph(file.getModel(), state, *attempt, guards, options, names);
    if (result) {
      function = std::move(attempt);
      builtIn = std::move(state.stored.builtIn);
    }
    return result;
  };
  support::Status status = import({});
  // If the second import fails, the first is still right.
  if (SmallVector<GuardOp> guards =
          status ? findGuardsToStartWith(*function) : SmallVector<GuardOp>();
      !guards.empty())
    (void)import(guards);
  if (status) {
    removeDeadOps(function->front());
    status = verifyGraph(*function);
  }
  if (status && !manifest)
    return llvm::make_error<ImportError>(manifest.error());
  if (status) {
    module.push_back(*function);
    return ImportedGraph{function.release(), std::move(builtIn), std::move(*manifest)};
  }

  // Only a failed import lists these: an operator in a branch that is not taken does no harm.
  support::Error error = status.error();
  SmallVector<std::string> unsupported = listUnsupportedOperators(file.getModel());
  if (!unsupported.empty())
    error.message = (error.kind == ErrorKind::UnknownOperator ? "" : error.message + "\n  ") +
                    "these operators are not supported:\n    " + llvm::join(unsupported, "\n    ");
  return refuseModel(path, error);
}
