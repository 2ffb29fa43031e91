// Describes compiled graphs in the terms of the context binary's format.
#include "inlay/Emit/Metadata.h"

namespace inlay {

using format::ElementType;

static ElementType getElementType(const GraphTensor &tensor) {
  Type element = tensor.type.getElementType();
  if (element.isBF16())
    return ElementType::BF16;
  bool isFloat = isa<FloatType>(element), isUnsigned = tensor.isUnsigned;
  switch (element.getIntOrFloatBitWidth()) {
  case 1:
    return ElementType::Bool;
  case 8:
    return isUnsigned ? ElementType::U8 : ElementType::I8;
  case 16:
    return isFloat ? ElementType::F16 : isUnsigned ? ElementType::U16 : ElementType::I16;
  case 32:
    return isFloat ? ElementType::F32 : isUnsigned ? ElementType::U32 : ElementType::I32;
  default:
    return isFloat ? ElementType::F64 : isUnsigned ? ElementType::U64 : ElementType::I64;
  }
}

/// Appends the symbol if the graph does not list it yet. The entry function's symbols are listed
/// first, in the order in which it reads them.
static int64_t getSymbolIndex(const DimToken &symbol, format::Graph &graph) {
  for (auto [index, known] : llvm::enumerate(graph.symbols))
    if (known.name == symbol.name)
      return index;
  graph.symbols.push_back({symbol.name, symbol.lower, symbol.upper});
  return graph.symbols.size() - 1;
}

static format::Token encode(const DimToken &token, format::Graph &graph) {
  using format::Operation;
  switch (token.kind) {
  case DimToken::Kind::Constant:
    return {Operation::Constant, token.value};
  case DimToken::Kind::Symbol:
    return {Operation::Symbol, getSymbolIndex(token, graph)};
  case DimToken::Kind::Add:
    return {Operation::Add};
  case DimToken::Kind::Mul:
    return {Operation::Mul};
  case DimToken::Kind::FloorDiv:
    return {Operation::FloorDiv};
  case DimToken::Kind::Min:
    return {Operation::Min};
  case DimToken::Kind::Max:
    return {Operation::Max};
  }
  llvm_unreachable("a token of no kind");
}

static format::Expression encode(const Dim &dim, format::Graph &graph) {
  format::Expression expression;
  for (const DimToken &token : dim.postfix())
    expression.push_back(encode(token, graph));
  return expression;
}

static std::vector<format::Tensor> encode(ArrayRef<GraphTensor> tensors, format::Graph &graph) {
  std::vector<format::Tensor> encoded;
  for (const GraphTensor &tensor : tensors) {
    encoded.push_back({tensor.name, getElementType(tensor), {}});
    encoded.back().alias = tensor.alias;
    for (const Dim &dim : getShape(tensor.type))
      encoded.back().dims.push_back(encode(dim, graph));
  }
  return encoded;
}

static format::State encode(const GraphState &state, format::Graph &graph) {
  format::State encoded = {encode(ArrayRef(state.before), graph).front(),
                           getTensorBytes(state.tie.storage).upperBound()};
  if (std::optional<int64_t> axis = state.tie.axis) {
    // verifyState has checked that this size is a single symbol.
    encoded.length = static_cast<int32_t>(encoded.tensor.dims[*axis].front().value);
    encoded.nextLength = encode(getShape(state.after)[*axis], graph);
  }
  if (const std::optional<Dim> &length = state.tie.filledAtZero)
    encoded.filledAtZero = static_cast<int32_t>(encode(*length, graph).front().value);
  return encoded;
}

static std::string describeCondition(const GuardInfo &guard) {
  // By relation.
  static constexpr const char *verbs[] = {"equals",           "is 1 or equals", "broadcasts with",
                                          "is a multiple of", "is at least",    "is at most"};
  return guard.lhs.describe() + " " + verbs[static_cast<size_t>(guard.relation)] + " " +
         guard.rhs.describe();
}

static format::Guard encode(const GuardInfo &guard, format::Graph &graph) {
  format::Guard encoded = {guard.node, static_cast<format::fb::Relation>(guard.relation)};
  if (guard.isOnInputs) {
    encoded.lhs = encode(guard.lhs, graph);
    encoded.rhs = encode(guard.rhs, graph);
  }
  encoded.condition = describeCondition(guard);
  encoded.subject = guard.subject;
  encoded.remedy = guard.remedy;
  return encoded;
}

static format::Entry encode(const FunctionInfo &function, uint64_t offset, format::Graph &graph) {
  for (const DimToken &symbol : function.symbols)
    getSymbolIndex(symbol, graph);
  // These are the same at every level.
  graph.rowObstacle = function.rowObstacle;
  graph.guards.clear();
  for (const GuardInfo &guard : function.guards)
    graph.guards.push_back(encode(guard, graph));
  format::Entry entry = {offset, encode(function.arenaBytes, graph), function.scratchBytes, {}};
  for (const StepInfo &step : function.steps)
    entry.steps.push_back({step.nodes, step.operators, step.kernel, encode(step.flops, graph),
                           encode(step.bytes, graph), step.check});
  return entry;
}

format::Binary describeBinary(ArrayRef<GraphSignature> graphs, ArrayRef<LevelCode> codes,
                              ArrayRef<uint8_t> frozen) {
  format::Binary binary;
  binary.producer = "inlay-compile " INLAY_VERSION;
  binary.frozenWeights = {{frozen.data(), frozen.size()}};
  binary.graphs.resize(graphs.size());
  for (const LevelCode &code : codes) {
    binary.codes.push_back({code.level->name.str(), code.image.bytes, {}});
    for (auto [graph, function, offset] :
         llvm::zip_equal(binary.graphs, code.functions, code.image.entryOffsets))
      binary.codes.back().entries.push_back(encode(function, offset, graph));
  }
  for (auto [graph, signature] : llvm::zip_equal(binary.graphs, graphs)) {
    graph.name = signature.name;
    graph.inputs = encode(signature.inputs, graph);
    graph.outputs = encode(signature.outputs, graph);
    for (const GraphState &state : signature.states)
      graph.states.push_back(encode(state, graph));
  }
  return binary;
}

void addQuantization(format::Graph &graph,
                     const std::map<std::string, format::Quantization> &quantizations) {
  for (format::Tensor &tensor : llvm::concat<format::Tensor>(graph.inputs, graph.outputs))
    if (auto found = quantizations.find(tensor.name); found != quantizations.end()) {
      format::Quantization &added = tensor.quantization.emplace(found->second);
      if (added.axis < 0)
        added.axis += static_cast<int32_t>(tensor.dims.size());
    }
}

} // namespace inlay
