// What a kernel supplies to the passes of code generation, which know no kernel by name.
#pragma once

#include "../Bufferize/View.h"
#include "inlay/Codegen/Pipeline.h"

namespace inlay {

class TileEmitter;

/// The views that buffer assignment has for a kernel's operands.
class OperandViews {
public:
  /// Where the tensor lies, with any strides.
  virtual View get(Value tensor) = 0;
  /// The same in row-major order. It costs a copy, which later users of the tensor share.
  virtual View makeDense(Value tensor) = 0;

  /// With the elements along the last axis next to each other: a copy if they are not.
  View getWithAdjacentColumns(Value tensor);
  /// With each panel in one piece.
  View getPanels(Value tensor);

protected:
  ~OperandViews() = default;
};

/// A kernel op's operands, less its sources.
struct Call {
  /// Where the op goes.
  Block &block;
  Location loc;
  std::vector<View> inputs = {}, tables = {};
  View output = {};

  /// Appends the op with no attributes and an empty region. Each source gets the output's sizes
  /// along the first `batchRank` axes, so one that has a size of 1 there is broadcast.
  template <typename Op>
  Op create(ArrayRef<std::optional<View>> sources, size_t batchRank = 0) {
    return cast<Op>(*create(Op::getOperationName(), sources, batchRank));
  }

private:
  kernel::KernelOp create(StringRef name, ArrayRef<std::optional<View>> sources, size_t batchRank);
};

/// What a profile says of one call.
struct Cost {
  /// A product counts its multiplies and adds alone, as is usual.
  Dim flops;
  /// Of the operands that it reads, and of its output.
  Dim bytes;
  /// Follows the kernel's name, where the peak rate depends on it: ".i8".
  std::string suffix = {};
};

class Kernel {
public:
  virtual ~Kernel() = default;

  /// That of its op in the kernel dialect.
  virtual StringRef getName() const = 0;

  // Form: from a graph's op, the kernel's anchor, to a kernel op on views.

  virtual bool computes(Operation *anchor) const = 0;
  /// The op before the anchor that the kernel computes too, if there is one.
  virtual Operation *getAbsorbed(Operation *anchor) const { return nullptr; }
  /// Creates the kernel op. The caller fills its region.
  virtual kernel::KernelOp form(Operation *anchor, OperandViews &views, Call &call) const = 0;

  virtual Cost getCost(kernel::KernelOp op) const = 0;

  /// Chooses the tasks and register tiles, records on the op all that `emit` needs, and applies
  /// that with the functions of Tile/Tiling.h.
  virtual LogicalResult schedule(kernel::KernelOp op, const Target &target,
                                 Strategy strategy) const = 0;

  /// Builds the code of one register tile of the emitter's op.
  virtual LogicalResult emit(TileEmitter &e) const = 0;
};

/// The kernel that computes a graph's op, or null. A map has none here: see `formMap`.
const Kernel *findKernelFor(Operation *anchor);
/// Null for an unknown name.
const Kernel *findKernel(StringRef name);
const Kernel &getKernel(kernel::KernelOp op);

/// Creates the kernel op that runs `region` alone, and takes the region's blocks. Copies and fills
/// are such ops too.
kernel::KernelOp formMap(Call &call, Region &region);

/// Those of the op's first source.
inline ArrayRef<Dim> getInputSizes(kernel::KernelOp op) {
  return kernel::getViewType(op.getSources().front()).getSizes();
}
/// The bytes that a view covers. A broadcast axis reads the same ones again.
Dim countBytes(Value view);
/// Those of all the op's views but its tables.
Dim countBytes(kernel::KernelOp op);
/// ".i8" or ".i16" for an integer product, and ".i4" for i8 times codes of 4 bits.
std::string getSuffix(EncodingAttr encoding);

} // namespace inlay
