// A checkpoint whose names have been matched with the base, and the checks that account for the
// tensors and weights that found no partner.
#pragma once

#include "Matcher.h"

#include <deque>
#include <set>

namespace inlay::sources {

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

  /// Whether the checkpoint leaves it at the base's value.
  bool isOpen() const { return !offer.array; }
  bool isRestoredBias() const { return site.number >= format::restoredBiasSite; }
  /// For messages: the weight's name, and its module where the name does not show that.
  std::string getLabel() const;
};

struct CheckpointMatch {
  const Checkpoint &checkpoint;
  /// The sites of one weight are neighbours.
  std::vector<Target> targets = {};
  /// The checkpoint's names that matched.
  std::set<std::string> used = {};
  /// The modules that have weights in the graph, as the checkpoint spells them but for wrappers.
  std::set<std::string> layers = {};
  /// Unmatched tensors that repeat a matched one, as the other name of a tied weight does.
  std::map<std::string, std::string> twins = {};
  /// The weights that were put together from several of its tensors.
  std::deque<Array> joined = {};
};

inline constexpr const char *foldedRemedy =
    "; give a retrained export, or a checkpoint without the layers that were merged";

/// "a.b." for "a.b", and "" for the root.
std::string withDot(const std::string &module);

/// The value of a weight that joins several layers'. There is an offer for each part, and at least
/// one has an array. Refuses unless all have.
Array joinParts(const Target &target, const std::vector<Offer> &parts);

/// Sorts the tensors that matched no name into the update's redundant and ignored ones, and refuses
/// any that may belong to a weight which would keep the base's value. Fills in `twins`.
void accountForLeftovers(Matcher &matcher, CheckpointMatch &match);

/// Refuses a change to a parameter if the exporter made, or may have made, another weight of it
/// that would keep the base's value. Expects the offers to have been made.
void requireDerivedWeightsFollow(Matcher &matcher, const CheckpointMatch &match, Ties ties);

} // namespace inlay::sources
