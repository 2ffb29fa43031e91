// Accounts for the tensors of a checkpoint that match no weight by name. Passing over one needs
// evidence: its value is in the model already, or no weight that it could fill is left to the base.
#include "CheckpointMatch.h"
#include "Names.h"

#include <numeric>

namespace inlay::sources {
namespace {

constexpr const char *ignoreRemedy = ", or pass --ignore for it if the model does not use it";

/// What stays the same when a tensor is transposed, or gains axes of size one.
Shape getProfile(Shape shape) {
  std::erase(shape, 1);
  if (shape.size() == 2)
    std::ranges::sort(shape);
  return shape;
}

uint64_t countElements(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), uint64_t{1}, std::multiplies());
}

/// How many tensors like `part` give one like `whole` when they are stacked or joined; else 0.
uint64_t countParts(const Shape &whole, const Shape &part) {
  uint64_t total = countElements(whole), each = countElements(part);
  bool sharesAxis =
      whole.size() == 1 ? part.size() == 1 : std::ranges::find_first_of(whole, part) != whole.end();
  return sharesAxis && each > 1 && total > each && total % each == 0 && whole.size() >= part.size()
             ? total / each
             : 0;
}

bool isStatistic(const std::string &name) { return name.ends_with("running_var"); }

class Accountant {
public:
  Accountant(Matcher &matcher, CheckpointMatch &match) : matcher(matcher), match(match) {
    std::set<std::string> matchedModules;
    for (const Target &target : match.targets)
      if (!target.isOpen())
        matchedModules.insert(target.site.modulePath);
    size_t matched = 0;
    for (const Target &target : match.targets) {
      matched += !target.isOpen();
      // A layer that the checkpoint has under its own name would have its bias there too.
      bool hasNoBias = target.isRestoredBias() && !target.site.isFolded &&
                       matchedModules.contains(target.site.modulePath);
      const format::Derivation &derivation = target.weight->derivation;
      bool isConstant = derivation.isComplete && derivation.parameters.empty();
      if (target.isOpen() && !hasNoBias && !isConstant)
        open.insert(&target);
    }
    isWholeModel = 2 * matched > match.targets.size();
    usesStatistics = std::ranges::any_of(match.used, isStatistic);
    for (const std::string &name : match.used) {
      const Array &array = match.checkpoint.at(name);
      usedOfShape.emplace(array.shape, name);
      if (array.shape.size() > 2)
        parentsOfFilters.insert(getModule(getModule(withoutWrappers(name))));
    }
  }

  void run() {
    std::vector<std::string> leftovers;
    for (const auto &entry : match.checkpoint)
      if (!match.used.contains(entry.first))
        leftovers.push_back(entry.first);
    // If no tensor matches at all, a later error says that more clearly.
    if (match.used.empty()) {
      matcher.update.ignored = leftovers;
      return;
    }
    indexOpenTargets();
    std::set<std::string> unchanged;
    std::erase_if(leftovers, [&](const std::string &name) {
      const Array &array = match.checkpoint.at(name);
      // Zeros or ones may equal any weight, so they show nothing until all others are placed.
      bool isTelling = array.type != ElementType::Invalid && !isUniform(array);
      if (closeEqualTargets(withoutWrappers(name), array))
        unchanged.insert(name);
      if (!isTelling || (!unchanged.contains(name) && !findTwin(name, array)))
        return false;
      matcher.update.redundant.push_back(name);
      return true;
    });
    indexOpenTargets();
    for (const std::string &name : leftovers)
      ++leftoversOfProfile[getProfile(match.checkpoint.at(name).shape)];
    for (const std::string &name : leftovers) {
      const Array &array = match.checkpoint.at(name);
      if (!unchanged.contains(name))
        requireNotFolded(name, array);
      requireNothingToFill(name, array);
      (unchanged.contains(name) ? matcher.update.redundant : matcher.update.ignored)
          .push_back(name);
    }
  }

private:
  /// Builds indices, so that no check scans all targets for each tensor.
  void indexOpenTargets() {
    openOfProfile.clear();
    openOfDigest.clear();
    nameless.clear();
    openOfLeaf.clear();
    for (const Target *target : open) {
      const format::OriginWeight &weight = *target->weight;
      if (!weight.sites.empty())
        openOfProfile[getProfile(weight.dims)].push_back(target);
      if (const auto &layer = target->site.linear; layer && !isFloat(weight.type))
        openOfProfile[getProfile({layer->inFeatures, layer->outFeatures})].push_back(target);
      for (const format::Hash &digest : {weight.stored, weight.asF16, weight.asBF16})
        openOfDigest.emplace(digest, target);
      if (!weight.sites.empty() && !target->isRestoredBias() && getModule(weight.name).empty())
        nameless.push_back(target);
      for (const std::string &parameter : weight.derivation.parameters)
        openOfLeaf.emplace(parameter.substr(parameter.rfind('.') + 1),
                           std::pair(withoutWrappers(parameter), target));
    }
  }

  /// If the tensor holds the value of an open weight, that weight is accounted for: at one site if
  /// the value is so plain that several parameters could have it, and otherwise at all of them.
  /// A tensor in a layer of the graph can only be one of that layer's weights.
  bool closeEqualTargets(const std::string &path, const Array &array) {
    auto isElsewhere = [&](const Target *target) {
      return isInLayer(path) && std::ranges::count(target->scopes, withDot(getModule(path))) == 0;
    };
    if (array.type == ElementType::Invalid || !openOfProfile.contains(getProfile(array.shape)))
      return false;
    std::vector<Array> orientations = {array};
    if (array.shape.size() == 2)
      orientations.push_back(transpose(array));
    bool isFound = false, isPlain = isUniform(array);
    for (const Array &value : orientations)
      for (const format::Hash &digest : listDigests(value))
        for (auto [at, end] = openOfDigest.equal_range(digest); at != end;) {
          const Target *target = at->second;
          if (isFloat(value.type) != isFloat(target->weight->type) || isElsewhere(target) ||
              (open.contains(target) && !isRoundingOf(value, *target->weight))) {
            ++at;
            continue;
          }
          at = openOfDigest.erase(at);
          isFound |= open.erase(target) != 0;
          if (isFound && isPlain)
            return true;
        }
    return isFound;
  }

  bool findTwin(const std::string &name, const Array &array) {
    for (auto [at, end] = usedOfShape.equal_range(array.shape); at != end; ++at)
      if (match.checkpoint.at(at->second).bytes == array.bytes)
        return match.twins.emplace(name, at->second).second;
    return false;
  }

  /// Statistics that no weight takes belong to a part that the export dropped, or were folded.
  bool isFoldedBatchNorm(const std::string &name) const {
    return isStatistic(name) &&
           (!usesStatistics || parentsOfFilters.contains(getModule(getModule(name))));
  }

  /// Folding leaves no trace of a learned scalar, so one in any module of the graph may count.
  bool isScalarOfGraph(const std::string &module, const Array &array) const {
    auto first = match.layers.lower_bound(withDot(module));
    return getProfile(array.shape).empty() && first != match.layers.end() &&
           first->starts_with(withDot(module));
  }

  bool isInLayer(const std::string &path) const {
    // Weight norm keeps a layer's factors in a module inside it.
    std::string module = getModule(path);
    module = module.substr(0, module.find(".parametrizations."));
    return match.layers.contains(module) && (!module.empty() || path == "weight" || path == "bias");
  }

  /// A weight that the base knows to have been made of a parameter of this name.
  const Target *findDerivedTarget(const std::string &path) const {
    for (auto [at, end] = openOfLeaf.equal_range(path.substr(path.rfind('.') + 1)); at != end; ++at)
      if (const auto &[parameter, target] = at->second;
          ("." + parameter).ends_with("." + path) || path.ends_with("." + parameter))
        return target;
    return nullptr;
  }

  /// A weight that lost its name in the export, and that constant folding may have made of the
  /// tensor, as when the rows of a position table are picked ahead of time.
  const Target *findNamelessTarget(const std::string &path, const Array &array) const {
    auto isInside = [&](const std::string &scope) { return path.starts_with(scope); };
    for (const Target *target : nameless) {
      const Shape &dims = target->weight->dims;
      bool hasRows = array.shape.size() > 1 && !dims.empty() && array.shape.back() == dims.back();
      // If the exporter's record is complete, the weight's position in the graph adds no evidence.
      bool isNear =
          !target->weight->derivation.isComplete && std::ranges::any_of(target->scopes, isInside);
      bool isComputed = target->site.isFolded || target->weight->derivation.isComputed;
      if (isComputed ? hasRows || isNear
                     : hasRows && target->site.modulePath.empty() && isWholeModel)
        return target;
    }
    return nullptr;
  }

  /// Refuses a tensor that the exporter merged into others, or built into the graph.
  void requireNotFolded(const std::string &name, const Array &array) const {
    // Counters and tables of positions are not trained.
    if (!isFloat(array.type) && array.type != ElementType::Invalid)
      return;
    std::string path = withoutWrappers(name);
    const std::string remedy = std::string("; give a retrained export") + ignoreRemedy;
    if (const Target *target = findDerivedTarget(path))
      refuse(quote(name) + " cannot be taken from a checkpoint: the exporter made " +
             target->getLabel() + " of it; give a retrained export, or pass --ignore for it if " +
             "it has not changed");
    if (isDroppedBias(path, array))
      return;
    if (isFoldedBatchNorm(path))
      refuse(quote(name) + " matches no weight: the exporter folded its batch norm into the " +
             "layer before it" + foldedRemedy);
    if (isInLayer(path) || isScalarOfGraph(getModule(path), array))
      refuse(quote(name) + " belongs to a layer of the graph, but matches none of its weights, " +
             "which the exporter may have merged, split or dropped" + remedy);
    if (const Target *target = findNamelessTarget(path, array))
      refuse(quote(name) + " matches no weight by name, but the exporter may have made " +
             quote(target->weight->name) + " of it" + remedy);
  }

  static bool isDroppedBias(const std::string &path, const Array &array) {
    return path.ends_with("bias") && isFloat(array.type) && isZero(array);
  }

  /// An open weight of the tensor's shape, or one of several that are its parts, or one that it and
  /// other leftovers are parts of: libraries join and split projections from release to release.
  const Target *findTargetToFill(const Array &array) const {
    Shape profile = getProfile(array.shape);
    for (const auto &[other, targets] : openOfProfile) {
      uint64_t weightsInTensor = countParts(profile, other);
      uint64_t tensorsInWeight = countParts(other, profile);
      if (other != profile && (weightsInTensor == 0 || weightsInTensor > targets.size()) &&
          (tensorsInWeight == 0 || tensorsInWeight > leftoversOfProfile.at(profile)))
        continue;
      for (const Target *target : targets)
        if (array.type == ElementType::Invalid || array.type == target->weight->type ||
            isFloat(array.type))
          return target;
    }
    return findPackedTarget(array);
  }

  /// Open bytes that may hold the elements of a matrix in 4 or 2 bits each.
  const Target *findPackedTarget(const Array &array) const {
    if (!isFloat(array.type) || getProfile(array.shape).size() < 2)
      return nullptr;
    uint64_t count = countElements(array.shape);
    for (const auto &[profile, targets] : openOfProfile)
      if (uint64_t bytes = countElements(profile); bytes * 2 == count || bytes * 4 == count)
        for (const Target *target : targets)
          if (target->weight->type == ElementType::U8)
            return target;
    return nullptr;
  }

  void requireNothingToFill(const std::string &name, const Array &array) const {
    std::string path = withoutWrappers(name);
    const Target *target = findTargetToFill(array);
    if (!target || (isDroppedBias(path, array) && isInLayer(path)))
      return;
    refuse(quote(name) + " matches no weight by name, while " + target->getLabel() +
           ", which it could fill, would keep the base's value; " +
           (target->site.isFolded || !isFloat(target->weight->type)
                ? "give a retrained export"
                : "save it under the names that the model had when it was exported (in "
                  "transformers, with save_original_format=False)") +
           ignoreRemedy);
  }

  Matcher &matcher;
  CheckpointMatch &match;
  /// The open targets: those that keep the base's value, and that no tensor has been found to
  /// equal.
  std::set<const Target *> open;
  std::map<Shape, std::vector<const Target *>> openOfProfile;
  std::multimap<format::Hash, const Target *> openOfDigest;
  /// With each parameter that a target was made of, by the last part of that parameter's name.
  std::multimap<std::string, std::pair<std::string, const Target *>> openOfLeaf;
  /// The open targets that do not have a module's name.
  std::vector<const Target *> nameless;
  std::multimap<Shape, std::string> usedOfShape;
  std::map<Shape, size_t> leftoversOfProfile;
  /// The modules above those of the filters that matched.
  std::set<std::string> parentsOfFilters;
  bool isWholeModel = false, usesStatistics = false;
};

} // namespace

void accountForLeftovers(Matcher &matcher, CheckpointMatch &match) {
  Accountant(matcher, match).run();
}

} // namespace inlay::sources
