// Finds a product whose left side is one-hot, which only picks rows of the right.
#include "Matching.h"
#include "Raise.h"
#include "inlay/Dialect/Emitter.h"

namespace inlay {

/// Whether the tensor is a constant that counts from 0 along its last axis, to `count`.
static bool isCounter(Value tensor, const Dim &count) {
  DenseIntElementsAttr values;
  return matchPattern(tensor, m_Constant(&values)) && count == values.size() &&
         getShape(tensor).back() == count &&
         llvm::all_of(llvm::enumerate(values), [](const auto &entry) {
           return !entry.value().isNegative() && entry.value() == entry.index();
         });
}

bool raiseLookup(MatmulOp root) {
  Shape left = getShape(root.getLhs()), right = getShape(root.getRhs());
  Value hot = matchUnary<arith::UIToFPOp>(root.getLhs());
  auto test = dyn_cast_if_present<arith::CmpIOp>(getScalarOp(hot));
  if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
      product(ArrayRef(right).drop_back(2)) != 1)
    return false;
  for (unsigned side : {0, 1}) {
    Value indices = getTerm(test, side), counter = getTerm(test, 1 - side);
    if (!isTensor(indices) || !isTensor(counter) || getShape(indices).back() != 1 ||
        !isCounter(counter, left.back()))
      continue;
    std::optional<Layer> layer = Layer::between({indices, root.getRhs()}, root);
    if (!layer)
      continue;
    OpBuilder builder(root);
    Emitter e(builder, layer->getLoc(root));
    Value table = e.reshape(root.getRhs(), ArrayRef(right).take_back(2));
    // An index that no class has picks zeros.
    layer->replaceWith(e.map(getShape(root.getType()), indices, table, [&](const MapScope &x) {
      return x.extract(1, {toIndex(x[0]), x.index(getRank(root) - 1)});
    }));
    return true;
  }
  return false;
}

} // namespace inlay
