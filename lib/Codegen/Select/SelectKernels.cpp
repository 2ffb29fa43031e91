// Brings matrix products and convolutions into the forms that the tuned kernels take.
#include "Select.h"
#include "inlay/Codegen/Passes.h"
#include "inlay/Transforms/WeightOnly.h"

namespace inlay {

#define GEN_PASS_DEF_SELECTKERNELS
#include "inlay/Codegen/Passes.h.inc"

namespace {

struct SelectKernels : impl::SelectKernelsBase<SelectKernels> {
  void runOnOperation() override {
    // Embeddings come first, while the products that they may be tied to are still there.
    WeightOnlyValues weightOnly = findWeightOnlyValues(getOperation());
    SmallVector<MatmulOp> layers;
    getOperation().walk([&](MatmulOp op) {
      if (weightOnly.contains(op.getRhs()) && !weightOnly.contains(op))
        layers.push_back(op);
    });
    getOperation().walk([&](GatherOp op) {
      IRRewriter rewriter(op);
      if (Value selected = weightOnly.contains(op) ? Value() : selectKernel(rewriter, op, layers))
        rewriter.replaceOp(op, selected);
    });
    getOperation().walk([&](Operation *op) {
      IRRewriter rewriter(op);
      Value selected =
          TypeSwitch<Operation *, Value>(op)
              .Case<MatmulOp, ConvOp>([&](auto product) {
                return product.getEncoding() ? selectKernel(rewriter, product) : Value();
              })
              .Case([&](AttentionOp attention) {
                bool isF32 = attention.getType().getElementType().isF32();
                return isF32 ? selectKernel(rewriter, attention) : Value();
              })
              .Default(Value());
      if (selected)
        rewriter.replaceOp(op, selected);
    });
  }
};

} // namespace
} // namespace inlay
