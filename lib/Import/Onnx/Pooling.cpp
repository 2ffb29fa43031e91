// Pooling, between transposes to and from channels-last.
#include "Operators.h"
#include "Window.h"

namespace inlay::onnx_import {
namespace {

struct Pool {
  Window window;
  /// The padding at the end that the node declares. Under `ceil_mode` the window's may differ.
  Axes declaredHigh;
};

FailureOr<Pool> readPool(Node &node) {
  if (failed(node.checkRank(0, 3, 5)) || failed(node.requireAttribute("kernel_shape")))
    return failure();
  FailureOr<Axes> sizes = getSpatialList(node, "kernel_shape", node[0].rank() - 2, 1);
  if (failed(sizes))
    return failure();
  FailureOr<Window> window = Window::read(node, *sizes);
  if (failed(window) || failed(window->padAutomatically(node)))
    return failure();
  Axes declaredHigh = window->high;
  bool roundsUp = node.getFlag("ceil_mode") && window->autoPad == "NOTSET";
  for (int64_t axis : llvm::seq(roundsUp ? window->rank() : 0)) {
    // A last window may hang over the end, but must not start in the padding there.
    int64_t &high = window->high[axis], stride = window->strides[axis];
    high = std::min(high + stride - 1, window->span(axis) - 1);
    Dim room = node[0].size(axis + 2) + window->low[axis] + high - window->span(axis);
    if (room.isConstant() && room.lowerBound() >= 0)
      high = std::max<int64_t>(high - room.lowerBound() % stride, 0);
  }
  return Pool{*window, declaredHigh};
}

FailureOr<Value> slide(Node &node, const Window &window, Value input, Combiner combiner) {
  FailureOr<WindowAttr> attribute = window.getAttr(node, input);
  if (failed(attribute))
    return failure();
  return buildPool(node.builder, node.loc, input, combiner, *attribute);
}

LogicalResult importMaxPool(Node &node) {
  // It concerns only the indices, which are refused.
  node.ignore({"storage_order"});
  FailureOr<Pool> pool = readPool(node);
  if (failed(pool))
    return failure();
  FailureOr<Value> result = slide(node, pool->window, toChannelsLast(node, node[0]),
                                  isUnsigned(node[0].type) ? Combiner::UnsignedMax : Combiner::Max);
  return failed(result) ? failure() : node.yield(toChannelsFirst(node, *result));
}

LogicalResult importAveragePool(Node &node) {
  FailureOr<Pool> pool = readPool(node);
  if (failed(pool))
    return failure();
  Window &window = pool->window;
  Shape low(node[0].rank(), 0), high = low;
  bool overhangs = false;
  for (int64_t axis : llvm::seq(window.rank())) {
    low[axis + 1] = window.low[axis];
    high[axis + 1] = std::min(window.high[axis], pool->declaredHigh[axis]);
    overhangs |= window.high[axis] > pool->declaredHigh[axis];
  }
  auto isZero = [](const Dim &padding) { return padding == 0; };
  bool countsPadding = node.getFlag("count_include_pad") &&
                       !(llvm::all_of(low, isZero) && llvm::all_of(high, isZero));

  Value input = toChannelsLast(node, node[0]);
  if (countsPadding && overhangs) {
    // The declared padding counts and the overhang does not, so the first becomes real zeros.
    input = node.padWithZeros(input, low, high);
    for (int64_t axis : llvm::seq(window.rank())) {
      window.low[axis] = 0;
      window.high[axis] -= high[axis + 1].lowerBound();
    }
  }
  bool countsAllTaps = countsPadding && !overhangs;
  FailureOr<Value> result =
      slide(node, window, input, countsAllTaps ? Combiner::Sum : Combiner::Mean);
  if (failed(result))
    return failure();
  auto divisor = static_cast<double>(countsAllTaps ? llvm::product_of(window.sizes) : 1);
  return node.yield(toChannelsFirst(node, node.scale(*result, 1 / divisor)));
}

Value raiseMagnitude(Node &node, Value input, double exponent) {
  return node.map(input, [&](const MapScope &x) {
    Scalar magnitude = absolute(x[0]);
    return magnitude.apply<math::PowFOp>(magnitude.constant(exponent));
  });
}

LogicalResult importLpPool(Node &node) {
  int64_t given = node.getInt("p", 2);
  FailureOr<Pool> pool = readPool(node);
  if (failed(pool) || failed(node.checkSizes(Dim(given), "p", 1)))
    return failure();
  auto order = static_cast<double>(given);
  Value terms = raiseMagnitude(node, toChannelsLast(node, node[0]), order);
  FailureOr<Value> total = slide(node, pool->window, terms, Combiner::Sum);
  if (failed(total))
    return failure();
  return node.yield(toChannelsFirst(node, raiseMagnitude(node, *total, 1 / order)));
}

auto globalPool(Combiner combiner) {
  return [=](Node &node) {
    if (failed(node.checkRank(0, 2)))
      return failure();
    return node.yield(node.reduce(node[0], combiner, getAxisRange(2, node[0].rank())));
  };
}

} // namespace

void addPoolingOperators(OperatorTable &table) {
  table.add("MaxPool", 1, "n", importMaxPool);
  table.add("AveragePool", 7, "f", importAveragePool);
  table.add("LpPool", 2, "f", importLpPool);
  table.add("GlobalAveragePool", 1, "f", globalPool(Combiner::Mean));
  table.add("GlobalMaxPool", 1, "f", globalPool(Combiner::Max));
}

} // namespace inlay::onnx_import
