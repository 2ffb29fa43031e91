// Matches a checkpoint with the base by name, and makes sure that what is left over does not count.
#include "Matcher.h"
#include "Names.h"

#include <set>

namespace inlay::sources {
namespace {

/// A site of a weight, or a named constant.
struct Target {
  uint32_t graph = 0;
  const format::OriginWeight *weight = nullptr;
  format::Site site;
  /// What the checkpoint has for it, and under which of the site's names.
  Offer offer = {};
  std::string matchedName = {};
  /// The site's module as the checkpoint would call it, with a dot unless it is the root.
  std::vector<std::string> scopes = {};
};

constexpr const char *foldedRemedy =
    "; give a retrained export, or a checkpoint without the layers that were merged";

bool hasModulePath(const std::string &name) { return name.find('.') != std::string::npos; }

std::string withDot(const std::string &module) { return module.empty() ? "" : module + "."; }

class CheckpointMatcher {
public:
  CheckpointMatcher(Matcher &matcher, const Checkpoint &checkpoint)
      : matcher(matcher), checkpoint(checkpoint) {
    for (const auto &entry : checkpoint)
      names.push_back(entry.first);
  }

  void run() {
    for (uint32_t graph : matcher.graphs)
      addTargets(graph);
    indexTargets();
    for (const Target &target : targets)
      if (target.offer.array) {
        requireNotFolded(target);
        matcher.claim(target.offer.name, target.graph, *target.weight);
      }
    for (auto at = targets.begin(); at != targets.end();) {
      const Target &first = *at;
      std::vector<Offer> offers;
      for (; at != targets.end() && at->weight == first.weight; ++at)
        offers.push_back(at->offer);
      matcher.offer(first.graph, *first.weight, offers);
    }
    for (const auto &[name, array] : checkpoint)
      if (!used.contains(name)) {
        // That nothing matches is the better message.
        if (!used.empty())
          requireIrrelevant(name, array);
        matcher.update.ignored.push_back(name);
      }
  }

private:
  void addTargets(uint32_t graph) {
    size_t first = targets.size();
    const format::Origin &origin = matcher.base.origins[graph];
    for (const format::OriginWeight &weight : origin.weights)
      for (const format::Site &site : weight.sites)
        targets.push_back({graph, &weight, site});
    for (const format::OriginWeight &constant : origin.constants)
      targets.push_back({graph, &constant, {0, getModule(constant.name), {{constant.name}}}});

    std::span<Target> added = std::span(targets).subspan(first);
    std::vector<std::vector<std::string>> choices(added.size());
    for (size_t i = 0; i < added.size(); ++i)
      for (const format::CheckpointName &name : added[i].site.checkpointNames)
        choices[i].push_back(name.name);
    std::vector<std::optional<NameMatch>> matches = matchNames(names, choices);
    std::set<std::pair<std::string, std::string>> prefixes;
    for (size_t i = 0; i < added.size(); ++i) {
      if (!matches[i])
        continue;
      const std::string &name = names[matches[i]->source];
      const format::CheckpointName &choice = added[i].site.checkpointNames[matches[i]->choice];
      added[i].offer = {name, &checkpoint.at(name), choice.isTransposed};
      added[i].matchedName = choice.name;
      used.insert(name);
      layers.insert(getModule(name));
      size_t common = std::min(name.size(), choice.name.size());
      prefixes.emplace(choice.name.substr(0, choice.name.size() - common),
                       name.substr(0, name.size() - common));
    }
    for (Target &target : added) {
      std::string path = withDot(target.site.modulePath);
      for (const auto &[ours, theirs] : prefixes)
        if (path.starts_with(ours) && !path.empty())
          layers.insert(getModule(target.scopes.emplace_back(theirs + path.substr(ours.size()))));
    }
  }

  static bool isStatistic(const std::string &name) { return name.ends_with("running_var"); }

  /// Gathers what the checks below ask, so that none goes through all targets for each tensor.
  void indexTargets() {
    size_t matched = 0;
    for (const Target &target : targets) {
      const std::string &name = target.matchedName;
      matched += target.offer.array != nullptr;
      if (name == target.weight->name && (!hasModulePath(name) || name.ends_with(".weight_bias")))
        copiedModules.insert(target.site.modulePath);
      if (!target.offer.array && !hasModulePath(target.weight->name))
        nameless.emplace_back(target);
    }
    isWholeModel = 2 * matched > targets.size();
    usesStatistics = std::ranges::any_of(used, isStatistic);
    for (const std::string &name : used)
      if (checkpoint.at(name).shape.size() > 2)
        parentsOfFilters.insert(getModule(getModule(name)));
  }

  /// Only a copy of the export's own tensors will do, which names that no module has give away.
  void requireNotFolded(const Target &target) const {
    if (target.site.isFolded && (target.matchedName != target.weight->name ||
                                 !copiedModules.contains(target.site.modulePath)))
      refuse(quote(target.offer.name) + " cannot be taken from a checkpoint: the exporter " +
             "computed the weight " + quote(target.weight->name) +
             " from it, as when batch norm is folded into a convolution" + foldedRemedy);
  }

  /// Statistics that no weight takes belong to a part that the export dropped, or were folded.
  bool isFoldedBatchNorm(const std::string &name) const {
    return isStatistic(name) &&
           (!usesStatistics || parentsOfFilters.contains(getModule(getModule(name))));
  }

  /// A weight that lost its name in the export, and that the tensor may be the origin of: as it is,
  /// or by constant folding, as when the rows of a position table are picked ahead of time.
  const Target *findNamelessTarget(const std::string &name, const Array &array) const {
    auto isInside = [&](const std::string &scope) { return name.starts_with(scope); };
    for (const Target &target : nameless) {
      const Shape &dims = target.weight->dims;
      bool hasShape = array.shape == dims || array.shape == Shape(dims.rbegin(), dims.rend());
      bool hasRows = array.shape.size() > 1 && !dims.empty() && array.shape.back() == dims.back();
      bool hasPath = !target.site.modulePath.empty();
      if (hasShape && (!hasPath || isWholeModel))
        return &target;
      if (target.site.isFolded ? hasRows || std::ranges::any_of(target.scopes, isInside)
                               : hasRows && !hasPath && isWholeModel)
        return &target;
    }
    return nullptr;
  }

  /// Folding leaves no trace of a learned scalar, so one in any module of the graph may count.
  bool isScalarOfGraph(const std::string &module, const Array &array) const {
    auto first = layers.lower_bound(withDot(module));
    return std::ranges::all_of(array.shape, [](int64_t size) { return size == 1; }) &&
           first != layers.end() && first->starts_with(withDot(module));
  }

  void requireIrrelevant(const std::string &name, const Array &array) const {
    // Counters and tables of positions are not trained, and exporters drop a bias of zeros.
    if (isFloat(array.type) ? name.ends_with("bias") && isZero(array)
                            : array.type != ElementType::Invalid)
      return;
    if (isFoldedBatchNorm(name))
      refuse(quote(name) + " matches no weight: the exporter folded its batch norm into the " +
             "layer before it" + foldedRemedy);
    const std::string remedy =
        "; give a retrained export, or remove it if the model does not use it";
    // Weight norm keeps a layer's factors in a module inside it.
    std::string module = getModule(name);
    module = module.substr(0, module.find(".parametrizations."));
    if ((layers.contains(module) && (!module.empty() || name == "weight" || name == "bias")) ||
        isScalarOfGraph(module, array))
      refuse(quote(name) + " belongs to a layer of the graph, but matches none of its weights, " +
             "which the exporter may have merged, split or dropped" + remedy);
    if (const Target *target = findNamelessTarget(name, array))
      refuse(quote(name) + " matches no weight by name, but the exporter may have made " +
             quote(target->weight->name) + " of it" + remedy);
  }

  Matcher &matcher;
  const Checkpoint &checkpoint;
  std::vector<std::string> names;
  /// The sites of one weight are neighbours.
  std::vector<Target> targets;
  /// In the checkpoint's spelling: the names that matched, and the modules that have weights.
  std::set<std::string> used, layers;
  /// Modules with a tensor that matched under the exporter's own name, and those above a filter's.
  std::set<std::string> copiedModules, parentsOfFilters;
  /// The targets that have neither a match nor a module's name.
  std::vector<std::reference_wrapper<const Target>> nameless;
  bool isWholeModel = false, usesStatistics = false;
};

} // namespace

void matchCheckpoint(Matcher &matcher, const Checkpoint &checkpoint) {
  CheckpointMatcher(matcher, checkpoint).run();
}

} // namespace inlay::sources
