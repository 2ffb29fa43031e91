// Replaces a tiled kernel op by the code of its register tile.
#include "../Kernels/Kernel.h"
#include "Emitter.h"
#include "LongSums.h"
#include "inlay/Codegen/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace inlay {

#define GEN_PASS_DEF_VECTORIZE
#include "inlay/Codegen/Passes.h.inc"

namespace {

struct Vectorize : impl::VectorizeBase<Vectorize> {
  void runOnOperation() override {
    if (getOperation()
            .walk([&](kernel::KernelOp op) { return WalkResult(vectorize(op)); })
            .wasInterrupted())
      return signalPassFailure();
    splitLongSums(getOperation());
  }

  static LogicalResult vectorize(kernel::KernelOp op) {
    FailureOr<const Target *> target = getTarget(op);
    if (failed(target))
      return failure();
    if (op.getTile().empty() || op.getOffsets().empty() || !op.getVectorBytesAttr())
      return op.emitOpError() << "must be tiled before it is vectorized";
    op.walk([&](IsLevelOp query) {
      bool holds =
          llvm::is_contained(query.getLevels().getAsValueRange<StringAttr>(), (*target)->name);
      IRRewriter(query).replaceOpWithNewOp<arith::ConstantIntOp>(query, holds, 1);
    });
    TileEmitter emitter(op, **target);
    if (emitter.vectorBytes < 16 || emitter.vectorBytes > (*target)->vectorBytes)
      return op.emitOpError() << "has vectors of " << emitter.vectorBytes << " bytes, which "
                              << (*target)->name << " lacks";
    if (failed(getKernel(op).emit(emitter)))
      return failure();
    op.erase();
    return success();
  }
};

} // namespace
} // namespace inlay
