// Gives each layer that the plan has chosen its slot for a low-rank adapter.
#include "SlotLayers.h"
#include "inlay/Dialect/Inlay/Builders.h"
#include "inlay/Updates/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

namespace inlay {

#define GEN_PASS_DEF_ADDSLOTSPASS
#include "inlay/Updates/Passes.h.inc"

namespace {

WeightOp buildFactor(OpBuilder &builder, Location loc, const Twine &name, RankedTensorType type,
                     uint32_t raw) {
  auto factor =
      WeightOp::create(builder, loc, type, builder.getStringAttr(name), StringAttr(), IntegerAttr(),
                       cast<ElementsAttr>(builder.getZeroAttr(type)), builder.getUnitAttr());
  factor.setSlot(true);
  factor.setRaw(raw);
  return factor;
}

/// The type of the layer's real matrix, without its batch axes; or null.
RankedTensorType getMatrixType(MatmulOp product) {
  std::optional<LayerEnds> ends = findLayerEnds(product);
  return ends ? RankedTensorType::get(product.getRhs().getType().getShape().take_back(2),
                                      getElementTypeOrSelf(ends->result))
              : nullptr;
}

/// Turns each x.W into x.W + (x.A).B.
LogicalResult addSlot(SlotAttr slot, ArrayRef<MatmulOp> products) {
  MatmulOp first = products.front();
  RankedTensorType matrix = getMatrixType(first);
  for (MatmulOp product : products)
    if (!matrix || getMatrixType(product) != matrix || !matrix.hasStaticShape())
      return product.emitOpError() << "needs a matrix of floats, of one static shape, for its slot";

  OpBuilder builder = OpBuilder::atBlockBegin(first->getBlock());
  StringRef layer = slot.getLayer().getValue();
  std::array<WeightOp, 2> factors = {
      buildFactor(builder, first.getLoc(), layer + ".lora_A",
                  matrix.clone({matrix.getDimSize(0), slot.getRank()}), slot.getRawA()),
      buildFactor(builder, first.getLoc(), layer + ".lora_B",
                  matrix.clone({slot.getRank(), matrix.getDimSize(1)}), slot.getRawB())};

  for (MatmulOp product : products) {
    Location loc = product.getLoc();
    auto [change, result] = findLayerEnds(product).value_or(LayerEnds());
    builder.setInsertionPointAfterValue(result);
    for (Value factor : factors) {
      Shape shape = getShape(factor);
      shape.insert(shape.begin(), getRank(change) - 2, 1);
      change = buildMatmul(builder, loc, change, buildReshape(builder, loc, factor, shape));
    }
    Value sum = buildMapOf<arith::AddFOp>(builder, loc, {result, change});
    result.replaceAllUsesExcept(sum, sum.getDefiningOp());
  }
  return success();
}

struct AddSlots : impl::AddSlotsPassBase<AddSlots> {
  void runOnOperation() override {
    InlayDialect::SlotAttrHelper slotOf(&getContext());
    for (func::FuncOp graph : getOperation().getOps<func::FuncOp>()) {
      llvm::MapVector<SlotAttr, SmallVector<MatmulOp, 1>> productsOfSlot;
      for (MatmulOp product : graph.getOps<MatmulOp>())
        if (SlotAttr slot = slotOf.getAttr(product)) {
          productsOfSlot[slot].push_back(product);
          slotOf.removeAttr(product);
        }
      for (const auto &[slot, products] : productsOfSlot)
        if (failed(addSlot(slot, products)))
          return signalPassFailure();
    }
  }
};

} // namespace
} // namespace inlay
