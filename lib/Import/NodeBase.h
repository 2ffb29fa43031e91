// What the node of any format offers its importer: builders, and checks that refuse it.
#pragma once

#include "inlay/Dialect/Emitter.h"
#include "inlay/Import/Limits.h"

namespace inlay {

class NodeBase : public Emitter {
public:
  explicit NodeBase(const Emitter &emitter) : Emitter(emitter) {}

  template <typename... Args>
  LogicalResult refuse(const char *format, Args &&...args) {
    if (refusal.empty())
      refusal = llvm::formatv(format, std::forward<Args>(args)...);
    return failure();
  }

  /// Makes axes count from the front, and refuses those that are out of range or repeated.
  FailureOr<int64_t> checkAxis(int64_t axis, int64_t rank);
  FailureOr<Axes> checkAxes(ArrayRef<int64_t> axes, int64_t rank);
  LogicalResult checkRankOf(StringRef name, Value input, int64_t least, int64_t most);
  LogicalResult checkShapeOf(StringRef name, Value input, ArrayRef<Dim> expected);
  /// Requires that each is a possible size, and at least `least`.
  LogicalResult checkSizes(ArrayRef<Dim> sizes, StringRef what, int64_t least = 0);
  FailureOr<Shape> checkBroadcast(ArrayRef<Shape> shapes);
  FailureOr<SmallVector<int64_t>> checkStatic(ArrayRef<Dim> sizes, StringRef what);

  /// The first reason given.
  std::string refusal;
};

} // namespace inlay
