// Writes section files, by way of an authoring context. A failure leaves no file.
#pragma once

#include "inlay/Support/Result.h"
#include "inlay/inlay.h"

#include <optional>
#include <vector>

namespace inlay::sources {

struct SectionRequest {
  std::string binary, output;
  std::optional<std::string> graph;
  bool isPortable = false, hasChangesOnly = false;
  /// The part of the source that makeSection writes; 0 for all that it changes.
  InlaySectionType type = 0;
  /// Globs for the tensors of the source that the user says have no use.
  std::vector<std::string> ignore;
  /// Where to write a rule for Make, with every file that was read.
  std::optional<std::string> depfile;
  /// What the caller has read, which that rule lists too.
  std::vector<std::string> otherInputs;
};

/// Both return a report for people.
support::Result<std::string> makeSection(const SectionRequest &request, const std::string &source,
                                         bool listAll);
/// A section of the base's own values.
support::Result<std::string> getSection(const SectionRequest &request, InlaySectionType type);

} // namespace inlay::sources
