// An adapter for each row of a batch.
#pragma once

#include "Graph.h"
#include "inlay/abi.h"

namespace inlay::runtime {

class Rows {
public:
  /// A null section is the base. A failure changes nothing.
  InlayStatus set(const Graph &graph, std::span<const InlaySection> sections);

  bool isSet() const { return !views.empty(); }
  /// The first row's, which the others share but for their adapters.
  const View &getView() const { return views.front(); }
  /// Stands for the weights of all rows. If those are equal, it is their view's id.
  Hash getId() const { return id; }
  /// Refuses a batch of another size, and points the environment at the rows' adapters.
  InlayStatus prepare(int64_t batch, InlayAbiEnvironment &environment) const;

private:
  Array<View> views;
  /// As the ABI takes them. Empty if all rows have the same tensors.
  Array<int64_t> offsets;
  Hash id = {};
};

} // namespace inlay::runtime
