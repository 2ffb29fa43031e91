// Finds the pairs of names of which one ends with the other, and chooses among them.
#include "Names.h"

#include "Refusal.h"

#include <algorithm>
#include <map>
#include <set>

namespace inlay::sources {
namespace {

/// What the graph's name has before the common part, and what the source's has. One is empty.
using Prefixes = std::pair<std::string_view, std::string_view>;

struct Pair {
  size_t target, choice, source;
  std::string_view graphName;
  Prefixes prefixes;
};

/// The places in a name at which one of its parts starts, but for the first.
std::vector<size_t> getLaterStarts(std::string_view name) {
  std::vector<size_t> starts;
  for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1))
    starts.push_back(dot + 1);
  return starts;
}

/// Ordered by target, then by choice.
std::vector<Pair> findPairs(const std::vector<std::string> &sourceNames,
                            const std::vector<std::vector<std::string>> &targets) {
  // To sort all endings of a long name would take the square of its length.
  size_t longest = 0;
  for (const std::vector<std::string> &names : targets)
    for (const std::string &name : names)
      longest = std::max(longest, name.size());
  std::map<std::string_view, size_t> whole;
  std::multimap<std::string_view, size_t> endings;
  for (size_t source = 0; source < sourceNames.size(); ++source) {
    std::string_view name = sourceNames[source];
    whole.emplace(name, source);
    endings.emplace(name, source);
    for (size_t start : getLaterStarts(name))
      if (name.size() - start <= longest)
        endings.emplace(name.substr(start), source);
  }
  std::vector<Pair> pairs;
  for (size_t target = 0; target < targets.size(); ++target)
    for (size_t choice = 0; choice < targets[target].size(); ++choice) {
      std::string_view name = targets[target][choice];
      for (auto [at, end] = endings.equal_range(name); at != end; ++at) {
        std::string_view longer = sourceNames[at->second];
        pairs.push_back({target,
                         choice,
                         at->second,
                         name,
                         {"", longer.substr(0, longer.size() - name.size())}});
      }
      for (size_t start : getLaterStarts(name))
        if (auto found = whole.find(name.substr(start)); found != whole.end())
          pairs.push_back({target, choice, found->second, name, {name.substr(0, start), ""}});
    }
  return pairs;
}

/// Nothing if two explain equally many names, unless one of the two is no prefix at all.
std::optional<Prefixes> findUsualPrefixes(const std::vector<Pair> &pairs) {
  std::map<Prefixes, std::set<size_t>> explained;
  for (const Pair &pair : pairs)
    explained[pair.prefixes].insert(pair.source);
  std::optional<Prefixes> best;
  size_t most = 0;
  for (const auto &[prefixes, names] : explained) {
    if (names.size() > most)
      best = prefixes;
    else if (names.size() == most && best != Prefixes())
      best.reset();
    most = std::max(most, names.size());
  }
  return best;
}

void requireUnique(const std::vector<Pair> &pairs, const std::vector<std::string> &sourceNames) {
  std::map<size_t, std::string_view> bySource;
  std::map<std::string_view, size_t> byGraphName;
  for (const Pair &pair : pairs) {
    if (auto other = bySource.emplace(pair.source, pair.graphName).first->second;
        other != pair.graphName)
      refuse("the name " + quote(sourceNames[pair.source]) + " is ambiguous: it fits both " +
             quote(other) + " and " + quote(pair.graphName) + "; give it its whole module path");
    if (size_t other = byGraphName.emplace(pair.graphName, pair.source).first->second;
        other != pair.source)
      refuse("the name " + quote(pair.graphName) + " is ambiguous: both " +
             quote(sourceNames[other]) + " and " + quote(sourceNames[pair.source]) +
             " fit it; remove one of them");
  }
}

} // namespace

std::vector<std::optional<NameMatch>>
matchNames(const std::vector<std::string> &sourceNames,
           const std::vector<std::vector<std::string>> &targets) {
  std::vector<Pair> pairs = findPairs(sourceNames, targets);
  std::vector<std::optional<NameMatch>> matches(targets.size());
  auto take = [&](const Pair &pair) {
    if (!matches[pair.target])
      matches[pair.target] = {pair.source, pair.choice};
  };

  std::optional<Prefixes> usual = findUsualPrefixes(pairs);
  std::set<size_t> explained;
  for (const Pair &pair : pairs)
    if (pair.prefixes == usual) {
      take(pair);
      explained.insert(pair.source);
    }
  std::erase_if(pairs, [&](const Pair &pair) {
    return matches[pair.target] || explained.contains(pair.source);
  });
  requireUnique(pairs, sourceNames);
  std::ranges::for_each(pairs, take);
  return matches;
}

std::string getModule(const std::string &name) {
  size_t dot = name.rfind('.');
  return name.substr(0, dot == std::string::npos ? 0 : dot);
}

} // namespace inlay::sources
