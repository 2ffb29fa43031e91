// Reads the notes of PyTorch's default exporter. Its optimizer folds operations on parameters and
// merges equal tensors, so an initializer's name alone does not tell whose value it holds.
#include "ExportRecord.h"

#include <algorithm>

namespace inlay::onnx {
namespace {

constexpr size_t npos = std::string_view::npos;

std::string_view findNote(const std::vector<KeyValue> &metadata, std::string_view key) {
  auto entry = std::ranges::find(metadata, key, &KeyValue::key);
  return entry == metadata.end() ? "" : entry->value;
}

/// Removes the text up to the next `separator`, which goes too, and returns that text.
std::string_view takeUntil(std::string_view &text, char separator) {
  size_t end = text.find(separator);
  std::string_view taken = text.substr(0, end);
  text.remove_prefix(end == npos ? text.size() : end + 1);
  return taken;
}

/// The strings of a Python list.
std::vector<std::string_view> getQuoted(std::string_view text) {
  std::vector<std::string_view> items;
  for (takeUntil(text, '\''); !text.empty(); takeUntil(text, '\''))
    items.push_back(takeUntil(text, '\''));
  return items;
}

/// An intermediate value is named after its operation: "transpose" for "transpose_3".
std::string_view getOperation(std::string_view value) {
  size_t last = value.find_last_not_of("0123456789");
  return last != npos && value[last] == '_' ? value.substr(0, last) : value;
}

bool isOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

bool contains(const std::vector<std::string_view> &names, std::string_view name) {
  return std::ranges::count(names, name) != 0;
}

} // namespace

std::string_view getTracedCall(const Node &node) {
  return findNote(node.metadata, "pkg.torch.onnx.fx_node");
}

ExportRecord::ExportRecord(const Graph &graph) {
  // It has lines such as "p_fc_weight: PARAMETER target='fc.weight'".
  std::string_view signature =
      findNote(graph.metadata, "pkg.torch.export.ExportedProgram.graph_signature");
  while (!signature.empty()) {
    std::string_view line = takeUntil(signature, '\n'), argument = takeUntil(line, ':');
    std::vector<std::string_view> target = getQuoted(line);
    bool isSaved = line.starts_with(" PARAMETER ") ||
                   (line.starts_with(" BUFFER ") && !line.ends_with("persistent=False"));
    if (isSaved && !target.empty()) {
      parameters.insert(target.front());
      parameterOfArgument.emplace(argument, target.front());
    }
  }
  if (parameters.empty())
    return;
  for (const ValueNote &entry : graph.valueNotes)
    if (entry.note.key == "pkg.onnxscript.optimizer.folded_from")
      foldedFrom.emplace(entry.name, getQuoted(entry.note.value));
}

/// The parameters that the node's call was given as they are.
ExportRecord::Names ExportRecord::getArguments(const Use &use) const {
  Names given;
  std::string_view call = use.operation ? getTracedCall(*use.operation->node) : "";
  for (takeUntil(call, '%'); !call.empty(); takeUntil(call, '%'))
    if (auto found = parameterOfArgument.find(call.substr(0, call.find_first_of(",)]} %")));
        found != parameterOfArgument.end())
      given.push_back(found->second);
  return given;
}

reader::Derivation ExportRecord::derive(std::string_view name) const {
  reader::Derivation derivation;
  auto entry = foldedFrom.find(name);
  if (entry == foldedFrom.end() || isParameter(name))
    return derivation;
  for (std::string_view value : entry->second)
    if (isParameter(value))
      derivation.parameters.emplace_back(value);
  derivation.isComplete = derivation.isComputed = true;
  return derivation;
}

reader::Derivation ExportRecord::deriveConstant(const Use &use) const {
  // Integers are folded from parameters' shapes, and a literal takes the type of the parameter that
  // it is combined with. The record does not tell those from the uses of a value.
  const Tensor &tensor = *use.operand.tensor;
  if (!isFloatType(tensor.type) && tensor.type != DataType::Bool)
    return {};
  reader::Derivation derivation = derive(tensor.name);
  if (use.operation)
    std::erase_if(derivation.parameters, [&](const std::string &name) {
      return std::ranges::count(use.operation->operands, name, &Operand::name) != 0;
    });
  return derivation;
}

/// Whether a folded matrix is its one parameter's transpose, or a plain copy. Nothing if neither.
std::optional<bool> ExportRecord::findTransposition(const Weight &weight) const {
  if (weight.shape.size() != 2 || weight.derivation.parameters.size() != 1)
    return std::nullopt;
  // A value that is not named after an operation is an intermediate inside one: for a linear layer,
  // the transposed matrix.
  bool isTransposed = getOperation(weight.name) == "val";
  Names steps = foldedFrom.at(weight.name);
  if (!isTransposed)
    steps.push_back(weight.name);
  for (std::string_view step : steps) {
    std::string_view operation = getOperation(step);
    if (isOneOf(operation, {"t", "numpy_t", "m_t", "transpose", "permute"}))
      isTransposed = !isTransposed;
    else if (!isParameter(step) &&
             !isOneOf(operation, {"to", "_to_copy", "type_as", "clone", "contiguous", "detach"}))
      return std::nullopt;
  }
  return isTransposed;
}

/// Where equal parameters were merged, the call names the one that this site stands for.
void ExportRecord::correctNamed(Site &site, const Use &use, const Dataflow &flow) const {
  Names given = getArguments(use);
  if (site.isFolded || use.isQuantized || site.checkpointNames.empty() || given.empty() ||
      contains(given, use.operand.name))
    return;
  if (CheckpointName own = site.checkpointNames.front(); contains(given, own.name)) {
    site.checkpointNames = {own};
    return;
  }
  std::string_view call = getTracedCall(*use.operation->node);
  bool hasOtherPlace = std::ranges::any_of(use.operation->operands, [&](const Operand &other) {
    const Node *producer =
        other.operation == Operand::none ? nullptr : flow.operations[other.operation].node;
    return other.name == given.front() || (producer && getTracedCall(*producer) == call);
  });
  if (given.size() == 1 && !site.linear && !hasOtherPlace)
    site.checkpointNames = {{std::string(given.front())}};
}

void ExportRecord::correctFolded(Manifest &manifest, Weight &weight,
                                 const std::vector<Use> &uses) const {
  // Of equal constants that were merged, only the first keeps its record.
  auto getPath = [&](uint32_t place) { return manifest.sites[place].modulePath; };
  weight.derivation.isComplete = weight.sites.size() == 1;
  std::optional<bool> isTransposed = findTransposition(weight);
  if (!isTransposed || !std::ranges::all_of(weight.sites, [&](uint32_t at) {
        return manifest.sites[at].linear.has_value();
      }))
    return;
  weight.derivation.isComputed = false;
  const std::string &parameter = weight.derivation.parameters.front();
  bool isOneLayer = std::ranges::all_of(
      weight.sites, [&](uint32_t place) { return getPath(place) == getPath(weight.sites[0]); });
  for (uint32_t place : weight.sites) {
    Site &site = manifest.sites[place];
    Names given = getArguments(uses[place]);
    auto isGuess = [&](const CheckpointName &entry) {
      return entry.name == parameter || (entry.name != weight.name && !isParameter(entry.name));
    };
    if (contains(given, parameter) || isOneLayer) {
      std::erase_if(site.checkpointNames, isGuess);
      site.checkpointNames.push_back({parameter, *isTransposed});
    }
  }
}

void ExportRecord::correct(Manifest &manifest, const std::vector<Use> &uses,
                           const Dataflow &flow) const {
  for (Weight &weight : manifest.weights) {
    weight.derivation = derive(weight.name);
    if (weight.derivation.isComputed)
      correctFolded(manifest, weight, uses);
    else if (isParameter(weight.name))
      for (uint32_t place : weight.sites)
        correctNamed(manifest.sites[place], uses[place], flow);
  }
}

} // namespace inlay::onnx
