// Sizes and positions that an operator takes from tensors, which the graph may compute from data.
#pragma once

#include "Evaluator.h"
#include "NodeBase.h"
#include "inlay/Import/Import.h"

namespace inlay {

/// The bounds that `--dim` puts on the sizes that nodes take from data.
struct UserBounds {
  const ImportOptions *options = nullptr;
  ImportedNames *names = nullptr;

  /// The range that is given for this node, which then counts as used.
  std::optional<SizeRange> find(const std::string &node) const;
  /// The range of `--dim '*=...'`, from 0: a size from data may well be empty.
  std::optional<SizeRange> findDefault() const;
};

/// Serves one node. It reads integers as formulas, in which a placeholder stands for each number
/// that comes from data. An importer computes with them as with any `Dim`, and passes each result
/// through `bind` before that goes into the graph. So an operator needs no second version for data.
class DataOperands {
public:
  /// `parameters` is the evaluator that may read weights.
  DataOperands(NodeBase &node, Evaluator &parameters, UserBounds bounds)
      : node(node), parameters(parameters), bounds(bounds) {}

  /// The integers of a short list. `what` is its name in the operator's specification.
  FailureOr<Shape> read(Value list, StringRef what);
  static bool isFromData(const Dim &formula);

  /// A size of at least 0. It is bounded by the user's range for the node, and by `evident`, which
  /// the operator knows it never to pass. With neither, the refusal gives the flag to add.
  FailureOr<Dim> bind(const Dim &formula, StringRef subject,
                      const std::optional<Dim> &evident = std::nullopt);
  /// A number from 0 to `most`, which the user's range does not apply to.
  FailureOr<Dim> bindWithin(const Dim &formula, const Dim &most, StringRef subject = "a position",
                            StringRef remedy = "");
  /// The user's range for the node, or else a refusal that gives the flag to add.
  FailureOr<SizeRange> requireBound(StringRef subject);
  bool hasBound() const;
  /// What a failure says when the user's bound was too low.
  std::string getRemedy() const;

  /// The formula as an i64 tensor of rank 0.
  Value compute(const Dim &formula);
  /// The formula in the graph's own symbols, if earlier nodes have bound what it takes from data.
  std::optional<Dim> findBound(const Dim &formula);

  NodeBase &node;

private:
  /// One integer that comes from data.
  struct Source {
    Value tensor;
    int64_t element;
    /// Its placeholder, or what an earlier bind says that it is.
    Dim value;
  };

  const Elements *trace(Value tensor);
  void learnBinds();
  std::string getNodeName() const;
  FailureOr<Dim> bindIn(const Dim &formula, SizeRange range, StringRef subject, StringRef remedy);

  Evaluator &parameters;
  UserBounds bounds;
  SmallVector<Source, 0> sources;
  /// The formula and the symbol of each earlier bind.
  SmallVector<std::pair<Dim, Dim>, 0> earlier;
  std::optional<Evaluator> tracer;
  bool knowsBinds = false;
};

} // namespace inlay
