// Searches for sizes that meet a graph's guards, by halving their ranges.
#include "Sizes.h"

#include "inlay/Format/Reader.h"

#include <bitset>

namespace inlay::tool {

using namespace format;
using Symbols = std::bitset<maxSymbols>;

Sizes::Sizes(const std::string &binary, InlayGraph loaded)
    : file(valueOf(support::MappedFile::open(binary))) {
  auto info = query<InlayGraphInfo>(inlayGraphGetInfo, loaded);
  Reader reader;
  Problem problem;
  for (Bytes rest = file.bytes(); !rest.empty() && reader.open(rest, problem);
       rest = reader.getRest())
    for (const fb::Graph *each : *reader.getMetadata().graphs())
      if (each->name()->c_str() == std::string_view(info.name))
        graph = each;
  if (!graph || graph->symbols()->size() != info.symbolCount ||
      graph->states()->size() != info.stateCount)
    refuse("'" + binary + "' was replaced while it was being loaded; run it again");
}

static std::vector<Range> toRanges(const std::vector<int64_t> &values) {
  std::vector<Range> ranges;
  ranges.reserve(values.size());
  for (int64_t value : values)
    ranges.push_back({value, value});
  return ranges;
}

tensorio::Shape Sizes::getStateShape(size_t index, const std::vector<int64_t> &values) const {
  tensorio::Shape shape;
  for (const fb::Expression *dim : *graph->states()->Get(index)->tensor()->dims())
    shape.push_back(evaluate(*dim, toRanges(values)).value_or(Range{-1, -1}).upper);
  return shape;
}

/// False only if the guard fails for all values in these ranges.
static bool mayHold(const fb::Guard &guard, std::span<const Range> ranges) {
  std::optional<Range> lhs = evaluate(*guard.lhs(), ranges), rhs = evaluate(*guard.rhs(), ranges);
  if (!lhs || !rhs)
    return false;
  if (lhs->lower == lhs->upper && rhs->lower == rhs->upper)
    return holds(guard.relation(), lhs->lower, rhs->lower);
  auto meet = [](Range a, Range b) { return a.lower <= b.upper && b.lower <= a.upper; };
  switch (guard.relation()) {
  case fb::Relation::Equal:
    return meet(*lhs, *rhs);
  case fb::Relation::EqualOrOne:
    return meet(*lhs, *rhs) || meet(*lhs, {1, 1});
  case fb::Relation::Broadcast:
    return meet(*lhs, *rhs) || meet(*lhs, {1, 1}) || meet(*rhs, {1, 1});
  case fb::Relation::AtLeast:
    return lhs->upper >= rhs->lower;
  case fb::Relation::AtMost:
    return lhs->lower <= rhs->upper;
  default:
    return true;
  }
}

namespace {

/// Guards that share free symbols, and so are met together.
struct Cluster {
  Symbols symbols;
  std::vector<const fb::Guard *> guards;
  /// How many more guards may be evaluated: a few seconds' worth.
  int64_t budget = 20'000'000;

  /// Narrows the ranges of its symbols to single values, the largest first. On failure they stay.
  bool search(std::vector<Range> &ranges) {
    auto isPossible = [&](const fb::Guard *guard) {
      return --budget >= 0 && mayHold(*guard, ranges);
    };
    if (!std::ranges::all_of(guards, isPossible))
      return false;
    size_t open = 0;
    while (open < ranges.size() && (!symbols[open] || ranges[open].lower == ranges[open].upper))
      ++open;
    if (open == ranges.size())
      return true;
    Range whole = ranges[open];
    int64_t middle = whole.lower + (whole.upper - whole.lower) / 2;
    for (Range half : {Range{middle + 1, whole.upper}, Range{whole.lower, middle}}) {
      ranges[open] = half;
      if (search(ranges))
        return true;
    }
    ranges[open] = whole;
    return false;
  }
};

} // namespace

static std::vector<Cluster> findClusters(const fb::Graph &graph, const std::vector<bool> &isFree) {
  std::vector<Cluster> clusters;
  for (uint32_t i = 0; graph.guards() && i < graph.guards()->size(); ++i) {
    const fb::Guard *guard = graph.guards()->Get(i);
    if (!guard->lhs())
      continue;
    Cluster joined = {{}, {guard}};
    for (const fb::Expression *side : {guard->lhs(), guard->rhs()})
      for (const fb::Token *token : *side->postfix())
        if (token->operation() == fb::Operation::Symbol && isFree[token->value()])
          joined.symbols.set(token->value());
    std::erase_if(clusters, [&](const Cluster &other) {
      if ((other.symbols & joined.symbols).none())
        return false;
      joined.symbols |= other.symbols;
      joined.guards.insert(joined.guards.begin(), other.guards.begin(), other.guards.end());
      return true;
    });
    clusters.push_back(std::move(joined));
  }
  return clusters;
}

void Sizes::meetGuards(std::vector<int64_t> &values, const std::vector<bool> &isFree) const {
  std::vector<Range> ranges = toRanges(values);
  for (size_t i = 0; i < ranges.size(); ++i)
    if (isFree[i])
      ranges[i].lower = graph->symbols()->Get(i)->lower();
  for (Cluster &cluster : findClusters(*graph, isFree))
    cluster.search(ranges);
  for (size_t i = 0; i < ranges.size(); ++i)
    values[i] = ranges[i].upper;
}

} // namespace inlay::tool
