// Puts each op that has a kernel into a kernel.group, with the map that can be its epilogue.
#include "../Kernels/Kernel.h"
#include "Producers.h"
#include "inlay/Codegen/Passes.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace inlay {

#define GEN_PASS_DEF_GROUPKERNELS
#include "inlay/Codegen/Passes.h.inc"

static std::optional<Producer> findProducer(MapOp map, unsigned input) {
  // Under a broadcast, the anchor would have to make each element several times.
  if (getShape(map.getInputs()[input]) != getShape(map.getResult()))
    return std::nullopt;
  SmallVector<Operation *> views;
  Operation *op = map.getInputs()[input].getDefiningOp();
  while (isa_and_present<ReshapeOp, TransposeOp>(op) && op->hasOneUse()) {
    views.push_back(op);
    op = op->getOperand(0).getDefiningOp();
  }
  if (!op || !findKernelFor(op) || !llvm::all_of(op->getResults(), std::mem_fn(&Value::hasOneUse)))
    return std::nullopt;
  std::ranges::reverse(views);
  return Producer{op, views, input};
}

SmallVector<Producer, 2> findProducers(MapOp map) {
  SmallVector<Producer, 2> producers;
  if (map.isPositional() || !map.getBody()->getOps<scf::ForOp>().empty())
    return producers;
  for (unsigned input = 0; input < map.getInputs().size(); ++input)
    if (std::optional<Producer> producer = findProducer(map, input))
      producers.push_back(*producer);
  return producers;
}

namespace {

/// The group stands where its last op stood, since only there are all of its inputs known.
void group(Operation *anchor, ArrayRef<Operation *> followers) {
  const Kernel &kernel = *findKernelFor(anchor);
  SmallVector<Operation *> members = {anchor};
  if (Operation *absorbed = kernel.getAbsorbed(anchor))
    members.insert(members.begin(), absorbed);
  llvm::append_range(members, followers);
  Value result = members.back()->getResult(0);

  OpBuilder builder(members.back());
  auto op = kernel::GroupOp::create(builder, result.getLoc(), result.getType(), kernel.getName());
  result.replaceAllUsesWith(op);
  Block *body = builder.createBlock(&op.getRegion());
  for (Operation *member : members)
    member->moveBefore(body, body->end());
  kernel::ResultOp::create(builder, result.getLoc(), result);
}

struct GroupKernels : impl::GroupKernelsBase<GroupKernels> {
  void runOnOperation() override {
    // All are found before any op moves. Of several producers a map takes the last, whose operands
    // are most likely still in the cache.
    SmallVector<Operation *> anchors;
    DenseSet<Operation *> absorbed;
    DenseMap<Operation *, SmallVector<Operation *>> followers;
    for (Operation &op : getGraphOps(getOperation())) {
      if (const Kernel *kernel = findKernelFor(&op)) {
        anchors.push_back(&op);
        absorbed.insert(kernel->getAbsorbed(&op));
      }
      auto map = dyn_cast<MapOp>(op);
      if (auto producers = map ? findProducers(map) : SmallVector<Producer, 2>();
          !producers.empty()) {
        Producer &last = *llvm::max_element(producers, [](const Producer &a, const Producer &b) {
          return a.anchor->isBeforeInBlock(b.anchor);
        });
        last.views.push_back(map);
        followers[last.anchor] = last.views;
      }
    }
    for (Operation *anchor : anchors)
      if (!absorbed.contains(anchor))
        group(anchor, followers.lookup(anchor));
  }
};

} // namespace
} // namespace inlay
