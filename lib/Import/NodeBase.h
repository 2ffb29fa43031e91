// What the node of any format offers its importer: builders, and checks that refuse it.
#pragma once

#include "Errors.h"
#include "Relations.h"
#include "inlay/Dialect/Inlay/Emitter.h"
#include "inlay/Import/Limits.h"

namespace inlay {

class NodeBase : public Emitter {
public:
  explicit NodeBase(const Emitter &emitter) : Emitter(emitter) {}

  /// Only the first refusal counts.
  LogicalResult refuse(support::Error error) {
    if (!refusal)
      refusal = std::move(error);
    return failure();
  }
  template <typename... Args>
  LogicalResult refuse(const char *format, Args &&...args) {
    return refuse(makeError(format, std::forward<Args>(args)...));
  }
  /// For tensors that do not fit each other. Pass sizes and shapes as they are: if one of them
  /// varies, the tensors may well fit when the graph runs, so the error is no `ErrorKind::Misfit`.
  template <typename... Args>
  LogicalResult refuseMisfit(const char *format, const Args &...args) {
    support::Error error = makeError(format, spell(args)...);
    if ((isFixed(args) && ...))
      error.kind = ErrorKind::Misfit;
    return refuse(std::move(error));
  }
  /// For a relation that `assume` has found to fail for all sizes.
  template <typename... Args>
  LogicalResult refuseImpossible(const char *format, const Args &...args) {
    Shape sizes;
    (collect(args, sizes), ...);
    return refuseNever(makeError(format, spell(args)...).message, sizes);
  }
  bool isRefused() const { return refusal.has_value(); }

  /// Makes axes count from the front, and refuses those that are out of range or repeated.
  FailureOr<int64_t> checkAxis(int64_t axis, int64_t rank);
  FailureOr<Axes> checkAxes(ArrayRef<int64_t> axes, int64_t rank);
  LogicalResult checkRankOf(StringRef name, Value input, int64_t least, int64_t most);
  /// Replaces the input by what `fit` gives.
  LogicalResult checkShapeOf(StringRef name, Value &input, ArrayRef<Dim> expected);
  /// Requires that each is a possible size, and at least `least`.
  LogicalResult checkSizes(ArrayRef<Dim> sizes, StringRef what, int64_t least = 0);
  FailureOr<SmallVector<int64_t>> checkStatic(ArrayRef<Dim> sizes, StringRef what);

  // Each relation between sizes that an operator needs goes through `assume`. A `subject` names the
  // first size in messages, as in "a number of channels". Where no sizes can meet the relation, the
  // methods that start with `try` give nothing, and the others refuse the node.

  Facts getFacts() const { return Facts(builder.getBlock()); }
  /// Proves the claim, or else records it as a guard. False if it can never hold.
  [[nodiscard]] bool assume(const Claim &claim, const Twine &subject = "", StringRef remedy = "");
  LogicalResult requireEqual(const Dim &a, const Dim &b, const Twine &subject = "");
  LogicalResult requireAtLeast(const Dim &a, const Dim &b, const Twine &subject = "");
  std::optional<Dim> tryDivide(const Dim &a, const Dim &b, const Twine &subject = "");
  FailureOr<Dim> divideExactly(const Dim &a, const Dim &b, const Twine &subject = "");
  /// Requires equal sizes, and gives the input with the very expressions of `shape`, since that is
  /// what ops compare.
  Value tryFit(Value input, ArrayRef<Dim> shape);
  FailureOr<Value> fit(Value input, ArrayRef<Dim> shape);
  /// Joins tensors whose other sizes must be equal.
  FailureOr<Value> concatenate(ArrayRef<Value> inputs, int64_t axis);

  /// What sizes or shapes broadcast to. A size that varies may turn out to be 1.
  std::optional<Dim> tryBroadcast(const Dim &a, const Dim &b);
  FailureOr<Shape> checkBroadcast(ArrayRef<Shape> shapes);
  /// Gives each of the input's axes the size 1 or that of `shape`, which `checkBroadcast` gave.
  Value stretch(Value input, ArrayRef<Dim> shape);
  /// Does both, so that the values then broadcast by their types.
  LogicalResult broadcastTogether(MutableArrayRef<Value> values);
  /// As `stretch`, after it has required that the input broadcasts to exactly this shape.
  Value tryBroadcastTo(Value input, ArrayRef<Dim> shape);

  /// What to report for a node whose import has failed.
  support::Error getRefusal() const { return refusal.value_or(support::Error()); }

  std::optional<support::Error> refusal;

private:
  LogicalResult refuseNever(const std::string &message, ArrayRef<Dim> sizes);

  template <typename T>
  static void collect(const T &argument, Shape &sizes) {
    if constexpr (std::is_convertible_v<const T &, ArrayRef<Dim>>)
      llvm::append_range(sizes, ArrayRef<Dim>(argument));
  }

  template <typename T>
  static bool isFixed(const T &argument) {
    if constexpr (std::is_convertible_v<const T &, ArrayRef<Dim>>)
      return llvm::all_of(ArrayRef<Dim>(argument), std::mem_fn(&Dim::isConstant));
    else
      return true;
  }

  template <typename T>
  static auto spell(const T &argument) {
    if constexpr (std::is_same_v<T, Dim>)
      return argument.describe();
    else if constexpr (std::is_convertible_v<const T &, ArrayRef<Dim>>)
      return toString(ArrayRef<Dim>(argument));
    else
      return argument;
  }
};

/// Which of two equal sizes to go on with.
Dim getSimpler(const Dim &a, const Dim &b);

} // namespace inlay
