// Matrix products as contractions, and the packing that convolutions share.
#include "../Expand/Expand.h"
#include "Select.h"

namespace inlay {

WindowAttr prependAxes(MLIRContext *context, WindowAttr window, size_t count) {
  auto extend = [&](int64_t fill, ArrayRef<int64_t> (WindowAttr::*list)() const) {
    SmallVector<int64_t> values(count, fill);
    if (window)
      llvm::append_range(values, (window.*list)());
    return values;
  };
  return WindowAttr::get(context, extend(1, &WindowAttr::getSizes),
                         extend(1, &WindowAttr::getStrides), extend(1, &WindowAttr::getDilations),
                         extend(0, &WindowAttr::getLow), extend(0, &WindowAttr::getHigh));
}

Value fillGroups(OpBuilder &builder, Location loc, Value tensor, int64_t axis, int64_t group) {
  Shape shape = getShape(tensor), low(shape.size(), 0), high = low;
  high[axis] = shape[axis].ceilDiv(group) * group - shape[axis];
  return high[axis] == 0 ? tensor : buildZeroPad(builder, loc, tensor, low, high);
}

Value buildContract(OpBuilder &builder, Location loc, Type result, Value input, Value weights,
                    WindowAttr window, EncodingAttr encoding, WinogradAttr winograd) {
  int64_t group = encoding.isScaled() ? encoding.getBlock() : encoding.getGroup();
  input = fillGroups(builder, loc, input, getRank(input) - 1, group);
  weights = fillGroups(builder, loc, weights, getRank(weights) - 2, group);
  Shape matrix = getShape(weights);
  matrix.rbegin()[2] *= matrix.rbegin()[1];
  matrix.erase(matrix.end() - 2);
  weights = buildReshape(builder, loc, weights, matrix);
  Value panels;
  if (encoding.isScaled()) {
    panels = buildRoundColumns(builder, loc, weights, matrix.rbegin()[1].upperBound() / group);
    if (!winograd)
      input = buildRoundRows(builder, loc, input, getShape(input).back().upperBound() / group);
  } else {
    panels = buildPack(builder, loc, weights, encoding);
  }
  return ContractOp::create(builder, loc, result, input, panels, window, encoding, winograd);
}

Value selectKernel(OpBuilder &builder, MatmulOp op) {
  if (op.getEncoding()->isBlockQuantized())
    return selectBlockContract(builder, op);
  Shape shape = getShape(op.getRhs());
  // With one matrix on the right, all of the left's batch is rows.
  bool shared = product(ArrayRef(shape).drop_back(2)) == 1;
  WindowAttr window = prependAxes(op.getContext(), {}, shared ? shape.size() - 1 : 1);
  if (shared)
    shape.erase(shape.begin(), shape.end() - 2);
  shape.insert(shape.end() - 2, 1);
  return buildContract(builder, op.getLoc(), op.getType(), op.getLhs(),
                       buildReshape(builder, op.getLoc(), op.getRhs(), shape), window,
                       op.getEncodingAttr());
}

} // namespace inlay
