// Finds the rotary embedding x * cos + concat(-upper half, lower half) * sin. With the halves on an
// axis of their own, exchanging them is a stride, and the whole is one map.
#include "Matching.h"
#include "Raise.h"
#include "inlay/Dialect/Emitter.h"

namespace inlay {

/// The tensor of which `half` is the lower or upper half along the last axis, or null.
static Value matchHalf(Value half, bool isUpper) {
  auto slice = half ? half.getDefiningOp<SliceOp>() : nullptr;
  if (!slice)
    return {};
  Shape whole = getShape(half), starts(whole.size(), 0);
  starts.back() = isUpper ? whole.back() : 0;
  whole.back() *= 2;
  bool fits = getShape(slice.getInput()) == whole && slice.getStarts().getDims() == starts &&
              llvm::all_of(slice.getSteps(), [](int64_t step) { return step == 1; });
  return fits ? slice.getInput() : Value();
}

static Value matchRotated(Value rotated) {
  auto concat = rotated.getDefiningOp<ConcatOp>();
  if (!concat || concat.getNumOperands() != 2 ||
      concat.getAxisAttr().getInt() != getRank(rotated) - 1)
    return {};
  Value x = matchHalf(concat.getOperand(1), false);
  return x && x.getType() == rotated.getType() &&
                 x == matchHalf(matchUnary<arith::NegFOp>(concat.getOperand(0)), true)
             ? x
             : Value();
}

static Value buildRotary(Emitter &e, Value x, Value cos, Value sin) {
  int64_t axis = getRank(x) - 1;
  auto split = [&](Value tensor) {
    Dim size = getShape(tensor).back();
    return e.replaceAxes(tensor, axis, axis + 1,
                         size == 1 ? Shape{1, 1} : Shape{2, size.floorDiv(2)});
  };
  Value halves = split(x), exchanged = e.slice(halves, axis, 1, 2, -1);
  Value result = e.map({halves, split(cos), exchanged, split(sin)}, [&](const MapScope &v) {
    return v[0] * v[1] + choose(equal(v.index(axis), 0), -v[2], v[2]) * v[3];
  });
  return e.reshape(result, getShape(x));
}

bool raiseRotary(MapOp root) {
  for (auto [plain, turned] : matchBinary<arith::AddFOp>(root))
    for (auto [rotated, sin] : matchBinary<arith::MulFOp>(turned))
      for (auto [x, cos] : matchBinary<arith::MulFOp>(plain)) {
        if (x.getType() != root.getType() || matchRotated(rotated) != x || !isTensor(cos) ||
            !isTensor(sin))
          continue;
        std::optional<Layer> layer = Layer::between({x, cos, sin}, root);
        if (!layer)
          continue;
        OpBuilder builder(root);
        Emitter e(builder, layer->getLoc(root));
        layer->replaceWith(buildRotary(e, x, cos, sin));
        return true;
      }
  return false;
}

} // namespace inlay
