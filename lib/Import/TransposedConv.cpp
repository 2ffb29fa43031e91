// Outputs that are a stride apart use the same taps of the filter, and form a phase. Phases whose
// taps read the same inputs become groups of output channels of one plain convolution, and the
// result interleaves them. So no product is with a zero that was inserted.
#include "TransposedConv.h"

#include "DataSizes.h"

#include <map>
#include <numeric>

namespace inlay {
namespace {

/// Neighbouring phases along one axis, whose outputs at place `q` read the inputs `q - delay`,
/// `q - delay - spacing` and so on. Their taps are neighbours in the filter.
struct Phases {
  int64_t count, taps, firstTap, delay;
};

/// How one axis is computed.
struct AxisPlan {
  /// In the order of their outputs. Under dilation, some may have no taps.
  SmallVector<Phases> runs;
  int64_t stride;
  /// Between the taps of one phase: in the filter, and in the input.
  int64_t tapStep, spacing;
  /// The places, each of `stride` outputs, that the result needs.
  int64_t firstPlace;
  Dim places;
};

AxisPlan planAxis(int64_t size, int64_t stride, int64_t dilation, const Dim &start,
                  const Dim &length) {
  int64_t common = std::gcd(stride, dilation), first = std::max<int64_t>(start.lowerBound(), 0);
  AxisPlan plan = {{},
                   stride,
                   stride / common,
                   dilation / common,
                   first / stride,
                   (start + length).ceilDiv(stride) - first / stride};
  std::map<int64_t, int64_t> firstTaps;
  for (int64_t tap : llvm::seq(std::min(size, plan.tapStep)))
    firstTaps[tap * dilation % stride] = tap;
  int64_t next = 0;
  for (auto [phase, tap] : firstTaps) {
    if (phase > next)
      plan.runs.push_back({phase - next, 0, 0, 0});
    next = phase + 1;
    Phases own = {1, llvm::divideCeilSigned(size - tap, plan.tapStep), tap,
                  tap * dilation / stride};
    Phases *last = plan.runs.empty() ? nullptr : &plan.runs.back();
    if (last && last->taps == own.taps && last->delay == own.delay &&
        last->firstTap + last->count == tap)
      ++last->count;
    else
      plan.runs.push_back(own);
  }
  if (next < stride)
    plan.runs.push_back({stride - next, 0, 0, 0});
  return plan;
}

/// Splits an axis of the filter into [taps, phases] for these phases, with the taps in reverse
/// order.
Value pickTaps(Emitter &node, Value filter, int64_t axis, int64_t tapStep, const Phases &run) {
  int64_t size = getShape(filter)[axis].lowerBound(), rows = llvm::divideCeilSigned(size, tapStep);
  if (rows == 1)
    return node.replaceAxes(node.slice(filter, axis, run.firstTap, run.count), axis, axis + 1,
                            {1, run.count});
  // The padding only makes the axis divisible. No tap that is picked lies in it.
  Shape none(getRank(filter), 0), fill = none;
  fill[axis] = rows * tapStep - size;
  filter = node.replaceAxes(node.padWithZeros(filter, none, fill), axis, axis + 1, {rows, tapStep});
  return node.slice(node.slice(filter, axis + 1, run.firstTap, run.count), axis, run.taps - 1,
                    run.taps, -1);
}

/// From [O, (taps, phases)..., C / groups] to [taps..., C / groups, groups * phases * O / groups].
Value arrangeFilter(Emitter &node, Value filter, int64_t rank, int64_t groups) {
  int64_t outputs = getShape(filter).front().lowerBound();
  filter = node.replaceAxes(filter, 0, 1, {groups, outputs / groups});
  Axes order;
  for (int64_t axis : llvm::seq(rank))
    order.push_back(2 + 2 * axis);
  order.append({2 + 2 * rank, 0});
  for (int64_t axis : llvm::seq(rank))
    order.push_back(3 + 2 * axis);
  order.push_back(1);
  filter = node.transpose(filter, order);
  Shape shape = getShape(filter);
  return node.replaceAxes(filter, rank + 1, std::ssize(shape),
                          product(ArrayRef(shape).drop_front(rank + 1)));
}

class PhaseBuilder {
public:
  PhaseBuilder(Emitter &node, Value input, Value filter, ArrayRef<AxisPlan> plans, int64_t groups)
      : node(node), input(input), filter(filter), plans(plans), groups(groups),
        outputs(getShape(filter).front().lowerBound()) {}

  /// The outputs of the chosen phases along the first axes, and of all phases along the others:
  /// [N, (places, phases)..., groups, O / groups].
  Value build() {
    size_t axis = chosen.size();
    if (axis == plans.size())
      return convolve();
    SmallVector<Value> parts;
    for (const Phases &run : plans[axis].runs) {
      chosen.push_back(run);
      parts.push_back(run.taps == 0 ? buildZeros(node, getPartShape(), getElementTypeOrSelf(input))
                                    : build());
      chosen.pop_back();
    }
    return buildConcat(node.builder, node.loc, parts, static_cast<int64_t>(2 + 2 * axis));
  }

private:
  Shape getPartShape() const {
    Shape shape = {getShape(input).front()};
    for (auto [axis, plan] : llvm::enumerate(plans))
      shape.append({plan.places, axis < chosen.size() ? chosen[axis].count : plan.stride});
    shape.append({groups, outputs / groups});
    return shape;
  }

  Value convolve() {
    int64_t rank = std::ssize(plans);
    Value taps = filter, source = input;
    Axes sizes, spacings, low, high, order = {0};
    Shape starts = {0}, kept = {getShape(input).front()}, channels = {groups};
    for (int64_t axis : llvm::seq(rank)) {
      const AxisPlan &plan = plans[axis];
      const Phases &run = chosen[axis];
      taps = pickTaps(node, taps, 1 + 2 * axis, plan.tapStep, run);
      sizes.push_back(run.taps);
      spacings.push_back(run.taps > 1 ? plan.spacing : 1);
      // Less padding is cheaper than places that the slice would drop.
      int64_t before = run.delay + (run.taps - 1) * plan.spacing - plan.firstPlace;
      low.push_back(std::max<int64_t>(before, 0));
      starts.push_back(low.back() - before);
      Dim after = plan.places + plan.firstPlace - run.delay - getShape(input)[axis + 1];
      high.push_back(std::max<int64_t>(after.getConstant().value_or(0), 0));
      if (!after.isConstant()) {
        Shape none(rank + 2, 0), fill = none;
        fill[axis + 1] = Dim::max(after, 0);
        source = node.padWithZeros(source, none, fill);
      }
      kept.push_back(plan.places);
      channels.push_back(run.count);
      order.append({axis + 1, rank + 2 + axis});
    }
    auto window =
        WindowAttr::get(node.builder.getContext(), sizes, Axes(rank, 1), spacings, low, high);
    Value sums = buildConv(node.builder, node.loc, source, arrangeFilter(node, taps, rank, groups),
                           window, groups);
    starts.push_back(0);
    kept.push_back(getShape(sums).back());
    sums = buildSlice(node.builder, node.loc, sums, starts, Axes(rank + 2, 1), kept);
    channels.push_back(outputs / groups);
    order.append({rank + 1, 2 * rank + 2});
    return node.transpose(node.replaceAxes(sums, rank + 1, rank + 2, channels), order);
  }

  Emitter &node;
  Value input, filter;
  ArrayRef<AxisPlan> plans;
  int64_t groups, outputs;
  SmallVector<Phases> chosen;
};

} // namespace

FailureOr<Value> convolveTransposed(NodeBase &node, Value input, Value filter,
                                    const TransposedConv &conv) {
  int64_t rank = std::ssize(conv.strides);
  SmallVector<AxisPlan> plans;
  Shape whole = {getShape(input).front()}, starts = {0}, sizes = whole;
  double parts = 1;
  for (int64_t axis : llvm::seq(rank)) {
    Dim size = node.getFacts().max(conv.sizes[axis], 0);
    plans.push_back(planAxis(getShape(filter)[axis + 1].lowerBound(), conv.strides[axis],
                             conv.dilations[axis], conv.starts[axis], size));
    const AxisPlan &plan = plans.back();
    parts *= static_cast<double>(plan.runs.size());
    whole.push_back(plan.places * plan.stride);
    starts.push_back(conv.starts[axis] - plan.firstPlace * plan.stride);
    sizes.push_back(size);
  }
  starts.push_back(0);
  for (Shape *shape : {&whole, &sizes})
    shape->push_back(getShape(filter).front());
  if (std::optional<std::string> problem = findSizeProblem(whole))
    return node.refuse("{0}", *problem);
  if (std::optional<std::string> problem =
          findExcess("its strides and dilations split it into", parts, "parts", maxUnrolled))
    return node.refuse("{0}", *problem);
  Value sums = PhaseBuilder(node, input, filter, plans, conv.groups).build();
  return buildSlice(node.builder, node.loc, node.reshape(sums, whole), starts, Axes(rank + 2, 1),
                    sizes);
}

} // namespace inlay
