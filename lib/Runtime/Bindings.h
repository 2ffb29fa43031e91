// The tensors of one execution, and the symbols' values that their shapes give.
#pragma once

#include "Graph.h"
#include "inlay/abi.h"

namespace inlay::runtime {

class Bindings {
public:
  /// `upperBounds` may be null. The graph must outlive this.
  InlayStatus create(const Graph &newGraph, const int64_t *upperBounds);

  InlayStatus setInput(size_t index, InlayElementType type, const InlayShape *shape,
                       const void *data, size_t bytes);
  InlayStatus setOutput(size_t index, void *data, size_t capacity);
  InlayStatus getOutputShape(size_t index, InlayShape &shape, size_t &bytes);

  /// Checks the tensors against each other, if any changed, and points the environment at them.
  InlayStatus prepare(InlayAbiEnvironment &environment);

  std::span<const Range> getBounds() const { return bounds; }
  /// After prepare(), each is a single value.
  std::span<const Range> getSymbols() const { return symbols; }

private:
  struct Binding {
    bool isSet = false;
    InlayShape shape = {};
    size_t bytes = 0, capacity = 0;
  };

  const fb::Tensor &getInput(size_t index) const { return *graph->signature->inputs()->Get(index); }
  const fb::Tensor &getOutput(size_t index) const {
    return *graph->signature->outputs()->Get(index);
  }
  InlayStatus checkShape(const fb::Tensor &tensor, const InlayShape &shape,
                         std::span<const Range> ranges) const;
  InlayStatus bindSymbol(size_t symbol);
  InlayStatus resolveShapes();
  InlayStatus checkOutput(size_t index) const;

  const Graph *graph = nullptr;
  Array<Range> bounds, symbols;
  Array<int64_t> symbolValues;
  Array<Binding> inputs, outputs;
  Array<const void *> inputData;
  Array<void *> outputData;
  bool shapesAreResolved = false, outputsAreChecked = false;
};

} // namespace inlay::runtime
