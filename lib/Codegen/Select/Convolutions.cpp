// Convolutions as depthwise ones, as contractions, or by Winograd's method.
#include "../Expand/Expand.h"
#include "Select.h"
#include "inlay/Dialect/Inlay/Emitter.h"

namespace inlay {

/// With fewer channels, a test for padding at each tap costs more than a padded copy.
constexpr int64_t fewestChannelsForPaddingTests = 9;

/// [..., groups * C] as [groups, ..., C].
static Value groupsFirst(OpBuilder &builder, Location loc, Value tensor, int64_t groups) {
  Shape shape = getShape(tensor);
  Dim channels = shape.pop_back_val().floorDiv(groups);
  auto axis = static_cast<int64_t>(shape.size());
  shape.append({groups, channels});
  SmallVector<int64_t> permutation = {axis};
  llvm::append_range(permutation, llvm::seq(axis));
  permutation.push_back(axis + 1);
  return buildTranspose(builder, loc, buildReshape(builder, loc, tensor, shape), permutation);
}

/// A 1-D convolution is a 2-D one of height 1.
static ConvOp addHeight(Emitter &e, ConvOp op) {
  Shape result = getShape(op.getType());
  result.insert(result.begin() + 1, 1);
  Value input = e.replaceAxes(op.getInput(), 1, 1, Dim(1)), filter = e.withRank(op.getFilter(), 4);
  return e.create<ConvOp>(getTensorType(result, op.getType().getElementType()), input, filter,
                          prependAxes(op.getContext(), op.getWindow(), 1), op.getGroups(),
                          op.getEncodingAttr(), op.getWinogradAttr());
}

static Value padInput(Emitter &e, Value input, WindowAttr &window) {
  Shape low(window.getLow()), high(window.getHigh());
  window = window.getUnpadded();
  Shape shape = getShape(input);
  int64_t rank = getRank(input);
  // To merge the axes of a transposed tensor would take a second copy.
  if (input.getDefiningOp<TransposeOp>()) {
    low.push_back(0);
    high.push_back(0);
    return buildZeroPad(e.builder, e.loc, input, low, high);
  }
  // A row of pixels fills the vectors that one pixel's channels would not.
  Dim channels = shape.back(), width = shape[rank - 2], padded = low.back() + width + high.back();
  low.back() *= channels;
  high.back() *= channels;
  input = e.padWithZeros(e.replaceAxes(input, rank - 2, rank, width * channels), low, high);
  return e.replaceAxes(input, rank - 2, rank - 1, {padded, channels});
}

/// Integer channels that fill no whole groups would each need zeros after them. Where the stride
/// allows, the groups run along the rows of the input instead, across its pixels.
static bool regroupRows(Emitter &e, Value &input, Value &weights, WindowAttr &window,
                        int64_t group) {
  Shape shape = getShape(input), filter = getShape(weights);
  int64_t rank = getRank(input);
  int64_t channels = shape.back().upperBound(), width = shape[rank - 2].upperBound();
  int64_t taps = window.getSizes().back(), stride = window.getStrides().back();
  if (!shape.back().isConstant() || !shape[rank - 2].isConstant() || channels % group == 0 ||
      channels * stride % group != 0 || window.getDilations().back() != 1)
    return false;
  int64_t groups = llvm::divideCeilSigned(taps * channels, group);
  int64_t outputs = window.getOutputSize(rank - 2, width).upperBound();
  int64_t length = (outputs - 1) * stride * channels + groups * group,
          before = window.getLow().back() * channels;
  if (outputs < 1 || length < before + width * channels)
    return false;

  Shape low(window.getLow()), high(window.getHigh());
  low.back() = before;
  high.back() = length - before - width * channels;
  input = e.padWithZeros(e.replaceAxes(input, rank - 2, rank, Dim(width * channels)), low, high);
  input = e.replaceAxes(input, rank - 2, rank - 1, {length / group, group});
  weights = e.reshape(weights, {filter[0].floorDiv(taps), taps * channels, filter[2]});
  weights = e.padWithZeros(weights, Shape(3, 0), {0, groups * group - taps * channels, 0});
  weights = e.reshape(weights, {filter[0].floorDiv(taps) * groups, group, filter[2]});
  SmallVector<int64_t> sizes(window.getSizes()), strides(window.getStrides()),
      none(window.getRank(), 0);
  sizes.back() = groups;
  strides.back() = channels * stride / group;
  window = WindowAttr::get(window.getContext(), sizes, strides, window.getDilations(), none, none);
  return true;
}

static Value selectGrouped(Emitter &e, ConvOp op, Value input, Value weights, WindowAttr window) {
  int64_t groups = op.getGroupsAttr().getInt(), rank = op.getType().getRank();
  Shape shape = getShape(op.getType()), grouped = shape;
  grouped.back() = shape.back().floorDiv(groups);
  grouped.insert(grouped.begin(), groups);
  input = groupsFirst(e.builder, e.loc, input, groups);
  weights = groupsFirst(e.builder, e.loc, weights, groups);
  Value result =
      buildContract(e.builder, e.loc, getTensorType(grouped, op.getType().getElementType()), input,
                    weights, window, op.getEncodingAttr());
  return e.reshape(e.moveAxis(result, 0, rank - 1), shape);
}

Value selectKernel(OpBuilder &builder, ConvOp op) {
  Emitter e(builder, op.getLoc());
  if (op.getWindow().getRank() == 1 && (op.isDepthwise() || op.getGroups() == 1)) {
    ConvOp flat = addHeight(e, op);
    Value result = selectKernel(builder, flat);
    if (result)
      flat.erase();
    return e.reshape(result ? result : flat, getShape(op.getType()));
  }
  if (op.isDepthwise())
    return {};
  int64_t groups = op.getGroupsAttr().getInt();
  Value input = op.getInput();
  WindowAttr window = prependAxes(op.getContext(), op.getWindow(), 1);
  Dim channels = getShape(input).back().floorDiv(groups);
  Shape shape = getShape(op.getResult());
  Value weights = e.reshape(op.getFilter(), {window.getTapCount(), channels, shape.back()});

  bool isDense = groups == 1;
  if (WinogradAttr winograd = op.getWinogradAttr()) {
    Value transformed = buildWinogradFilter(builder, e.loc, weights, window, winograd.getPoints());
    weights = winograd.hasCrossover() ? buildConcat(builder, e.loc, {weights, transformed}, 0)
                                      : transformed;
  } else if (!(isDense &&
               regroupRows(e, input, weights, window, op.getEncoding()->getStoredGroup())) &&
             window.isPadded() && channels.upperBound() < fewestChannelsForPaddingTests) {
    input = padInput(e, input, window);
  }
  if (!isDense)
    return selectGrouped(e, op, input, weights, window);
  return buildContract(builder, e.loc, op.getType(), input, weights, window, op.getEncodingAttr(),
                       op.getWinogradAttr());
}

} // namespace inlay
