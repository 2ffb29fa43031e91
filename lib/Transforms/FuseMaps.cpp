// Merges maps into their consumers, so that one map is left between heavy ops: products, attention,
// norms, softmaxes and reductions. A heavy op's kernel can later apply such a map to its results
// before it stores them, as its epilogue.
#include "MapViews.h"
#include "inlay/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace inlay {

#define GEN_PASS_DEF_FUSEMAPSPASS
#include "inlay/Transforms/Passes.h.inc"

namespace {

/// A fused region is unrolled over a register tile, and each operand needs an address register.
constexpr int64_t maxRegionOps = 64;
constexpr size_t maxOperands = 10;

/// What a region costs for each element.
struct Work {
  int64_t ops = 0;
  /// Whether one of them takes much longer than an addition.
  bool isSlow = false;

  explicit Work(MapOp map) {
    map.getBody()->walk([&](Operation *op) {
      ops += !isa<arith::ConstantOp, YieldOp>(op);
      isSlow |= isa<math::MathDialect>(op->getDialect()) ||
                isa<GeluOp, ExtractOp, RequireOp, scf::ForOp, arith::DivFOp, arith::RemFOp,
                    arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(op);
    });
  }

  bool isAtMost(int64_t additions) const { return !isSlow && ops <= additions; }
};

/// Whether each result depends only on the inputs at its own position, with no index, table or
/// check. An epilogue must be such a map.
bool isElementwise(MapOp map) { return !map.isPositional() && !canFail(map); }

/// Whether a heavy op can take the map as its epilogue.
bool isEpilogue(MapOp map) {
  return isElementwise(map) && llvm::any_of(map.getInputs(), [&](Value input) {
           Value source = findViewChain(input).source;
           return source && getShape(input) == getShape(map.getType()) &&
                  isa_and_present<BlockContractOp, ContractOp, ConvOp, MatmulOp, AttentionOp,
                                  NormOp, SoftmaxOp, ReduceOp>(source.getDefiningOp());
         });
}

bool isSameTensor(Value a, Value b) {
  while (a != b) {
    Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
    if (!isa_and_present<ReshapeOp, TransposeOp>(first) || !second ||
        first->getName() != second->getName() || a.getType() != b.getType() ||
        first->getAttrDictionary() != second->getAttrDictionary())
      return false;
    a = first->getOperand(0);
    b = second->getOperand(0);
  }
  return true;
}

bool fitsLimits(MapOp producer, MapOp consumer) {
  llvm::SmallDenseSet<Value> operands(llvm::from_range, consumer.getOperands());
  operands.insert_range(producer.getOperands());
  // An operand of one element is loaded once for a whole tile, so it needs no address register.
  size_t count = llvm::count_if(operands, [](Value v) { return product(getShape(v)) != 1; });
  return count <= maxOperands + 1 && operands.size() <= 2 * maxOperands &&
         Work(producer).ops + Work(consumer).ops <= maxRegionOps;
}

/// `input` is the operand of `consumer` that `producer` computes.
bool isWorthFusing(MapOp producer, MapOp consumer, Value input) {
  // A kernel can report only one check, so two maps that can fail stay apart.
  if (!fitsLimits(producer, consumer) || (canFail(producer) && canFail(consumer)) ||
      (!isElementwise(producer) && isEpilogue(consumer)))
    return false;
  if (getShape(input) != getShape(consumer.getType())) {
    // The consumer broadcasts the producer, so fusing would compute each element, and read its
    // sources, many times.
    int64_t bytesRead = 0;
    for (Value source : producer.getInputs())
      bytesRead += getElementBytes(getElementTypeOrSelf(source));
    return Work(producer).isAtMost(2) && !isEpilogue(producer) &&
           bytesRead <= getElementBytes(getElementTypeOrSelf(input));
  }
  return !isEpilogue(producer) ||
         (isElementwise(consumer) && (!isEpilogue(consumer) || Work(producer).isAtMost(1)));
}

/// The consumer's argument for an input or a table, which is added if it is new.
Value getOrAddArgument(MapOp map, Value tensor, BlockArgument like) {
  bool isTable = isa<ShapedType>(like.getType());
  MutableOperandRange operands = isTable ? map.getTablesMutable() : map.getInputsMutable();
  for (OpOperand &operand : operands)
    if (isSameTensor(operand.get(), tensor))
      return map.getBody()->getArgument(operand.getOperandNumber());
  unsigned position = isTable ? map.getNumOperands() : operands.size();
  operands.append(tensor);
  return map.getBody()->insertArgument(position, like.getType(), like.getLoc());
}

/// Inlines the producer's region into the consumer's. No view may lie between the two.
void inlineProducer(MapOp producer, MapOp consumer) {
  // The consumer may broadcast along an axis where the producer's position is always 0.
  producer.walk([&](IndexOp index) {
    if (producer.getType().getShape()[index.getAxis()] != 1)
      return;
    OpBuilder builder(index);
    index.replaceAllUsesWith(
        arith::ConstantIndexOp::create(builder, index.getLoc(), 0).getResult());
    index.erase();
  });

  Block *body = consumer.getBody();
  IRMapping mapping;
  for (auto [tensor, argument] :
       llvm::zip(producer.getOperands(), producer.getBody()->getArguments()))
    mapping.map(argument, getOrAddArgument(consumer, tensor, argument));
  OpBuilder builder = OpBuilder::atBlockBegin(body);
  for (Operation &op : producer.getBody()->without_terminator())
    builder.clone(op, mapping);
  for (unsigned position = consumer.getInputs().size(); position-- > 0;) {
    if (consumer.getInputs()[position] != producer.getResult())
      continue;
    body->getArgument(position).replaceAllUsesWith(mapping.lookup(producer.getYielded()));
    body->eraseArgument(position);
    consumer.getInputsMutable().erase(position);
  }

  consumer->setLoc(builder.getFusedLoc({producer.getLoc(), consumer.getLoc()}));
  // One by one, so that no view is erased while the producer still lists it.
  for (OpOperand &operand : producer->getOpOperands()) {
    Value tensor = operand.get();
    operand.drop();
    eraseUnusedViews(tensor);
  }
  producer.erase();
}

/// Connects the producer directly to the users of `input`, by moving the views between them onto
/// the producer's inputs.
bool liftViews(MapOp producer, Value input, ArrayRef<ViewStep> views) {
  if (!canViewMap(producer, views))
    return false;
  viewMap(producer, views);
  input.replaceAllUsesWith(producer);
  eraseUnusedViews(input);
  return true;
}

/// Connects the consumer directly to the producer, by moving the views between them onto the
/// consumer's result.
bool sinkViews(MapOp producer, MapOp consumer, Value input, ArrayRef<ViewStep> views) {
  SmallVector<ViewStep, 2> inverse = invertViews(views);
  if (getShape(input) != getShape(consumer.getType()) || !canViewMap(consumer, inverse))
    return false;
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(consumer->getUses()));
  SmallVector<unsigned> positions;
  for (OpOperand &use : input.getUses())
    positions.push_back(use.getOperandNumber());
  viewMap(consumer, inverse);
  for (unsigned position : positions) {
    Value roundTrip = consumer->getOperand(position);
    consumer->setOperand(position, producer);
    eraseUnusedViews(roundTrip);
  }
  OpBuilder builder(consumer->getNextNode());
  Value result = applyViews(builder, consumer.getLoc(), consumer, views);
  for (OpOperand *use : uses)
    use->set(result);
  return true;
}

/// Fuses one producer into `consumer`. It considers only epilogues if `wantsEpilogue`, and
/// otherwise only other maps.
bool fuseOneProducer(MapOp consumer, bool wantsEpilogue) {
  for (Value input : consumer.getInputs()) {
    ViewChain chain = findViewChain(input);
    auto producer = chain.source ? chain.source.getDefiningOp<MapOp>() : nullptr;
    if (!producer || llvm::is_contained(consumer.getTables(), input) ||
        isEpilogue(producer) != wantsEpilogue || !isWorthFusing(producer, consumer, input))
      continue;
    // An epilogue is best left in the shape of its heavy op.
    if (chain.views.empty() ||
        (wantsEpilogue && sinkViews(producer, consumer, input, chain.views)) ||
        liftViews(producer, input, chain.views) ||
        sinkViews(producer, consumer, input, chain.views)) {
      inlineProducer(producer, consumer);
      return true;
    }
  }
  return false;
}

struct FuseMaps : impl::FuseMapsPassBase<FuseMaps> {
  void runOnOperation() override {
    // In program order, each producer has absorbed its own producers before its cost is judged.
    SmallVector<MapOp> maps;
    getOperation().walk([&](MapOp map) { maps.push_back(map); });
    for (MapOp map : maps)
      while (fuseOneProducer(map, /*wantsEpilogue=*/true) ||
             fuseOneProducer(map, /*wantsEpilogue=*/false)) {
      }
  }
};

} // namespace
} // namespace inlay
