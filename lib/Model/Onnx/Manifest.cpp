// Numbers a model's operations from its outputs backwards, and hashes them in that order.
#include "inlay/Model/Manifest.h"

#include "ExportRecord.h"
#include "QuantizedUses.h"
#include "RestoreBiases.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace inlay::onnx {
namespace {

using reader::LinearLayer;

/// Whether the operand is a vector that is added to a product which has no bias of its own.
bool isAddedBias(const Use &use, const Dataflow &flow) {
  const std::vector<Operand> &operands = use.operation->operands;
  if (operands.size() != 2 || use.operand.tensor->dims.size() != 1)
    return false;
  size_t other = operands[1 - use.input].operation;
  return other != Operand::none && flow.operations[other].has(Role::Matrix) &&
         !flow.operations[other].has(Role::Bias);
}

bool isWeight(const Use &use, const Dataflow &flow) {
  const Tensor &tensor = *use.operand.tensor;
  if (!use.operand.isInitializer || std::ranges::count(tensor.dims, 0) != 0 ||
      (getElementBytes(tensor.type) == 0 && getPackedBits(tensor.type) == 0))
    return false;
  if (use.isQuantized)
    return true;
  switch (isFloatType(tensor.type) ? use.getRole() : Role::Activation) {
  case Role::Structure:
    return false;
  case Role::Weight:
  case Role::Bias:
    return true;
  case Role::Addend:
    return isWeightByDefault(tensor) || isAddedBias(use, flow);
  default:
    return isWeightByDefault(tensor);
  }
}

std::optional<LinearLayer> getLinearLayer(const Use &use) {
  const std::vector<int64_t> &dims = use.operand.tensor->dims;
  bool isQuantized = use.input == 1 && use.operation && use.operation->has(Trait::QuantizedLinear);
  if (isQuantized && use.operation->isContrib("MatMulNBits"))
    return LinearLayer{use.operation->getInt("K"), use.operation->getInt("N"), true};
  bool isReal = use.getRole() == Role::Matrix && isFloatType(use.operand.tensor->type);
  if ((!isReal && !isQuantized) || dims.size() != 2)
    return std::nullopt;
  std::string_view name = use.operation->findOperand(use.input)->transposeAttribute;
  bool isTransposed = !name.empty() && use.operation->getInt(name) != 0;
  bool isOutByIn = isTransposed != use.operand.isTransposed;
  return LinearLayer{dims[isOutByIn ? 1 : 0], dims[isOutByIn ? 0 : 1], isOutByIn};
}

/// Zero points have 32 bits at most.
int64_t getInteger(DataType type, std::string_view bytes, size_t index) {
  size_t width = getElementBytes(type), unused = 64 - 8 * width;
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes[index * width], width);
  bool isUnsigned = type == DataType::UInt8 || type == DataType::UInt16;
  return isUnsigned ? static_cast<int64_t>(bits) : static_cast<int64_t>(bits << unused) >> unused;
}

class ManifestBuilder {
public:
  ManifestBuilder(ModelFile &file, const Dataflow &flow)
      : file(file), flow(flow), quantized(flow), record(file.getModel().graph),
        numbers(flow.operations.size(), Operand::none) {}

  support::Result<Manifest> run() {
    write(flow.signature);
    for (const Operand &output : flow.outputs) {
      visit(output.operation);
      addOperand({nullptr, 0, output});
    }
    for (const auto &[name, tensor] : quantized.findSignature(file.getModel().graph))
      addQuantization(name, tensor);
    if (failure)
      return *failure;
    manifest.structure = hashBytes(text);
    manifest.structureWithBiases = hashBytes(textWithBiases);
    nameSites(manifest, uses, flow);
    record.correct(manifest, uses, flow);
    for (auto [bias, layer] : restored)
      addRestoredSite(*bias, layer);
    return std::move(manifest);
  }

  /// One for each site that is not a restored bias.
  std::vector<Use> uses;
  SiteNumbers siteNumbers;

private:
  void write(const auto &value) {
    append(text, value);
    append(textWithBiases, value);
  }

  /// Depth first, without recursion: a chain of nodes may be longer than the stack allows.
  void visit(size_t root) {
    std::vector<std::pair<size_t, size_t>> stack;
    auto push = [&](size_t operation) {
      if (operation != Operand::none && numbers[operation] == Operand::none)
        stack.emplace_back(operation, 0);
    };
    for (push(root); !stack.empty();) {
      auto [at, next] = stack.back();
      const Operation &operation = flow.operations[at];
      if (next < operation.operands.size()) {
        ++stack.back().second;
        push(operation.operands[next].operation);
        continue;
      }
      stack.pop_back();
      numbers[at] = count++;
      addOperation(operation);
    }
  }

  void addOperation(const Operation &operation) {
    size_t inputsInFile = operation.node ? operation.node->inputsInFile : 0;
    write(std::string_view(operation.description));
    append(text, inputsInFile != 0 ? inputsInFile : operation.operands.size());
    append(textWithBiases, operation.operands.size());
    for (size_t input = 0; input < operation.operands.size(); ++input) {
      const Operand &operand = operation.operands[input];
      if (inputsInFile == 0 || input != 2) {
        addOperand({&operation, input, operand});
        continue;
      }
      if (input < inputsInFile)
        appendResult(text, {});
      append(textWithBiases, "stored");
      appendWeight(textWithBiases, *operand.tensor);
      restored.emplace_back(operand.tensor, manifest.sites.size() - 1);
    }
  }

  void appendResult(std::string &to, const Operand &operand) const {
    append(to, "result");
    append(to, operand.operation == Operand::none ? Operand::none : numbers[operand.operation]);
    append(to, operand.result);
  }

  static void appendWeight(std::string &to, const Tensor &tensor) {
    append(to, "weight");
    appendType(to, tensor);
  }

  void addOperand(Use use) {
    const Operand &operand = use.operand;
    if (!operand.tensor) {
      appendResult(text, operand);
      appendResult(textWithBiases, operand);
      return;
    }
    write(operand.isTransposed ? "transposed" : "stored");
    use.isQuantized = quantized.contains(use);
    use.owner = quantized.getOwner(use);
    if (isWeight(use, flow))
      addSite(use);
    else
      addConstant(use);
  }

  Site &addSiteOf(const Tensor &tensor) {
    auto [entry, isNew] = weights.emplace(&tensor, manifest.weights.size());
    if (isNew) {
      Weight weight = {std::string(tensor.name), tensor.type, tensor.dims,
                       check(file.read(tensor)), {},          {}};
      if (getPackedBits(tensor.type) != 0) {
        weight.type = DataType::UInt8;
        weight.shape = {std::ssize(weight.data.bytes)};
      }
      manifest.weights.push_back(std::move(weight));
    }
    siteNumbers.weights.emplace(&tensor, manifest.sites.size());
    manifest.weights[entry->second].sites.push_back(manifest.sites.size());
    Site &site = manifest.sites.emplace_back();
    site.weight = entry->second;
    return site;
  }

  void addSite(const Use &use) {
    appendWeight(text, *use.operand.tensor);
    appendWeight(textWithBiases, *use.operand.tensor);
    Site &site = addSiteOf(*use.operand.tensor);
    Weight &weight = manifest.weights[site.weight];
    weight.kind = std::max(weight.kind, quantized.findKind(use).value_or(weight.kind));
    weight.isCalibration |= quantized.isCalibration(use);
    site.linear = getLinearLayer(use);
    if (site.linear)
      siteNumbers.matrices[{use.operation->path, use.input}] = manifest.sites.size() - 1;
    uses.push_back(use);
  }

  void addRestoredSite(const Tensor &bias, uint32_t layer) {
    Site &site = addSiteOf(bias);
    site.restoredFor = layer;
    site.modulePath = manifest.sites[layer].modulePath;
    site.isFolded = manifest.sites[layer].isFolded;
    site.checkpointNames = {{std::string(bias.name)}};
    if (!site.modulePath.empty())
      manifest.weights[site.weight].aliases = {site.modulePath};
  }

  void addConstant(const Use &use) {
    const Operand &operand = use.operand;
    const Tensor &tensor = *operand.tensor;
    auto [entry, isNew] = constants.emplace(&tensor, "");
    if (isNew)
      entry->second = check(describeValue(file, tensor));
    write(std::string_view(entry->second));
    if (!operand.isInitializer || getElementBytes(tensor.type) == 0)
      return;
    reader::Derivation derivation = record.deriveConstant(use);
    bool isTraced = isFloatType(tensor.type) && operand.name.starts_with("onnx::");
    if ((isParameterName(operand.name) || record.isParameter(operand.name) || isTraced ||
         !derivation.parameters.empty()) &&
        constantNames.insert(operand.name).second)
      manifest.constants.push_back({std::string(operand.name), tensor.type, tensor.dims,
                                    check(file.read(tensor)), std::move(derivation)});
  }

  std::optional<uint32_t> findWeight(const Tensor *tensor) const {
    auto found = weights.find(tensor);
    return found == weights.end() ? std::nullopt : std::optional(found->second);
  }

  /// Skips parameters of the wrong type or size, which the importer refuses.
  void addQuantization(const std::string &name, const QuantizedTensor &tensor) {
    const Tensor *scale = tensor.scale->tensor, *zero = tensor.zero ? tensor.zero->tensor : nullptr;
    if (!isFloatType(scale->type) || scale->type == DataType::Double ||
        (zero && (isFloatType(zero->type) || getElementBytes(zero->type) == 0)))
      return;
    TensorData scales = check(file.read(*scale)),
               zeros = zero ? check(file.read(*zero)) : TensorData();
    size_t count = scales.bytes.size() / getElementBytes(scale->type),
           zeroCount = zero ? zeros.bytes.size() / getElementBytes(zero->type) : 1;
    if (count == 0 || (zeroCount != 1 && zeroCount != count))
      return;
    reader::Quantization &result = manifest.quantizations[name];
    result = {std::vector<float>(count), std::vector<int64_t>(count), count > 1 ? 1 : 0,
              findWeight(scale), findWeight(zero)};
    convertFloats(scale->type, scales.bytes, DataType::Float,
                  reinterpret_cast<char *>(result.scales.data()));
    for (size_t i = 0; zero && i < count; ++i)
      result.zeroPoints[i] = getInteger(zero->type, zeros.bytes, i % zeroCount);
    for (const Attribute &attribute : tensor.operation->node->attributes)
      if (count > 1 && attribute.name == "axis" && !attribute.ints.empty())
        result.axis = attribute.ints[0];
  }

  template <typename T>
  T check(support::Result<T> result) {
    if (result)
      return std::move(*result);
    if (!failure)
      failure = result.error();
    return {};
  }

  ModelFile &file;
  const Dataflow &flow;
  QuantizedUses quantized;
  ExportRecord record;
  std::vector<size_t> numbers;
  size_t count = 0;
  /// What the two hashes of the structure cover.
  std::string text, textWithBiases;
  std::map<const Tensor *, uint32_t> weights;
  std::map<const Tensor *, std::string> constants;
  std::set<std::string_view> constantNames;
  /// Each with the site of its layer's matrix or filter.
  std::vector<std::pair<const Tensor *, uint32_t>> restored;
  Manifest manifest;
  std::optional<support::Error> failure;
};

} // namespace

support::Result<Manifest> getManifest(ModelFile &file, SiteNumbers *numbers) {
  support::Result<Dataflow> flow = getDataflow(file);
  if (!flow)
    return flow.error();
  ManifestBuilder builder(file, *flow);
  support::Result<Manifest> manifest = builder.run();
  if (manifest && numbers)
    *numbers = std::move(builder.siteNumbers);
  return manifest;
}

void restoreBiases(ModelFile &file) {
  support::Result<Dataflow> flow = getDataflow(file);
  if (!flow || std::ranges::none_of(flow->operations, lacksBias))
    return;
  ManifestBuilder builder(file, *flow);
  if (support::Result<Manifest> manifest = builder.run())
    addZeroBiases(file, *manifest, builder.uses);
}

} // namespace inlay::onnx
