// Matches --input to the graph's inputs and state. Raw and random ones have no shape of their own,
// so they come last, when --dim and the others have given the symbols their values.
#include "Sizes.h"
#include "inlay/Runtime/Platform/Files.h"

namespace inlay::tool {

using tensorio::ElementType;
using tensorio::Shape;
using tensorio::TensorFile;

namespace {

struct Input {
  InlayTensorInfo info;
  bool isState = false;
  std::optional<TensorFile> file = {};
  std::optional<InputData> data = {};

  ElementType getType() const { return ElementType(info.type); }
  std::string getPrefix() const {
    return (isState ? "the state '" : "the input '") + std::string(info.name) + "': ";
  }
  bool has(size_t symbol) const { return std::ranges::count(info.symbols, int32_t(symbol)) != 0; }
};

class Gatherer {
public:
  Gatherer(InlayGraph graph, const std::string &binary) : graph(graph), sizes(binary, graph) {
    auto info = query<InlayGraphInfo>(inlayGraphGetInfo, graph);
    inputCount = info.inputCount;
    for (size_t i = 0; i < info.inputCount; ++i)
      inputs.push_back({query<InlayTensorInfo>(inlayGraphGetInput, graph, i)});
    for (size_t i = 0; i < info.stateCount; ++i)
      inputs.push_back({query<InlayTensorInfo>(inlayGraphGetState, graph, i), /*isState=*/true});
    for (size_t i = 0; i < info.symbolCount; ++i) {
      symbols.push_back(query<InlaySymbolInfo>(inlayGraphGetSymbol, graph, i));
      // A symbol that no input has is the length of state, which starts at its lower bound.
      values.push_back(isOfInputs(i) ? symbols[i].upper : symbols[i].lower);
      isKnown.push_back(symbols[i].lower == symbols[i].upper);
    }
    isChosen.resize(info.symbolCount);
  }

  void choose(const std::string &name, int64_t size);
  void open(const std::string &argument);
  void openStates(const std::string &folder);
  void requireAllGiven() const;
  void readRaw();
  void fillRandom(uint64_t seed);
  GivenData finish();

private:
  template <typename Test>
  bool anyHas(size_t symbol, Test test) const {
    return std::ranges::any_of(
        inputs, [&](const Input &input) { return input.has(symbol) && test(input); });
  }
  bool isOfInputs(size_t symbol) const {
    return anyHas(symbol, [](const Input &input) { return !input.isState; });
  }
  void open(Input &input, const std::string &path);
  void learnSymbols(const Input &input);
  void solve(size_t index, size_t symbol);
  Shape getShape(size_t index) const;
  std::string list(bool missingOnly) const;

  InlayGraph graph;
  Sizes sizes;
  /// The graph's inputs, and then its state.
  std::vector<Input> inputs;
  size_t inputCount = 0;
  std::vector<InlaySymbolInfo> symbols;
  /// A symbol that is not known has its upper bound.
  std::vector<int64_t> values;
  /// One that --dim has chosen is known too.
  std::vector<bool> isKnown, isChosen;
};

} // namespace

static InputData hold(Tensor tensor) {
  return {tensor.getType(), tensor.getShape(), std::move(tensor)};
}

/// Nothing for what must be read to be used or refused: a pipe, a tensor that is empty or not
/// aligned to its element, or a file of the wrong size.
static std::optional<InputData> mapRaw(const TensorFile &file, ElementType type,
                                       const Shape &shape) {
  size_t bytes = countBytes(type, shape).value_or(0);
  uint64_t offset = file.getOffset().value_or(0);
  if (offset % format::getElementBytes(type) != 0 ||
      (!file.getOffset() && bytes != file.getRawBytes()))
    return std::nullopt;
  platform::File source;
  if (!source.open(file.getPath().c_str()))
    return std::nullopt;
  InlayMemory memory = nullptr;
  InlayStatus status =
      platform::hasOwnHandles
          ? inlayMemoryCreateFromHandle(bytes, INLAY_PROTECT_READ,
                                        reinterpret_cast<void *>(source.handle), offset, &memory)
          : inlayMemoryCreateFromFd(bytes, INLAY_PROTECT_READ, int(source.handle), offset, &memory);
  if (status != INLAY_SUCCESS)
    return std::nullopt;
  return InputData{type, shape, std::nullopt, OwnedMemory(memory)};
}

Shape Gatherer::getShape(size_t index) const {
  if (index >= inputCount)
    return sizes.getStateShape(index - inputCount, values);
  InlayShape shape;
  check(inlayGraphGetInputShape(graph, index, values.data(), &shape));
  return toVector(shape);
}

std::string Gatherer::list(bool missingOnly) const {
  std::string text;
  for (size_t i = 0; i < inputCount; ++i)
    if (!missingOnly || !inputs[i].file)
      text += (text.empty() ? "'" : ", '") + std::string(inputs[i].info.name) + "' (" +
              toString(inputs[i].getType(), getShape(i)) + ")";
  return text;
}

void Gatherer::choose(const std::string &name, int64_t size) {
  std::string prefix = "--dim '" + name + "=" + std::to_string(size) + "' ", known;
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (!anyHas(i, [](const Input &) { return true; }))
      continue;
    std::string range =
        std::to_string(symbols[i].lower) + " to " + std::to_string(symbols[i].upper);
    known += (known.empty() ? "'" : ", '") + std::string(symbols[i].name) + "' (" + range + ")";
    if (name != symbols[i].name)
      continue;
    if (size < symbols[i].lower || size > symbols[i].upper)
      refuse(prefix.append("is outside the range that the model was compiled for, ") + range);
    if (isChosen[i] && values[i] != size)
      refuse(prefix + "contradicts an earlier --dim");
    values[i] = size;
    isKnown[i] = isChosen[i] = true;
    return;
  }
  refuse(prefix + "names no dimension of the inputs that can vary; " +
         (known.empty() ? "the graph has none" : "those are " + known));
}

/// A shape that does not fit is left for the runtime to refuse.
void Gatherer::learnSymbols(const Input &input) {
  const Shape &shape = input.data->shape;
  for (size_t axis = 0; axis < std::min(shape.size(), input.info.shape.rank); ++axis) {
    int32_t symbol = input.info.symbols[axis];
    if (symbol >= 0 && isChosen[symbol] && shape[axis] != values[symbol])
      refuse(input.getPrefix() + "its dimension '" + symbols[symbol].name + "' is " +
             std::to_string(shape[axis]) + ", and --dim makes it " +
             std::to_string(values[symbol]));
    if (symbol < 0 || isKnown[symbol])
      continue;
    values[symbol] = std::clamp(shape[axis], symbols[symbol].lower, symbols[symbol].upper);
    isKnown[symbol] = true;
  }
}

void Gatherer::open(const std::string &argument) {
  // Names and paths may both contain '=', so the longest name that fits wins. Aliases come last.
  Input *match = nullptr;
  size_t pathAt = 0;
  for (auto name : {&InlayTensorInfo::name, &InlayTensorInfo::alias}) {
    for (Input &input : inputs) {
      if (!(input.info.*name))
        continue;
      std::string prefix = std::string(input.info.*name) + "=";
      if (prefix.size() > pathAt && argument.starts_with(prefix)) {
        match = &input;
        pathAt = prefix.size();
      }
    }
  }
  if (!match)
    refuse("the graph has no input '" + argument.substr(0, argument.rfind('=')) + "'; " +
           (inputCount == 0 ? "it takes none" : "it takes " + list(/*missingOnly=*/false)));
  open(*match, argument.substr(pathAt));
}

void Gatherer::open(Input &input, const std::string &path) {
  if (input.file)
    refuse(input.getPrefix() + "it is given twice");
  input.file = valueOf(TensorFile::open(path), input.getPrefix());
  if (input.file->isRaw())
    return;
  input.data = hold(valueOf(input.file->read(), input.getPrefix()));
  learnSymbols(input);
}

void Gatherer::openStates(const std::string &folder) {
  for (Input &input : inputs)
    if (input.isState && !input.file)
      open(input, getStateFile(folder, input.info.name));
}

void Gatherer::requireAllGiven() const {
  if (std::string missing = list(/*missingOnly=*/true); !missing.empty())
    refuse("no data is given for " + missing + "; add --input NAME=FILE, or --random-inputs");
  for (size_t i = 0; i < symbols.size(); ++i)
    if (isChosen[i] && values[i] != symbols[i].lower &&
        !anyHas(i, [](const Input &input) { return input.file.has_value(); }))
      refuse("--dim gives '" + std::string(symbols[i].name) +
             "' a size, and no data is given for the state that has it; add --load-state DIR, or "
             "--random-inputs");
}

/// Finds the symbol's value at which a raw input fills its file.
void Gatherer::solve(size_t index, size_t symbol) {
  const Input &input = inputs[index];
  auto getBytes = [&](int64_t value) {
    values[symbol] = value;
    return countBytes(input.getType(), getShape(index)).value_or(0);
  };
  int64_t low = symbols[symbol].lower, high = symbols[symbol].upper;
  while (low < high) {
    int64_t middle = low + (high - low) / 2;
    if (getBytes(middle) < input.file->getRawBytes())
      low = middle + 1;
    else
      high = middle;
  }
  if (getBytes(low) != input.file->getRawBytes())
    refuse(input.getPrefix() + "its " + std::to_string(input.file->getRawBytes()) +
           " raw bytes fit no value of the dimension '" + symbols[symbol].name +
           "'; give an .npy file, which states its shape");
  isKnown[symbol] = true;
}

void Gatherer::readRaw() {
  for (size_t i = 0; i < inputs.size(); ++i) {
    Input &input = inputs[i];
    if (!input.file || input.data)
      continue;
    int32_t unknown = -1;
    for (int32_t symbol : input.info.symbols) {
      if (symbol < 0 || isKnown[symbol] || symbol == unknown)
        continue;
      if (unknown >= 0)
        refuse(input.getPrefix() + "raw bytes cannot tell both '" + symbols[unknown].name +
               "' and '" + symbols[symbol].name + "'; give an .npy file, which states its shape");
      unknown = symbol;
    }
    if (unknown >= 0)
      solve(i, unknown);
    input.data = mapRaw(*input.file, input.getType(), getShape(i));
    if (!input.data)
      input.data =
          hold(valueOf(input.file->readRaw(input.getType(), getShape(i)), input.getPrefix()));
  }
}

void Gatherer::fillRandom(uint64_t seed) {
  // State starts as in a new execution, unless --dim asks for a size that only it can give.
  bool fillsState = false;
  std::vector<bool> isFree;
  for (size_t i = 0; i < symbols.size(); ++i) {
    isFree.push_back(!isKnown[i] && isOfInputs(i));
    fillsState |= isChosen[i] && !isOfInputs(i);
  }
  sizes.meetGuards(values, isFree);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Input &input = inputs[i];
    if (input.data || (input.isState && !fillsState))
      continue;
    Tensor tensor =
        valueOf(Tensor::create(input.getType(), getShape(i)), input.getPrefix() + "it ");
    tensor.fillRandom(seed * inputCount + i);
    input.data = hold(std::move(tensor));
  }
}

GivenData Gatherer::finish() {
  GivenData given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    std::optional<InputData> &data = inputs[i].data;
    if (data && i < inputCount)
      given.inputs.push_back(std::move(*data));
    else if (data)
      given.states.emplace(i - inputCount, std::move(*data));
  }
  return given;
}

GivenData gatherInputs(InlayGraph graph, const RunOptions &options) {
  Gatherer gatherer(graph, options.binary);
  for (const auto &[name, size] : options.dims)
    gatherer.choose(name, size);
  for (const std::string &argument : options.inputs)
    gatherer.open(argument);
  if (options.loadState)
    gatherer.openStates(*options.loadState);
  if (!options.randomInputs)
    gatherer.requireAllGiven();
  gatherer.readRaw();
  if (options.randomInputs)
    gatherer.fillRandom(options.seed);
  return gatherer.finish();
}

} // namespace inlay::tool
