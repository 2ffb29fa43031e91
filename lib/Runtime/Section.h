// A section that was verified for one context, and is ready to be applied.
#pragma once

#include "Context.h"

namespace inlay::runtime {

struct Section : Object {
  static constexpr Kind objectKind = Kind::Section;

  /// Starts with the base's views, and with no part held.
  InlayStatus create(const Request &request);
  InlayStatus requireContext(InlayContext given) const;
  /// Refuses a graph that the section would do nothing for.
  InlayStatus requireGraph(const Graph &graph) const;
  Parts getHeld(const Graph &graph) const {
    return graph.position < held.size() ? held[graph.position] : 0;
  }
  Hash getId() const;

  InlayContext context = nullptr;
  format::SectionType type = format::SectionType::Updatable;
  bool isPortable = false;
  uint64_t version = 0;
  Hash baseId = {};
  /// For each graph of the context: the base with this section, and the parts that it holds.
  Array<View> views;
  Array<Parts> held;
};

/// Reads the section for the selected graphs.
InlayStatus openSection(const Request &request, const Source &source, Ref<Section> &section);

} // namespace inlay::runtime
