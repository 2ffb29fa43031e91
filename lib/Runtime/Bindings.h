// The tensors of one execution, and the symbols' values that their shapes give.
#pragma once

#include "Graph.h"
#include "inlay/abi.h"

namespace inlay::runtime {

class Bindings {
public:
  /// `upperBounds` may be null. The graph must outlive this.
  InlayStatus create(const Graph &newGraph, const int64_t *upperBounds);

  InlayStatus unsetInput(size_t index);
  InlayStatus unsetOutput(size_t index);
  // Unset the tensor before calling either of these, so that a failure leaves it unset.
  InlayStatus setInput(size_t index, InlayElementType type, const InlayShape *shape,
                       const Region &region);
  InlayStatus setOutput(size_t index, const Region &region);
  InlayStatus getOutputShape(size_t index, InlayShape &shape, size_t &bytes);
  /// Refuses a value that is not of the tensor's type, or not within this execution's bounds. A
  /// message calls the tensor a `kind`.
  InlayStatus checkGiven(const char *kind, const fb::Tensor &tensor, InlayElementType type,
                         const InlayShape *shape, const Region &region) const;
  /// The size of the first input's first axis, or -1. It needs prepare() to have succeeded.
  int64_t getBatch() const {
    return inputs.empty() || inputs[0].shape.rank == 0 ? -1 : inputs[0].shape.dims[0];
  }
  /// Whether getOutputShape gives what the last run wrote.
  bool describesLastRun() const { return hasRun; }

  /// Fixes symbols to the values that the state gives them; -1 leaves one free. Call it whenever
  /// the state changes.
  void holdSymbols(std::span<const int64_t> values) {
    held = values;
    if (!held.empty())
      shapesAreResolved = outputsAreChecked = false;
  }

  /// Sets the symbols to the values that the next run is likely to have, without checks. A symbol
  /// that nothing determines yet gets its lower bound. False if an input is not set.
  bool estimateSymbols();

  /// Checks the tensors' shapes and sizes, if any changed, and points the environment at them.
  InlayStatus prepare(InlayAbiEnvironment &environment);

  /// Records the data-dependent sizes that a successful run has found.
  void finish();

  /// Says which of the graph's guards these two sizes have failed, and returns `status`.
  InlayStatus explainGuard(InlayStatus status, uint64_t index, int64_t lhs, int64_t rhs);
  const InlayGuardInfo &getFailedGuard() const { return failedGuard; }

  std::span<const Range> getBounds() const { return bounds; }
  /// After prepare(), each range is a single value. That of a data-dependent symbol is so only
  /// after finish().
  std::span<const Range> getSymbols() const { return symbols; }

private:
  struct Input {
    bool isSet = false;
    InlayShape shape = {};
    Region region;
  };
  struct Output {
    bool isSet = false;
    InlayShape shape = {};
    size_t bytes = 0;
    Claim claim;
    /// If the shape depends on data, `shape` is its upper bound, and `found` is what the last run
    /// produced.
    bool dependsOnData = false;
    InlayShape found = {};
  };

  const fb::Tensor &getInput(size_t index) const { return *graph->signature->inputs()->Get(index); }
  const fb::Tensor &getOutput(size_t index) const {
    return *graph->signature->outputs()->Get(index);
  }
  InlayStatus checkShape(const char *kind, const fb::Tensor &tensor, const InlayShape &shape,
                         std::span<const Range> ranges) const;
  InlayStatus checkApart(size_t input, const Region &read, size_t output,
                         const Region &written) const;
  InlayStatus bindSymbol(size_t symbol);
  InlayStatus checkGuards();
  InlayStatus resolveShapes();
  InlayStatus checkOutput(size_t index) const;

  const Graph *graph = nullptr;
  Array<Range> bounds, symbols;
  Array<int64_t> symbolValues;
  /// How many symbols the inputs and the state determine. They come first; a run computes the
  /// others.
  size_t givenCount = 0;
  std::span<const int64_t> held;
  Array<Input> inputs;
  Array<Output> outputs;
  Array<const void *> inputData;
  Array<void *> outputData;
  InlayGuardInfo failedGuard = {};
  bool shapesAreResolved = false, outputsAreChecked = false, hasRun = false;
};

} // namespace inlay::runtime
