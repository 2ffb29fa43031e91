// A graph, and the calls that describe it.
#include "Graph.h"

#include <cinttypes>

namespace inlay::runtime {

InlayStatus Graph::create(const Ref<Image> &newImage, uint32_t newIndex) {
  image = newImage;
  index = newIndex;
  signature = image->getMetadata().graphs()->Get(index);
  entry = image->getCode() ? image->getCode()->entries()->Get(index) : nullptr;
  active = getBase();
  INLAY_TRY(bounds.reset(allocator, signature->symbols()->size()));
  format::getBounds(*signature, bounds);

  uint32_t rawCount = image->getUpdates() ? image->getUpdates()->raw()->size() : 0, count = 0;
  for (uint32_t raw = 0; raw < rawCount; ++raw)
    count += format::findUse(getRaw(raw), index) ? 1 : 0;
  INLAY_TRY(updatables.reset(allocator, std::exchange(count, 0)));
  for (uint32_t raw = 0; raw < rawCount; ++raw)
    if (format::findUse(getRaw(raw), index))
      updatables[count++] = raw;
  return INLAY_SUCCESS;
}

View Graph::getActive() const {
  GlobalLock lock;
  return active;
}

void Graph::dropPending(Parts parts) {
  if (!hasPending)
    return;
  for (uint32_t raw : updatables)
    if (format::hasPart(parts, format::getPart(getRaw(raw).role())))
      pending[raw] = {};
  hasPending = std::ranges::any_of(pending, &Value::isSet);
}

InlayStatus Graph::requireFinalized() const {
  return hasPending ? fail(INLAY_ERROR_NOT_FINALIZED,
                           "the graph '%s' was updated, and not finalized since", getName())
                    : INLAY_SUCCESS;
}

InlayStatus Graph::checkSymbol(size_t symbol, int64_t value) const {
  auto [lower, upper] = bounds[symbol];
  if (value >= lower && value <= upper)
    return INLAY_SUCCESS;
  return invalid("the symbol '%s' is given as %" PRId64 ", outside its bounds, %" PRId64
                 " to %" PRId64,
                 getSymbolName(symbol), value, lower, upper);
}

Range evaluateSize(const fb::Expression &size, std::span<const Range> symbols) {
  return format::evaluate(size, symbols).value_or(Range{-1, -1});
}

InlayShape evaluateShape(const fb::Tensor &tensor, std::span<const Range> symbols) {
  InlayShape shape = {};
  for (const fb::Expression *dim : *tensor.dims())
    shape.dims[shape.rank++] = evaluateSize(*dim, symbols).upper;
  return shape;
}

size_t getBytes(const fb::Tensor &tensor, const InlayShape &shape) {
  size_t bytes = format::getElementBytes(tensor.type());
  for (int64_t dim : std::span(shape.dims, shape.rank))
    bytes *= dim;
  return bytes;
}

InlayTensorInfo describe(const fb::Tensor &tensor, std::span<const Range> bounds) {
  InlayTensorInfo info = {};
  info.size = sizeof(info);
  info.name = tensor.name()->c_str();
  info.alias = tensor.alias() ? tensor.alias()->c_str() : nullptr;
  info.type = InlayElementType(tensor.type());
  info.shape = evaluateShape(tensor, bounds);
  info.maxBytes = getBytes(tensor, info.shape);
  std::ranges::fill(info.symbols, -1);
  for (size_t i = 0; i < info.shape.rank; ++i) {
    const fb::Expression &dim = *tensor.dims()->Get(i);
    if (evaluateSize(dim, bounds).lower != info.shape.dims[i])
      info.shape.dims[i] = -1;
    if (std::optional<size_t> symbol = format::getSoleSymbol(dim))
      info.symbols[i] = int32_t(*symbol);
  }
  if (const fb::Quantization *quantization = tensor.quantization()) {
    info.scaleCount = quantization->scales()->size();
    info.scales = quantization->scales()->data();
    info.zeroPoints = quantization->zeroPoints()->data();
    info.quantizedAxis = quantization->axis();
  }
  return info;
}

InlayUpdatableInfo describe(const fb::RawTensor &tensor, Hash digest) {
  static_assert(INLAY_ROLE_WEIGHT == int(fb::Role::Weight) &&
                INLAY_ROLE_LORA_B == int(fb::Role::LoraB));
  InlayUpdatableInfo info = {sizeof(info),
                             tensor.name()->c_str(),
                             tensor.path()->c_str(),
                             InlayRole(tensor.role()),
                             InlayElementType(tensor.type()),
                             {},
                             format::getBytes(tensor),
                             {digest[0], digest[1]}};
  for (int64_t dim : *tensor.dims())
    info.shape.dims[info.shape.rank++] = dim;
  return info;
}

InlayStatus Graph::describeTensor(const View &view, bool isInput, size_t number,
                                  InlayTensorInfo *info) {
  const Tensors &tensors = isInput ? *signature->inputs() : *signature->outputs();
  INLAY_TRY(checkIndex(number, tensors.size(), isInput ? "input" : "output"));
  InlayTensorInfo result = describe(*tensors[number], bounds);
  INLAY_TRY(calibrations.describe(*tensors[number], view, result));
  return writeInfo(result, info);
}

static InlayStatus describeTensor(InlayGraph handle, bool isInput, size_t index,
                                  InlayTensorInfo *info) {
  Ref<Graph> graph;
  INLAY_TRY(graph.lookUp(handle));
  return graph->describeTensor(graph->getActive(), isInput, index, info);
}

static size_t getStepCount(const Graph &graph) {
  return graph.entry ? graph.entry->steps()->size() : 0;
}

static InlayStatus findStep(InlayGraph handle, size_t index, Ref<Graph> &graph,
                            const fb::Step *&step) {
  INLAY_TRY(graph.lookUp(handle));
  INLAY_TRY(checkIndex(index, getStepCount(*graph), "step"));
  step = graph->entry->steps()->Get(index);
  return INLAY_SUCCESS;
}

} // namespace inlay::runtime

using namespace inlay::runtime;

InlayStatus inlayGraphGetInfo(InlayGraph handle, InlayGraphInfo *info) {
  Ref<Graph> graph;
  INLAY_TRY(graph.lookUp(handle));
  const fb::Graph &signature = *graph->signature;
  return writeInfo({0, signature.name()->c_str(), graph->bounds.size(), signature.inputs()->size(),
                    signature.outputs()->size(), getStepCount(*graph), graph->updatables.size(),
                    signature.states()->size()},
                   info);
}

InlayStatus inlayGraphGetSymbol(InlayGraph handle, size_t index, InlaySymbolInfo *info) {
  Ref<Graph> graph;
  INLAY_TRY(graph.lookUp(handle));
  INLAY_TRY(checkIndex(index, graph->bounds.size(), "symbol"));
  auto [lower, upper] = graph->bounds[index];
  return writeInfo({0, graph->getSymbolName(index), lower, upper}, info);
}

InlayStatus inlayGraphGetInput(InlayGraph graph, size_t index, InlayTensorInfo *info) {
  return describeTensor(graph, /*isInput=*/true, index, info);
}

InlayStatus inlayGraphGetOutput(InlayGraph graph, size_t index, InlayTensorInfo *info) {
  return describeTensor(graph, /*isInput=*/false, index, info);
}

InlayStatus inlayGraphGetState(InlayGraph handle, size_t index, InlayTensorInfo *info) {
  Ref<Graph> graph;
  INLAY_TRY(graph.lookUp(handle));
  INLAY_TRY(checkIndex(index, graph->signature->states()->size(), "state"));
  const auto &state = *graph->signature->states()->Get(index);
  InlayTensorInfo result = describe(*state.tensor(), graph->bounds);
  // The last run may take a length past its bound.
  result.maxBytes = state.bytes();
  return writeInfo(result, info);
}

InlayStatus inlayGraphGetUpdatable(InlayGraph handle, size_t index, InlayUpdatableInfo *info) {
  Ref<Graph> graph;
  INLAY_TRY(graph.lookUp(handle));
  INLAY_TRY(checkIndex(index, graph->updatables.size(), "updatable tensor"));
  uint32_t raw = graph->updatables[index];
  return writeInfo(describe(graph->getRaw(raw), graph->getActive().get(true, raw).digest), info);
}

InlayStatus inlayGraphGetInputShape(InlayGraph handle, size_t index, const int64_t *symbols,
                                    InlayShape *shape) {
  Ref<Graph> graph;
  INLAY_TRY(graph.lookUp(handle));
  INLAY_TRY(clearResult(shape, "shape"));
  INLAY_TRY(checkIndex(index, graph->signature->inputs()->size(), "input"));
  Range values[inlay::format::maxSymbols];
  for (size_t i = 0; i < graph->bounds.size(); ++i) {
    INLAY_TRY(require(symbols, "symbols"));
    INLAY_TRY(graph->checkSymbol(i, symbols[i]));
    values[i] = {symbols[i], symbols[i]};
  }
  *shape = evaluateShape(*graph->signature->inputs()->Get(index), {values, graph->bounds.size()});
  return INLAY_SUCCESS;
}

InlayStatus inlayGraphGetStep(InlayGraph handle, size_t index, InlayStepInfo *info) {
  Ref<Graph> graph;
  const fb::Step *step = nullptr;
  INLAY_TRY(findStep(handle, index, graph, step));
  return writeInfo({0, step->operators()->c_str(), step->kernel()->c_str(), step->nodes()->size()},
                   info);
}

InlayStatus inlayGraphGetStepNode(InlayGraph handle, size_t stepIndex, size_t index,
                                  const char **name) {
  Ref<Graph> graph;
  const fb::Step *step = nullptr;
  INLAY_TRY(findStep(handle, stepIndex, graph, step));
  INLAY_TRY(clearResult(name, "name"));
  INLAY_TRY(checkIndex(index, step->nodes()->size(), "node"));
  *name = step->nodes()->Get(index)->c_str();
  return INLAY_SUCCESS;
}
