// Verifies a TFLite file, and lists its subgraphs, tensors and operators.
#include "inlay/Model/Tflite/File.h"

#include "../Extent.h"
#include "Liveness.h"
#include "Require.h"
#include "inlay/Model/Digest.h"
#include "inlay/Model/Tflite/Operators.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace inlay::tflite {
namespace {

template <typename T>
size_t count(const flatbuffers::Vector<T> *list) {
  return list ? list->size() : 0;
}

class Parser {
public:
  explicit Parser(support::Bytes bytes) : bytes(bytes), budget(8 * bytes.size() + (1 << 20)) {}

  Model parse() {
    // A larger file keeps its buffers behind the FlatBuffer.
    // A table's offset takes four bytes, so only lists that are shared can lead to more tables.
    flatbuffers::Verifier verifier(
        bytes.data(), std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
        /*depth=*/16, /*tables=*/std::min<size_t>(bytes.size() / 4, 4'000'000));
    require(schema::VerifyModelBuffer(verifier), "it is cut short or damaged");
    root = schema::GetModel(bytes.data());
    require(root->version() == 3, "its schema's version is not 3");
    require(count(root->subgraphs()) > 0, "it has no subgraph");
    Model model;
    model.subgraphs =
        parseEach(root->subgraphs(), "subgraph", [&](auto &table) { return parseSubgraph(table); });
    model.signatures = parseEach(root->signatures(), "signature",
                                 [&](auto &table) { return parseSignature(table, model); });
    return model;
  }

private:
  /// Tables may share their lists, so a small file could stand for a great deal.
  void spend(size_t size) {
    require(size <= budget, "it repeats its lists beyond reason");
    budget -= size;
  }

  std::string_view view(const flatbuffers::String *text) {
    spend(count(text));
    return text ? std::string_view(text->c_str(), text->size()) : std::string_view();
  }

  template <typename To, typename From>
  std::vector<To> copy(const flatbuffers::Vector<From> *list) {
    spend(count(list));
    std::vector<To> result(count(list));
    for (size_t at = 0; at < result.size(); ++at) {
      // The verifier does not see to it that elements of 8 bytes are aligned.
      From element;
      std::memcpy(&element, list->Data() + at * sizeof(From), sizeof(From));
      result[at] = element;
    }
    return result;
  }

  template <typename Table, typename Parse>
  std::vector<std::invoke_result_t<Parse, const Table &>>
  parseEach(const flatbuffers::Vector<flatbuffers::Offset<Table>> *list, const char *what,
            Parse parseOne) {
    std::vector<std::invoke_result_t<Parse, const Table &>> result;
    for (size_t at = 0; at < count(list); ++at) {
      try {
        result.push_back(parseOne(*list->Get(at)));
      } catch (const support::Failure &failure) {
        throw support::Failure(failure.getError().within(what + (" " + std::to_string(at)) + ": "));
      }
    }
    return result;
  }

  std::vector<int32_t> parseIndices(const flatbuffers::Vector<int32_t> *list, size_t tensors,
                                    bool mayOmit) {
    std::vector<int32_t> indices = copy<int32_t>(list);
    for (int32_t index : indices)
      require(index < 0 ? mayOmit && index == -1 : static_cast<size_t>(index) < tensors,
              "it names a tensor that does not exist");
    return indices;
  }

  std::string_view parseBuffer(uint32_t index) const {
    if (index == 0)
      return {};
    require(index < count(root->buffers()), "its buffer does not exist");
    const schema::Buffer &buffer = *root->buffers()->Get(index);
    if (buffer.offset() > 1) {
      require(buffer.offset() <= bytes.size() && buffer.size() <= bytes.size() - buffer.offset(),
              "its buffer lies past the file's end");
      return {reinterpret_cast<const char *>(bytes.data()) + buffer.offset(), buffer.size()};
    }
    if (!buffer.data())
      return {};
    return {reinterpret_cast<const char *>(buffer.data()->data()), buffer.data()->size()};
  }

  void parseQuantization(const schema::Quantization &table, size_t tensors, Tensor &tensor) {
    Quantization &result = tensor.quantization;
    if (const schema::BlockQuantization *blocks = table.details_as_BlockQuantization()) {
      result.blockSize = blocks->block_size();
      result.blockScales = blocks->scales();
      result.blockZeros = std::max(blocks->zeros(), -1);
      require(result.blockScales >= 0 &&
                  static_cast<size_t>(std::max(result.blockScales, result.blockZeros)) < tensors,
              "its blocks' scales or zero points do not exist");
      if (count(blocks->block_shape()) > 0 || result.blockSize <= 0 || tensor.shape.empty() ||
          tensor.shape.back() % result.blockSize != 0)
        tensor.unsupported = "its blocks of quantization do not divide its last axis alone";
      return;
    }
    if (table.details_type() != schema::QuantizationDetails::NONE)
      tensor.unsupported = "its kind of quantization is not supported";
    result.scales = copy<float>(table.scales());
    if (result.scales.empty())
      return;
    result.zeros = copy<int64_t>(table.zeros());
    // Converters leave out zero points that repeat.
    if (result.zeros.size() <= 1)
      result.zeros.resize(result.scales.size(), result.zeros.empty() ? 0 : result.zeros.front());
    require(result.zeros.size() == result.scales.size(),
            "its scales and zero points differ in number");
    if (result.scales.size() == 1)
      return;
    // Old converters give a bias the axis of its filter.
    result.axis = tensor.shape.size() == 1 ? 0 : table.axis();
    require(result.axis >= 0 && result.axis < std::ssize(tensor.shape) &&
                tensor.shape[result.axis] == std::ssize(result.scales),
            "its scales do not match its quantized dimension");
  }

  Tensor parseTensor(const schema::Tensor &table, size_t tensors) {
    Tensor tensor;
    tensor.name = view(table.name());
    tensor.type = table.type();
    tensor.shape = copy<int64_t>(table.shape());
    std::vector<int64_t> signature = copy<int64_t>(table.shape_signature());
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      int64_t &size = tensor.shape[axis];
      require(size >= -1, "it has a negative size");
      tensor.isFree.push_back(size < 0 ||
                              (signature.size() == tensor.shape.size() && signature[axis] < 0));
      size = size < 0 ? 1 : size;
    }
    tensor.isVariable = table.is_variable();
    tensor.stored = parseBuffer(table.buffer());
    tensor.sparsity = table.sparsity();
    if (table.quantization())
      parseQuantization(*table.quantization(), tensors, tensor);
    if (table.external_buffer() != 0)
      tensor.unsupported = "its elements lie in another file, which is not supported";
    return tensor;
  }

  void checkSubgraphs(std::initializer_list<int64_t> indices) const {
    for (int64_t index : indices)
      require(index >= 0 && index < root->subgraphs()->size(),
              "it names a subgraph that does not exist");
  }

  /// The manifest and the importer copy them for each operator.
  void spendOnOptions(const schema::Operator &table) {
    spend(count(table.custom_options()));
    if (const auto *options = table.options_as_FullyConnectedOptions())
      spend(count(options->quantization_recipe()));
    if (const auto *options = table.options_as_BucketizeOptions())
      spend(count(options->boundaries()));
    if (const auto *options = table.options_as_ReshapeOptions())
      spend(count(options->shape()));
    if (const auto *options = table.options_as_SqueezeOptions())
      spend(count(options->axes()));
    if (const auto *options = table.options_as_VarHandleOptions())
      spend(count(options->container()) + count(options->name()));
    if (const auto *options = table.newer_options_as_CompositeOptions())
      spend(count(options->name()));
  }

  Operator parseOperator(const schema::Operator &table, size_t tensors) {
    require(table.code_index() < count(root->codes()), "its operator code does not exist");
    const schema::OperatorCode &code = *root->codes()->Get(table.code_index());
    Operator result;
    // Old files have the short code alone, and in new ones it stops at 127.
    result.code = std::max(code.code(), static_cast<Builtin>(code.short_code()));
    result.name =
        result.code == Builtin::CUSTOM ? view(code.custom_name()) : EnumNameBuiltin(result.code);
    if (result.name.empty())
      result.name = "operator code " + std::to_string(static_cast<int32_t>(result.code));
    result.inputs = parseIndices(table.inputs(), tensors, /*mayOmit=*/true);
    result.outputs = parseIndices(table.outputs(), tensors, /*mayOmit=*/false);
    result.intermediates = parseIndices(table.intermediates(), tensors, /*mayOmit=*/true);
    result.table = &table;
    spendOnOptions(table);
    if (const auto *options = table.options_as_IfOptions())
      checkSubgraphs({options->then_subgraph(), options->else_subgraph()});
    if (const auto *options = table.options_as_WhileOptions())
      checkSubgraphs({options->condition_subgraph(), options->body_subgraph()});
    if (const auto *options = table.options_as_CallOnceOptions())
      checkSubgraphs({options->subgraph()});
    if (const auto *options = table.newer_options_as_CompositeOptions())
      checkSubgraphs({options->subgraph()});
    return result;
  }

  /// A writer that has no zero points may leave their index at its default, which is 0. Tensor 0 is
  /// meant only if it is a constant that has an integer for each scale.
  bool hasBlockZeros(const Tensor &tensor, const std::vector<Tensor> &all) {
    const Quantization &given = tensor.quantization;
    if (given.blockZeros < 0)
      return false;
    const Tensor &zeros = all[given.blockZeros], &scales = all[given.blockScales];
    spend(zeros.shape.size() + scales.shape.size());
    auto countElements = [](const Tensor &list) {
      return std::accumulate(list.shape.begin(), list.shape.end(), uint64_t{1}, std::multiplies());
    };
    if (given.blockZeros == 0 &&
        (!zeros.isConstant() || onnx::isFloatType(getDataType(zeros.type)) ||
         zeros.quantization.blockSize != 0 || countElements(zeros) != countElements(scales)))
      return false;
    spend(zeros.stored.size());
    return zeros.stored.empty() || zeros.stored.find_first_not_of('\0') != std::string_view::npos;
  }

  std::vector<Tensor> parseTensors(const schema::Subgraph &table) {
    std::vector<Tensor> all = parseEach(table.tensors(), "tensor", [&](auto &tensor) {
      return parseTensor(tensor, count(table.tensors()));
    });
    for (Tensor &tensor : all)
      if (!hasBlockZeros(tensor, all))
        tensor.quantization.blockZeros = -1;
    return all;
  }

  Subgraph parseSubgraph(const schema::Subgraph &table) {
    size_t tensors = count(table.tensors());
    return {view(table.name()), parseTensors(table),
            parseIndices(table.inputs(), tensors, /*mayOmit=*/false),
            parseIndices(table.outputs(), tensors, /*mayOmit=*/false),
            parseEach(table.operators(), "operator",
                      [&](auto &node) { return parseOperator(node, tensors); })};
  }

  Signature parseSignature(const schema::Signature &table, const Model &model) {
    checkSubgraphs({table.subgraph()});
    auto parseAlias = [&](const schema::Alias &alias) {
      require(alias.tensor() < model.subgraphs[table.subgraph()].tensors.size(),
              "it names a tensor that does not exist");
      return Alias{view(alias.name()), static_cast<int32_t>(alias.tensor())};
    };
    return {view(table.key()), table.subgraph(), parseEach(table.inputs(), "input", parseAlias),
            parseEach(table.outputs(), "output", parseAlias)};
  }

  support::Bytes bytes;
  size_t budget;
  const schema::Model *root = nullptr;
};

bool isSameConstant(const Tensor &a, const Tensor &b) {
  return !a.stored.empty() && a.stored.begin() == b.stored.begin() && a.type == b.type &&
         a.shape == b.shape && a.quantization == b.quantization && !a.sparsity && !b.sparsity;
}

void assignUniqueNames(Model &model) {
  std::unordered_map<std::string, const Tensor *> owners = {{"", nullptr}};
  for (size_t subgraph = 0; subgraph < model.subgraphs.size(); ++subgraph) {
    size_t index = 0;
    for (Tensor &tensor : model.subgraphs[subgraph].tensors) {
      std::string suffix = "#" + std::to_string(subgraph) + "." + std::to_string(index++);
      for (tensor.uniqueName = tensor.name;; tensor.uniqueName += suffix) {
        auto [owner, isNew] = owners.try_emplace(tensor.uniqueName, &tensor);
        if (isNew || (owner->second && isSameConstant(*owner->second, tensor)))
          break;
      }
    }
  }
}

} // namespace

support::Result<ModelFile> ModelFile::open(const std::string &path) {
  support::Result<support::MappedFile> mapped = support::MappedFile::open(path);
  if (!mapped)
    return mapped.error();
  if (support::identify(mapped->bytes()) != support::FileKind::TfLite)
    return support::wrongKindOfFile(path, mapped->bytes(), "a TFLite model");
  ModelFile result;
  result.path = path;
  result.file = *mapped;
  result.allowance.addFile(mapped->bytes().size());
  auto model = support::catchFailure([&] { return Parser(result.file.bytes()).parse(); });
  if (!model)
    return model.error().within("'" + path + "' is not a valid TFLite model: ");
  result.model = std::move(*model);
  if (std::optional<std::string> problem = reader::findExtentProblem(result.model))
    return support::Error{"'" + path + "' is too large: " + *problem, support::ErrorKind::TooLarge};
  assignUniqueNames(result.model);
  markUnusedOperators(result.model);
  return result;
}

std::map<int32_t, std::string_view> nameInputsAndOutputs(const Subgraph &subgraph) {
  std::map<int32_t, std::string_view> names;
  std::map<std::string_view, int> counts;
  for (const std::vector<int32_t> *list : {&subgraph.inputs, &subgraph.outputs})
    for (int32_t index : *list)
      if (std::string_view name = subgraph.tensors[index].name; names.emplace(index, name).second)
        ++counts[name];
  for (auto &[index, name] : names)
    if (name.empty() || counts[name] != 1)
      name = subgraph.tensors[index].uniqueName;
  return names;
}

} // namespace inlay::tflite
