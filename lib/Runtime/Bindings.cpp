// Generated code trusts its tensors and symbols, so every check of them is here.
#include "Bindings.h"

#include <cinttypes>

namespace inlay::runtime {

/// One more than the index of the last symbol in the tensor's shape.
static size_t countSymbols(const fb::Tensor &tensor) {
  size_t count = 0;
  for (const fb::Expression *dim : *tensor.dims())
    for (const fb::Token *token : *dim->postfix())
      if (token->operation() == fb::Operation::Symbol)
        count = std::max(count, size_t(token->value()) + 1);
  return count;
}

InlayStatus Bindings::create(const Graph &newGraph, const int64_t *upperBounds) {
  graph = &newGraph;
  const InlayAllocator &allocator = graph->allocator;
  INLAY_TRY(bounds.reset(allocator, graph->bounds.size()));
  INLAY_TRY(symbols.reset(allocator, bounds.size()));
  INLAY_TRY(symbolValues.reset(allocator, bounds.size()));
  INLAY_TRY(inputs.reset(allocator, graph->signature->inputs()->size()));
  INLAY_TRY(inputData.reset(allocator, inputs.size()));
  INLAY_TRY(outputs.reset(allocator, graph->signature->outputs()->size()));
  INLAY_TRY(outputData.reset(allocator, outputs.size()));
  for (const fb::Tensor *input : *graph->signature->inputs())
    givenCount = std::max(givenCount, countSymbols(*input));
  for (const fb::State *state : *graph->signature->states())
    givenCount = std::max(givenCount, countSymbols(*state->tensor()));
  for (size_t i = 0; i < outputs.size(); ++i)
    outputs[i].dependsOnData = countSymbols(getOutput(i)) > givenCount;
  for (size_t i = 0; i < bounds.size(); ++i) {
    bounds[i] = graph->bounds[i];
    if (upperBounds && i < givenCount) {
      INLAY_TRY(graph->checkSymbol(i, upperBounds[i]));
      bounds[i].upper = upperBounds[i];
    }
  }
  return INLAY_SUCCESS;
}

static void appendRange(Range range) {
  appendToError("%" PRId64, range.lower);
  if (range.lower != range.upper)
    appendToError(" to %" PRId64, range.upper);
}

InlayStatus Bindings::checkShape(const char *kind, const fb::Tensor &tensor,
                                 const InlayShape &shape, std::span<const Range> ranges) const {
  const auto &dims = *tensor.dims();
  bool fits = shape.rank == dims.size();
  for (size_t i = 0; fits && i < shape.rank; ++i) {
    Range range = evaluateSize(*dims[i], ranges);
    fits = shape.dims[i] >= std::max<int64_t>(range.lower, 0) && shape.dims[i] <= range.upper;
  }
  if (fits)
    return INLAY_SUCCESS;

  InlayStatus status = invalid("the %s '%s' has shape ", kind, tensor.name()->c_str());
  appendShapeToError(shape);
  appendToError(", and the graph takes [");
  for (size_t i = 0; i < dims.size(); ++i) {
    appendToError("%s", i == 0 ? "" : ", ");
    if (std::optional<size_t> symbol = format::getSoleSymbol(*dims[i]))
      appendToError("%s=", graph->getSymbolName(*symbol));
    appendRange(evaluateSize(*dims[i], ranges));
  }
  appendToError("]");
  const char *lead = ", since";
  for (const fb::Expression *dim : dims)
    for (const fb::Token *token : *dim->postfix())
      if (token->operation() == fb::Operation::Symbol && !format::getSoleSymbol(*dim)) {
        appendToError("%s '%s' is ", std::exchange(lead, " and"),
                      graph->getSymbolName(token->value()));
        appendRange(ranges[token->value()]);
      }
  appendToError("; give that shape, or compile the model for this one");
  return status;
}

static InlayStatus checkAddress(const fb::Tensor &tensor, const Region &region) {
  size_t element = format::getElementBytes(tensor.type());
  if (!region.bytes.data() && !region.bytes.empty())
    return invalid("the data of '%s' is NULL", tensor.name()->c_str());
  if (!region.isAlignedTo(element))
    return invalid("the data of '%s' is not aligned to %zu bytes", tensor.name()->c_str(), element);
  return INLAY_SUCCESS;
}

InlayStatus Bindings::checkApart(size_t input, const Region &read, size_t output,
                                 const Region &written) const {
  return read.overlaps(written)
             ? invalid("the output '%s' overlaps the input '%s'", getOutput(output).name()->c_str(),
                       getInput(input).name()->c_str())
             : INLAY_SUCCESS;
}

InlayStatus Bindings::unsetInput(size_t index) {
  INLAY_TRY(checkIndex(index, inputs.size(), "input"));
  inputs[index].isSet = shapesAreResolved = outputsAreChecked = hasRun = false;
  inputs[index].region = {};
  failedGuard = {};
  return INLAY_SUCCESS;
}

InlayStatus Bindings::unsetOutput(size_t index) {
  INLAY_TRY(checkIndex(index, outputs.size(), "output"));
  outputs[index].isSet = outputsAreChecked = false;
  outputs[index].claim.drop();
  return INLAY_SUCCESS;
}

InlayStatus Bindings::checkGiven(const char *kind, const fb::Tensor &tensor, InlayElementType type,
                                 const InlayShape *shape, const Region &region) const {
  INLAY_TRY(require(shape, "shape"));
  const char *name = tensor.name()->c_str();
  if (type != InlayElementType(tensor.type()))
    return invalid("the %s '%s' has type %s, and the graph takes %s; convert it", kind, name,
                   inlayGetElementName(type), format::getElementName(tensor.type()));
  if (shape->rank > INLAY_MAX_RANK)
    return invalid("the %s '%s' has rank %zu, and the graph takes %u", kind, name, shape->rank,
                   tensor.dims()->size());
  INLAY_TRY(checkShape(kind, tensor, *shape, bounds));
  if (size_t bytes = region.bytes.size(); bytes != getBytes(tensor, *shape))
    return invalid("the %s '%s' has %zu bytes, and its shape needs %zu", kind, name, bytes,
                   getBytes(tensor, *shape));
  return checkAddress(tensor, region);
}

InlayStatus Bindings::setInput(size_t index, InlayElementType type, const InlayShape *shape,
                               const Region &region) {
  INLAY_TRY(checkGiven("input", getInput(index), type, shape, region));
  for (size_t i = 0; i < outputs.size(); ++i)
    INLAY_TRY(checkApart(index, region, i, outputs[i].claim.getRegion()));
  inputs[index] = {true, *shape, region};
  inputData[index] = region.bytes.data();
  return INLAY_SUCCESS;
}

InlayStatus Bindings::setOutput(size_t index, const Region &region) {
  INLAY_TRY(checkAddress(getOutput(index), region));
  for (size_t i = 0; i < inputs.size(); ++i)
    INLAY_TRY(checkApart(i, inputs[i].region, index, region));
  for (size_t i = 0; i < outputs.size(); ++i)
    if (region.overlaps(outputs[i].claim.getRegion()))
      return invalid("the outputs '%s' and '%s' overlap", getOutput(i).name()->c_str(),
                     getOutput(index).name()->c_str());
  INLAY_TRY(outputs[index].claim.take(region, Claim::Use::Written, "an output"));
  outputs[index].isSet = true;
  outputData[index] = region.bytes.data();
  return INLAY_SUCCESS;
}

InlayStatus Bindings::bindSymbol(size_t symbol) {
  const char *source = nullptr;
  int64_t value = bounds[symbol].lower;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const fb::Tensor &tensor = getInput(i);
    for (size_t axis = 0; axis < inputs[i].shape.rank; ++axis) {
      if (format::getSoleSymbol(*tensor.dims()->Get(axis)) != symbol)
        continue;
      int64_t size = inputs[i].shape.dims[axis];
      if (source && size != value)
        return invalid("the dimension '%s' is %" PRId64 " in the input '%s' and %" PRId64
                       " in '%s'; make them equal",
                       graph->getSymbolName(symbol), value, source, size, tensor.name()->c_str());
      source = tensor.name()->c_str();
      value = size;
    }
  }
  if (!held.empty() && held[symbol] >= 0) {
    if (source && value != held[symbol])
      return invalid("the dimension '%s' is %" PRId64 " in the input '%s' and %" PRId64
                     " in the state; make them equal, or reset the state",
                     graph->getSymbolName(symbol), value, source, held[symbol]);
    value = held[symbol];
    if (value > bounds[symbol].upper || value < bounds[symbol].lower)
      return invalid("the state is full: '%s' has reached %" PRId64 ", and can be at most %" PRId64
                     "; truncate or reset the state",
                     graph->getSymbolName(symbol), value, bounds[symbol].upper);
  } else if (!source && value != bounds[symbol].upper) {
    return invalid("no input's shape gives the dimension '%s'; compile the model with one value "
                   "for it",
                   graph->getSymbolName(symbol));
  }
  symbols[symbol] = {value, value};
  symbolValues[symbol] = value;
  return INLAY_SUCCESS;
}

bool Bindings::estimateSymbols() {
  shapesAreResolved = false;
  for (size_t i = 0; i < symbols.size(); ++i)
    symbols[i] = {bounds[i].lower, i < givenCount ? bounds[i].lower : bounds[i].upper};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].isSet)
      return false;
    for (size_t axis = 0; axis < inputs[i].shape.rank; ++axis)
      if (std::optional<size_t> symbol = format::getSoleSymbol(*getInput(i).dims()->Get(axis)))
        symbols[*symbol] = {inputs[i].shape.dims[axis], inputs[i].shape.dims[axis]};
  }
  for (size_t i = 0; i < held.size(); ++i)
    if (held[i] >= bounds[i].lower && held[i] <= bounds[i].upper)
      symbols[i] = {held[i], held[i]};
  return true;
}

InlayStatus Bindings::resolveShapes() {
  if (shapesAreResolved)
    return INLAY_SUCCESS;
  for (size_t i = 0; i < inputs.size(); ++i)
    if (!inputs[i].isSet)
      return invalid("the input '%s' is not set", getInput(i).name()->c_str());
  for (size_t i = 0; i < givenCount; ++i)
    INLAY_TRY(bindSymbol(i));
  for (size_t i = givenCount; i < symbols.size(); ++i)
    symbols[i] = bounds[i];
  // A dimension such as `past + seq` can only be checked now.
  for (size_t i = 0; i < inputs.size(); ++i)
    INLAY_TRY(checkShape("input", getInput(i), inputs[i].shape, symbols));
  INLAY_TRY(checkGuards());
  for (size_t i = 0; i < outputs.size(); ++i) {
    InlayShape &shape = outputs[i].shape = evaluateShape(getOutput(i), symbols);
    if (std::ranges::min(shape.dims) < 0)
      return invalid("the inputs are too small: the output '%s' would have a negative dimension",
                     getOutput(i).name()->c_str());
    outputs[i].bytes = getBytes(getOutput(i), shape);
  }
  shapesAreResolved = true;
  return INLAY_SUCCESS;
}

InlayStatus Bindings::getOutputShape(size_t index, InlayShape &shape, size_t &bytes) {
  INLAY_TRY(checkIndex(index, outputs.size(), "output"));
  // Report the last run's shapes. Resolving them again would give the next run's, if the state has
  // grown.
  if (hasRun) {
    shape = outputs[index].dependsOnData ? outputs[index].found : outputs[index].shape;
    bytes = getBytes(getOutput(index), shape);
    return INLAY_SUCCESS;
  }
  INLAY_TRY(resolveShapes());
  shape = outputs[index].shape;
  bytes = outputs[index].bytes;
  return INLAY_SUCCESS;
}

InlayStatus Bindings::checkOutput(size_t index) const {
  const Output &output = outputs[index];
  const char *name = getOutput(index).name()->c_str();
  if (!output.isSet)
    return invalid("the output '%s' is not set", name);
  if (size_t capacity = output.claim.getRegion().bytes.size(); capacity < output.bytes)
    return invalid("the output '%s' needs %zu bytes, and has room for %zu", name, output.bytes,
                   capacity);
  return INLAY_SUCCESS;
}

InlayStatus Bindings::prepare(InlayAbiEnvironment &environment) {
  hasRun = false;
  failedGuard = {};
  INLAY_TRY(resolveShapes());
  for (size_t i = 0; !outputsAreChecked && i < outputs.size(); ++i)
    INLAY_TRY(checkOutput(i));
  outputsAreChecked = true;
  environment.inputs = inputData.data();
  environment.outputs = outputData.data();
  environment.symbols = symbolValues.data();
  environment.outputSizes = symbolValues.data() + givenCount;
  return INLAY_SUCCESS;
}

void Bindings::finish() {
  for (size_t i = givenCount; i < symbols.size(); ++i)
    symbols[i] = {symbolValues[i], symbolValues[i]};
  for (size_t i = 0; i < outputs.size(); ++i)
    if (outputs[i].dependsOnData)
      outputs[i].found = evaluateShape(getOutput(i), symbols);
  hasRun = true;
}

} // namespace inlay::runtime
