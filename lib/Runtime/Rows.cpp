// Checks that the rows' sections can share a run, and says where each row's tensors lie.
#include "Rows.h"

#include "Section.h"

#include <cinttypes>

namespace inlay::runtime {

using format::adapterPart;

static InlayStatus requireSupport(const Graph &graph) {
  const flatbuffers::String *obstacle = graph.signature->rowObstacle();
  auto isMixedIn = [&](uint32_t raw) {
    return graph.getRaw(raw).isMixed() && format::getPart(graph.getRaw(raw).role()) == adapterPart;
  };
  const char *why = nullptr;
  if (!graph.getBase().parts[adapterPart].get())
    why = "it has no slots; compile the model with --lora";
  else if (!obstacle)
    why = "an older compiler made it; compile the model again";
  else if (obstacle->size() != 0)
    why = obstacle->c_str();
  else if (std::ranges::any_of(graph.updatables, isMixedIn))
    why = "an adapter is prepared together with updatable weights; leave those frozen";
  return why ? fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
                    "the graph '%s' cannot have a section for each row, only one for each run: %s",
                    graph.getName(), why)
             : INLAY_SUCCESS;
}

static InlayStatus findView(const Graph &graph, InlaySection handle, View &view) {
  view = graph.getBase();
  if (!handle)
    return INLAY_SUCCESS;
  Ref<Section> section;
  INLAY_TRY(section.lookUp(handle));
  INLAY_TRY(section->requireGraph(graph));
  view = section->views[graph.position];
  return INLAY_SUCCESS;
}

static InlayStatus requireSameWeights(const Graph &graph, const View &first, const View &view,
                                      size_t row) {
  for (uint32_t part : {format::weightsPart, format::quantizationPart}) {
    if (!view.parts[part].get() || view.parts[part]->id == first.parts[part]->id)
      continue;
    std::optional<uint32_t> differs;
    for (uint32_t raw : graph.updatables)
      if (format::getPart(graph.getRaw(raw).role()) == part &&
          view.get(true, raw).digest != first.get(true, raw).digest)
        differs = raw;
    return invalid("the sections of rows 0 and %zu differ in '%s', which is no adapter; run them "
                   "in separate batches",
                   row, graph.getRaw(differs.value_or(0)).name()->c_str());
  }
  return INLAY_SUCCESS;
}

InlayStatus Rows::set(const Graph &graph, std::span<const InlaySection> sections) {
  Array<View> newViews;
  Array<int64_t> newOffsets;
  if (!sections.empty())
    INLAY_TRY(requireSupport(graph));
  INLAY_TRY(newViews.reset(graph.allocator, sections.size()));
  bool hasOneId = true, hasOnePart = true;
  Hash ofFirst = {}, ofAll = {};
  for (size_t row = 0; row < sections.size(); ++row) {
    View &view = newViews[row];
    INLAY_TRY(findView(graph, sections[row], view));
    INLAY_TRY(requireSameWeights(graph, newViews[0], view, row));
    Hash own = view.getId();
    ofFirst = row == 0 ? own : ofFirst;
    ofAll = combine(ofAll, own);
    hasOneId &= own == ofFirst;
    hasOnePart &= view.parts[adapterPart].get() == newViews[0].parts[adapterPart].get();
  }
  if (!hasOnePart) {
    auto locate = [&](size_t row, size_t tensor) {
      return reinterpret_cast<intptr_t>(newViews[row].parts[adapterPart]->table[tensor]);
    };
    size_t tensors = newViews[0].parts[adapterPart]->table.size(), rows = sections.size();
    INLAY_TRY(newOffsets.reset(graph.allocator, tensors * rows));
    for (size_t at = 0; at < newOffsets.size(); ++at)
      newOffsets[at] = locate(at % rows, at / rows) - locate(0, at / rows);
  }
  views.swap(newViews);
  offsets.swap(newOffsets);
  id = hasOneId ? ofFirst : ofAll;
  return INLAY_SUCCESS;
}

InlayStatus Rows::prepare(int64_t batch, InlayAbiEnvironment &environment) const {
  if (batch != std::ssize(views))
    return invalid("the batch has %" PRId64 " rows, and %zu have a section; give one for each row",
                   batch, views.size());
  environment.rowOffsets = offsets.data();
  environment.rowCount = offsets.empty() ? 0 : batch;
  return INLAY_SUCCESS;
}

} // namespace inlay::runtime
