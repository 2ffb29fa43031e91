// Hashes a TFLite graph's operators in the file's order, and lists its weights and quantization.
#include "inlay/Model/Manifest.h"
#include "../Extent.h"
#include "../StructureText.h"
#include "inlay/Model/Tflite/Operators.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace inlay::tflite {
namespace {

using onnx::DataType;
using reader::append;
using reader::WeightKind;

bool isBias(const OperatorSpec *spec, size_t input) {
  const OperandSpec *operand = spec ? spec->findOperand(input) : nullptr;
  return operand && operand->role == reader::Role::Bias;
}

/// Serializes the operator's options again, so that the hash ignores the file's layout.
std::string encodeOptions(const schema::Operator &table) {
  schema::OperatorT copy;
  table.UnPackTo(&copy);
  copy.code_index = 0;
  copy.inputs = copy.outputs = copy.intermediates = {};
  // A file may name a kind of options and give none, which Pack would follow a null pointer for.
  if (!table.options())
    copy.options.Reset();
  if (!table.newer_options())
    copy.newer_options.Reset();
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(schema::Operator::Pack(builder, &copy));
  return {reinterpret_cast<const char *>(builder.GetBufferPointer()), builder.GetSize()};
}

template <typename T>
TensorData pack(const std::vector<T> &values, size_t width) {
  auto bytes = std::make_shared<std::string>(values.size() * width, 0);
  for (size_t i = 0; i < values.size(); ++i)
    std::memcpy(&(*bytes)[i * width], &values[i], width);
  return {*bytes, "", 0, bytes};
}

class ManifestBuilder {
public:
  explicit ManifestBuilder(const ModelFile &file) : file(file) {}

  support::Result<reader::Manifest> run(size_t signature) {
    const std::vector<Signature> &signatures = file.getModel().signatures;
    // Two signatures may have the same structure, and differ only in their keys.
    append(text, signatures.size() > 1 ? signatures[signature].key : "");
    subgraphs = {signatures.empty() ? 0 : signatures[signature].subgraph};
    for (size_t next = 0; next < subgraphs.size(); ++next) // NOLINT(modernize-loop-convert)
      addSubgraph(file.getModel().subgraphs[subgraphs[next]]);
    if (failure)
      return *failure;
    manifest.structure = onnx::hashBytes(text);
    return std::move(manifest);
  }

private:
  void addSubgraph(const Subgraph &next) {
    subgraph = &next;
    numbers.clear();
    addTensors(next.inputs);
    for (const Operator &node : next.operators)
      addOperator(node);
    addTensors(next.outputs);
  }

  void addOperator(const Operator &node) {
    append(text, node.name);
    append(text, encodeOptions(*node.table));
    const OperatorSpec *spec = findOperator(node);
    addTensors(node.inputs, spec);
    addTensors(node.intermediates);
    addTensors(node.outputs);
    if (node.code == Builtin::QUANTIZE)
      addInt32Quantization(node);
    // The importer may pass integers on where scales are equal, so that is part of the structure.
    if (!spec || spec->trait != reader::Trait::Requantizes)
      addEqualities(node);
    for (size_t callee : reader::getCallees(*node.table))
      if (callee != subgraphs.front() && called.insert(callee).second)
        subgraphs.push_back(callee);
  }

  void addInt32Quantization(const Operator &node) {
    for (const std::vector<int32_t> *list : {&node.inputs, &node.outputs})
      for (int32_t index : *list)
        if (index >= 0 && isQuantizedInt32(subgraph->tensors[index]))
          addQuantization(subgraph->tensors[index]);
  }

  void addEqualities(const Operator &node) {
    std::map<std::pair<std::string, std::vector<int64_t>>, size_t> classes;
    for (const std::vector<int32_t> *list : {&node.inputs, &node.outputs})
      for (int32_t index : *list) {
        if (index < 0)
          continue;
        const Quantization &given = subgraph->tensors[index].quantization;
        std::string bits(pack(given.scales, sizeof(float)).bytes);
        append(text, classes.try_emplace({bits, given.zeros}, classes.size()).first->second);
      }
  }

  void addTensors(const std::vector<int32_t> &indices, const OperatorSpec *user = nullptr) {
    append(text, indices.size());
    for (size_t at = 0; at < indices.size(); ++at) {
      if (indices[at] < 0) {
        append(text, "absent");
        continue;
      }
      const Tensor &tensor = subgraph->tensors[indices[at]];
      auto [entry, isNew] = numbers.try_emplace(indices[at], numbers.size());
      append(text, entry->second);
      if (isNew || tensor.isConstant())
        addTensor(tensor, isBias(user, at));
    }
  }

  void addTensor(const Tensor &tensor, bool asBias) {
    append(text, static_cast<uint64_t>(tensor.type));
    append(text, tensor.isVariable ? "variable" : tensor.isConstant() ? "constant" : "result");
    append(text, tensor.shape.size());
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      append(text, tensor.shape[axis]);
      append(text, tensor.isFree[axis] ? 1 : 0);
    }
    DataType type = getDataType(tensor.type);
    bool isKnown = type != DataType::Undefined && tensor.unsupported.empty();
    if (tensor.isConstant() && isKnown && std::ranges::count(tensor.shape, 0) == 0 &&
        (asBias || isWeightByDefault(tensor)))
      addConstant(tensor, WeightKind::Values);
    else
      for (uint64_t half :
           onnx::hashBytes(tensor.isConstant() && isKnown ? read(tensor).bytes : tensor.stored))
        append(text, half);
    if (isKnown && (isQuantized(tensor) || (asBias && type == DataType::Int32)))
      addQuantization(tensor);
  }

  void addQuantization(const Tensor &tensor) {
    const Quantization &given = tensor.quantization;
    append(text, given.blockSize);
    append(text, given.scales.size());
    append(text, given.scales.size() > 1 ? given.axis : 0);
    if (given.blockSize != 0 && given.blockScales >= 0)
      return addConstant(subgraph->tensors[given.blockScales], WeightKind::Scale);
    if (given.scales.empty())
      return;
    bool isActivation = !tensor.isConstant();
    auto addList = [&](const char *suffix, DataType type, TensorData data, WeightKind kind) {
      return addSite({tensor.uniqueName + suffix,
                      type,
                      {std::ssize(given.scales)},
                      std::move(data),
                      {},
                      {tensor.uniqueName},
                      kind,
                      isActivation});
    };
    reader::Quantization result = {given.scales, given.zeros,
                                   given.scales.size() > 1 ? given.axis : 0};
    result.scaleWeight = addList(scaleSuffix, DataType::Float, pack(given.scales, sizeof(float)),
                                 isActivation ? WeightKind::PositiveScale : WeightKind::Scale);
    DataType type = getDataType(tensor.type);
    size_t width = onnx::getElementBytes(type);
    TensorData zeros = pack(given.zeros, width);
    // `pack` truncates a zero point that is out of range, so such a file must get another hash.
    int64_t count = int64_t{1} << (8 * width), least = type == DataType::UInt8 ? 0 : -count / 2;
    append(text, std::ranges::count_if(given.zeros, [&](int64_t zero) {
             return zero < least || zero >= least + count;
           }));
    if (hasZeroPointWeight(tensor))
      result.zeroWeight = addList(zeroPointSuffix, type, std::move(zeros), WeightKind::ZeroPoint);
    manifest.quantizations[tensor.uniqueName] = std::move(result);
  }

  TensorData read(const Tensor &tensor) {
    support::Result<TensorData> data = file.read(tensor);
    if (data)
      return std::move(*data);
    if (!failure)
      failure = data.error();
    return {};
  }

  void addConstant(const Tensor &tensor, WeightKind kind) {
    append(text, static_cast<uint64_t>(tensor.type));
    TensorData data = weights.contains({tensor.uniqueName, kind}) ? TensorData() : read(tensor);
    addSite({tensor.uniqueName, getDataType(tensor.type), tensor.shape, data, {}, {}, kind});
  }

  uint32_t addSite(reader::Weight weight) {
    append(text, "weight");
    auto [entry, isNew] = weights.try_emplace({weight.name, weight.kind}, manifest.weights.size());
    if (isNew)
      manifest.weights.push_back(std::move(weight));
    reader::Weight &known = manifest.weights[entry->second];
    known.sites.push_back(manifest.sites.size());
    reader::Site &site = manifest.sites.emplace_back();
    site.weight = entry->second;
    site.checkpointNames = {{known.name}};
    return entry->second;
  }

  const ModelFile &file;
  /// The graph's own, and then those that it calls.
  std::vector<size_t> subgraphs;
  std::set<size_t> called;
  const Subgraph *subgraph = nullptr;
  /// Of its tensors, in the order of first use.
  std::map<int32_t, size_t> numbers;
  std::map<std::pair<std::string, WeightKind>, uint32_t> weights;
  std::string text;
  reader::Manifest manifest;
  std::optional<support::Error> failure;
};

} // namespace

support::Result<reader::Manifest> getManifest(const ModelFile &file, size_t signature) {
  return ManifestBuilder(file).run(signature);
}

} // namespace inlay::tflite
