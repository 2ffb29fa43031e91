// Knows what each input of a quantized operator is.
#include "QuantizedUses.h"

#include <algorithm>
#include <set>

namespace inlay::onnx {

using reader::WeightKind;

static bool isOneOf(const Operation &operation, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return operation.is(name); });
}

/// A letter for each input. `a` to `c` are quantized tensors, and `A` to `C` their scales, which
/// their zero points `0` to `2` need not follow. `Y` and `9` are the result's.
static std::string_view getLetters(const Operation &operation) {
  static const std::map<std::string_view, std::string_view> operators = {
      {"QuantizeLinear", "-Y9"},
      {"DequantizeLinear", "aA0"},
      {"QLinearConv", "aA0bB1Y9c"},
      {"QLinearMatMul", "aA0bB1Y9"},
      {"ConvInteger", "ab01"},
      {"MatMulInteger", "ab01"},
      {"QGemm", "aA0bB1cY9"},
      {"QLinearAdd", "aA0bB1Y9"},
      {"QLinearMul", "aA0bB1Y9"},
      {"QLinearWhere", "-aA0bB1Y9"},
      {"QLinearSigmoid", "aA0Y9"},
      {"QLinearLeakyRelu", "aA0Y9"},
      {"QLinearSoftmax", "aA0Y9"},
      {"QLinearAveragePool", "aA0Y9"},
      {"QLinearGlobalAveragePool", "aA0Y9"},
      {"QLinearConcat", "Y9"}};
  const Node *node = operation.node;
  if (!node || !(node->domain.empty() || node->domain == "com.microsoft"))
    return {};
  auto found = operators.find(node->operatorName);
  return found == operators.end() ? "" : found->second;
}

/// The last is the result. Of a concatenation's, only those with operands from `first` to `last`.
static std::vector<QuantizedTensor> listTensors(const Operation &operation, size_t first = 0,
                                                size_t last = SIZE_MAX) {
  std::string_view letters = getLetters(operation);
  if (letters.empty())
    return {};
  auto at = [&](size_t input) {
    return input < operation.operands.size() ? &operation.operands[input] : nullptr;
  };
  std::vector<QuantizedTensor> tensors;
  for (std::string_view group : {"aA0", "bB1", "cC2"})
    if (letters.find(group[0]) != std::string_view::npos)
      tensors.push_back({&operation, at(letters.find(group[0])), at(letters.find(group[1])),
                         at(letters.find(group[2]))});
  if (operation.node->operatorName == "QLinearConcat")
    for (size_t input = first < 2 ? 2 : first - (first - 2) % 3; input <= last && at(input);
         input += 3)
      tensors.push_back({&operation, at(input), at(input + 1), at(input + 2)});
  tensors.push_back({&operation, nullptr, at(letters.find('Y')), at(letters.find('9'))});
  return tensors;
}

QuantizedUses::QuantizedUses(const Dataflow &flow) : flow(flow) {
  for (const Operation &operation : flow.operations) {
    const std::vector<Operand> &operands = operation.operands;
    givesStored.push_back(
        operation.is("Gather") && !operands.empty()
            ? isStored(operands[0])
            : operation.node &&
                  std::ranges::all_of(operands, [&](const Operand &x) { return isStored(x); }));
    bool isView = !operands.empty() &&
                  isOneOf(operation, {"Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze"});
    sources.push_back(isView ? findSource(operands[0]) : sources.size());
  }
}

bool QuantizedUses::isStored(const Operand &operand) const {
  return operand.operation == Operand::none || givesStored[operand.operation];
}

std::optional<QuantizedTensor> QuantizedUses::findTensor(const Use &use) const {
  if (!use.operation)
    return std::nullopt;
  const Operand *operand = &use.operation->operands[use.input];
  for (const QuantizedTensor &tensor : listTensors(*use.operation, use.input, use.input))
    if (operand == tensor.data || operand == tensor.scale || operand == tensor.zero)
      return tensor;
  return std::nullopt;
}

std::optional<WeightKind> QuantizedUses::findKind(const Use &use) const {
  if (std::optional<QuantizedTensor> tensor = findTensor(use)) {
    const Operand *operand = &use.operation->operands[use.input];
    return operand == tensor->data    ? WeightKind::Values
           : operand == tensor->scale ? WeightKind::Scale
                                      : WeightKind::ZeroPoint;
  }
  // Dynamic quantization multiplies the input's scale by the weight's.
  if (use.operation && use.operation->is("Mul") && use.operation->operands.size() == 2) {
    const Operand &other = use.operation->operands[1 - use.input];
    if (other.operation != Operand::none && other.result == 1 &&
        flow.operations[other.operation].is("DynamicQuantizeLinear"))
      return WeightKind::Scale;
  }
  return std::nullopt;
}

bool QuantizedUses::isCalibration(const Use &use) const {
  std::optional<QuantizedTensor> tensor = findTensor(use);
  if (!tensor || findKind(use) == WeightKind::Values)
    return false;
  return tensor->data ? !isStored(*tensor->data)
                      : !givesStored[use.operation - flow.operations.data()];
}

std::string_view QuantizedUses::getOwner(const Use &use) const {
  std::optional<QuantizedTensor> tensor = findTensor(use);
  return tensor && tensor->data ? tensor->data->name : "";
}

size_t QuantizedUses::findSource(const Operand &operand) const {
  return operand.operation == Operand::none ? Operand::none : sources[operand.operation];
}

static const Tensor *getStored(const Operand *operand) {
  return operand ? operand->tensor : nullptr;
}

/// Whether the parameters are stored, and hold for the tensor on the other side of any views.
static bool isKnown(const QuantizedTensor &tensor, bool isDirect) {
  const Tensor *scale = getStored(tensor.scale);
  if (!scale || (tensor.zero && tensor.zero->operation != Operand::none))
    return false;
  // A list in blocks has no one axis.
  const std::vector<Attribute> &attributes = tensor.operation->node->attributes;
  auto block = std::ranges::find(attributes, "block_size", &Attribute::name);
  bool isList = isDirect && scale->dims.size() == 1 &&
                tensor.operation->node->operatorName.ends_with("uantizeLinear") &&
                (block == attributes.end() || block->ints == std::vector<int64_t>{0});
  return isList || std::ranges::all_of(scale->dims, [](int64_t size) { return size == 1; });
}

std::map<std::string, QuantizedTensor> QuantizedUses::findBorders(const Graph &graph) const {
  std::map<std::string, QuantizedTensor> borders;
  std::set<std::string> unclear;
  for (const Operation &operation : flow.operations)
    for (const QuantizedTensor &tensor : listTensors(operation)) {
      size_t source = tensor.data ? findSource(*tensor.data) : Operand::none;
      if (source == Operand::none || flow.operations[source].node)
        continue;
      const std::string &name = flow.operations[source].name;
      const QuantizedTensor &first = borders.emplace(name, tensor).first->second;
      if (!isKnown(tensor, source == tensor.data->operation) ||
          getStored(first.scale) != getStored(tensor.scale) ||
          getStored(first.zero) != getStored(tensor.zero))
        unclear.insert(name);
    }
  std::erase_if(borders, [&](const auto &entry) { return unclear.contains(entry.first); });

  for (size_t i = 0; i < flow.outputs.size(); ++i) {
    size_t source = findSource(flow.outputs[i]);
    if (source == Operand::none)
      continue;
    std::vector<QuantizedTensor> tensors = listTensors(flow.operations[source], 0, 0);
    if (!tensors.empty() && isKnown(tensors.back(), source == flow.outputs[i].operation))
      borders.emplace(graph.outputs[i].name, tensors.back());
  }
  return borders;
}

} // namespace inlay::onnx
