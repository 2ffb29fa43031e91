// Matches a checkpoint with the base by name.
#include "CheckpointMatch.h"
#include "Names.h"

#include <numeric>

namespace inlay::sources {
namespace {

/// Whether a name that the site answers to is that of a parameter inside the site's own module.
bool isOwnName(const Target &target, const std::string &name) {
  return target.site.modulePath.empty() || reader::isGeneratedName(name) ||
         name.starts_with(withDot(target.site.modulePath));
}

class CheckpointMatcher {
public:
  CheckpointMatcher(Matcher &matcher, const Checkpoint &checkpoint, Ties ties)
      : matcher(matcher), match{checkpoint}, ties(ties) {
    for (const auto &entry : checkpoint)
      names.push_back(entry.first);
  }

  void run() {
    for (uint32_t graph : matcher.graphs)
      matchTargets(addTargets(graph));
    requireNoneIsComputed();
    for (const Target &target : match.targets)
      if (!target.isOpen())
        matcher.claim(target.offer.name, target.graph, *target.weight);
    for (auto at = match.targets.begin(); at != match.targets.end();) {
      const Target &first = *at;
      std::vector<Offer> offers;
      for (; at != match.targets.end() && at->weight == first.weight; ++at)
        offers.push_back(at->offer);
      matcher.offer(first.graph, *first.weight, offers);
    }
    accountForLeftovers(matcher, match);
    requireDerivedWeightsFollow(matcher, match, ties);
  }

private:
  std::span<Target> addTargets(uint32_t graph) {
    size_t first = match.targets.size();
    const format::Origin &origin = matcher.base.origins[graph];
    for (const format::OriginWeight &weight : origin.weights)
      for (const format::Site &site : weight.sites) {
        Target &target = match.targets.emplace_back(Target{graph, &weight, site});
        if (ties == Ties::Separate)
          std::erase_if(target.site.checkpointNames, [&](const format::CheckpointName &entry) {
            return !isOwnName(target, entry.name);
          });
      }
    for (const format::OriginWeight &constant : origin.constants)
      match.targets.push_back({graph, &constant, {0, getModule(constant.name), {{constant.name}}}});
    return std::span(match.targets).subspan(first);
  }

  void matchTargets(std::span<Target> targets) {
    // Each target is matched whole, and then each of its parts.
    std::vector<std::vector<format::CheckpointName>> wanted;
    std::vector<std::vector<std::string>> choices;
    for (const Target &target : targets)
      for (size_t part = 0; part <= target.site.partSizes.size(); ++part) {
        wanted.push_back(target.site.checkpointNames);
        std::erase_if(wanted.back(), [&](const auto &entry) { return entry.part != part; });
        std::ranges::transform(wanted.back(), std::back_inserter(choices.emplace_back()),
                               &format::CheckpointName::name);
      }
    std::vector<std::optional<NameMatch>> matches = matchNames(names, choices);
    std::set<std::pair<std::string, std::string>> prefixes;
    auto take = [&](Target &target, size_t i) -> Offer {
      const std::optional<NameMatch> &found = matches[i];
      if (!found)
        return {};
      const std::string &name = names[found->source];
      const format::CheckpointName &choice = wanted[i][found->choice];
      target.matchedName = choice.name;
      match.used.insert(name);
      match.layers.insert(getModule(withoutWrappers(name)));
      prefixes.emplace(found->graphPrefix, found->sourcePrefix);
      return {name, &match.checkpoint.at(name), choice.isTransposed};
    };
    size_t next = 0;
    for (Target &target : targets) {
      target.offer = take(target, next++);
      std::vector<Offer> parts(target.site.partSizes.size());
      for (Offer &part : parts)
        part = take(target, next++);
      if (std::ranges::any_of(parts, &Offer::array))
        offerJoined(target, parts);
      requireGainIsNotShifted(target);
    }
    for (Target &target : targets) {
      std::string path = withDot(withoutWrappers(target.site.modulePath));
      for (const auto &[ours, theirs] : prefixes)
        if (path.starts_with(ours) && !path.empty())
          match.layers.insert(
              getModule(target.scopes.emplace_back(theirs + path.substr(ours.size()))));
    }
  }

  void offerJoined(Target &target, const std::vector<Offer> &parts) {
    if (!target.isOpen())
      refuse(quote(target.offer.name) + " and its parts are both there; remove one or the other");
    target.offer = {parts.front().name, &match.joined.emplace_back(joinParts(target, parts))};
    for (const Offer &part : std::span(parts).subspan(1))
      target.offer.name += " + " + part.name;
  }

  /// Some models multiply by one plus a norm's parameter, and an exporter may have added the two.
  /// No training moves the mean of a gain as far as that does.
  static void requireGainIsNotShifted(const Target &target) {
    if (!target.site.gainMean || target.isOpen() || !isFloat(target.offer.array->type))
      return;
    std::vector<float> values = getFloats(*target.offer.array);
    double mean =
        std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
    if (*target.site.gainMean - mean > 0.5)
      refuse(quote(target.offer.name) + " is far below the base's " + target.getLabel() +
             ", to which the exporter seems to have added 1; give a retrained export");
  }

  /// Only a checkpoint that is a copy of the export's own tensors can supply a weight that the
  /// exporter computed. Such a copy is recognized by names that no module has.
  void requireNoneIsComputed() const {
    std::set<std::string> copiedModules;
    for (const Target &target : match.targets)
      if (const std::string &name = target.matchedName;
          name == target.weight->name &&
          (getModule(name).empty() || name.ends_with(".weight_bias")))
        copiedModules.insert(target.site.modulePath);
    for (const Target &target : match.targets)
      if (!target.isOpen() && (target.site.isFolded || target.weight->derivation.isComputed) &&
          (target.matchedName != target.weight->name ||
           !copiedModules.contains(target.site.modulePath)))
        refuse(quote(target.offer.name) + " cannot be taken from a checkpoint: the exporter " +
               "computed the weight " + quote(target.weight->name) +
               " from it, as when batch norm is folded into a convolution" + foldedRemedy);
  }

  Matcher &matcher;
  CheckpointMatch match;
  Ties ties;
  std::vector<std::string> names;
};

} // namespace

std::string Target::getLabel() const {
  bool showsModule = site.modulePath.empty() || weight->name.starts_with(site.modulePath + ".");
  return quote(weight->name) + (showsModule ? "" : " of " + quote(site.modulePath));
}

std::string withDot(const std::string &module) { return module.empty() ? "" : module + "."; }

void matchCheckpoint(Matcher &matcher, const Checkpoint &checkpoint, Ties ties) {
  CheckpointMatcher(matcher, checkpoint, ties).run();
}

} // namespace inlay::sources
