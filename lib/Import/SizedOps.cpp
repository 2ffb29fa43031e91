// Expands, tiles, slices and pads by sizes that may vary or come from data, and counts ranges.
#include "SizedOps.h"

#include "DataSizes.h"
#include "Formulas.h"
#include "Idioms.h"

namespace inlay {

/// Keeps the sums of a few numbers from data from wrapping. What it changes is out of range anyway.
static Dim limitToSizes(const Dim &number) {
  return Dim::min(Dim::max(number, -maxSize - 1), maxSize + 1);
}

FailureOr<Shape> bindShape(DataOperands &data, ArrayRef<Dim> given, StringRef what) {
  Shape shape;
  for (const Dim &formula : given) {
    FailureOr<Dim> size = data.bind(formula, "a size");
    if (failed(size) || failed(data.node.checkSizes(*size, what)))
      return failure();
    shape.push_back(*size);
  }
  return shape;
}

FailureOr<Value> expandTo(DataOperands &data, Value input, ArrayRef<Dim> given) {
  NodeBase &node = data.node;
  Shape from = getShape(input), sizes(given);
  // An axis that is not 1 cannot grow.
  for (auto [size, wanted] : llvm::zip(llvm::reverse(from), llvm::reverse(sizes))) {
    if (!DataOperands::isFromData(wanted) || size.lowerBound() <= 1)
      continue;
    FailureOr<Dim> bound = data.bindWithin(wanted, size, "a size");
    if (failed(bound))
      return failure();
    wanted = *bound;
  }
  FailureOr<Shape> shape = bindShape(data, sizes, "shape");
  if (failed(shape) || failed(shape = node.checkBroadcast({from, *shape})))
    return failure();
  return node.broadcast(node.stretch(input, *shape), *shape);
}

FailureOr<Value> tileBy(DataOperands &data, Value input, ArrayRef<Dim> repeats) {
  FailureOr<Shape> counts = bindShape(data, repeats, "repeats");
  if (failed(counts))
    return failure();
  return tile(data.node, input, *counts);
}

FailureOr<Dim> clampPosition(NodeBase &node, Dim position, const Dim &size, int64_t least,
                             const Dim &most) {
  Facts facts = node.getFacts();
  if (position.lowerBound() < -maxSize)
    position = Dim::max(position, -maxSize - 1);
  if (position.upperBound() > maxSize)
    position = Dim::min(position, maxSize);
  if (position.lowerBound() < 0 && !facts.proves({Relation::AtLeast, position, 0})) {
    bool isNegative = facts.proves({Relation::AtMost, position, -1});
    position += isNegative ? size : size * Dim::min(Dim::max(0 - position, 0), 1);
  }
  return facts.min(facts.max(position, least), most);
}

FailureOr<Value> sliceAxes(DataOperands &data, Value input, ArrayRef<AxisSlice> slices) {
  NodeBase &node = data.node;
  Shape shape = getShape(input), origin(shape.size(), 0);
  Axes strides(shape.size(), 1);
  for (const auto &[axis, start, end, step, longest] : slices) {
    Dim size = shape[axis], most = size.ceilDiv(std::abs(step));
    Dim span = step > 0 ? end - start : start - end;
    FailureOr<Dim> count = data.bind(node.getFacts().max(span.ceilDiv(std::abs(step)), 0),
                                     "a length", longest ? Dim::min(*longest, most) : most);
    if (failed(count))
      return failure();
    shape[axis] = *count;
    strides[axis] = count->upperBound() > 1 ? step : 1;
    if (*count == 0)
      continue;
    origin[axis] = start;
    if (!DataOperands::isFromData(span) && !DataOperands::isFromData(start))
      continue;
    // An empty axis makes the start of a backward slice -1.
    FailureOr<Dim> first = data.bindWithin(Dim::max(start, 0), size);
    if (failed(first))
      return failure();
    origin[axis] = *first;
    // The clamps see to this. But what keeps a view inside its tensor should not rest on data.
    Dim room = step > 0 ? size - *first : Dim::min(*first + 1, size);
    if (failed(node.requireAtLeast(room.ceilDiv(std::abs(step)), *count, "a length")))
      return failure();
  }
  return buildSlice(node.builder, node.loc, input, origin, strides, shape);
}

/// A mode that repeats elements needs enough of them.
static LogicalResult checkRepeatable(NodeBase &node, PadMode mode, int64_t axis, const Dim &kept,
                                     const Dim &widest) {
  Dim isPadded = Dim::min(widest, 1);
  Dim needed = mode == PadMode::Reflect ? widest + isPadded
               : mode == PadMode::Wrap  ? widest
                                        : isPadded;
  if (mode == PadMode::Constant || node.assume({Relation::AtLeast, kept, needed}, "an axis"))
    return success();
  return node.refuseImpossible("'{0}' padding by {1} needs {2} elements, but axis {3} has {4}",
                               stringifyPadMode(mode), widest, needed, axis, kept);
}

FailureOr<Dim> bindPadding(DataOperands &data, const Dim &added) {
  if (data.findBound(added) || (added.upperBound() < maxSize / 2 && !data.hasBound()))
    return data.bind(added, "its padding");
  FailureOr<SizeRange> range = data.requireBound("its padding");
  if (failed(range))
    return failure();
  // No padding at one end is no reason to fail, whatever the range's lower end is.
  return data.bindWithin(added, range->upper, "padding", data.getRemedy());
}

FailureOr<Value> padBy(DataOperands &data, Value input, ArrayRef<Dim> before, ArrayRef<Dim> after,
                       Value value, PadMode mode) {
  NodeBase &node = data.node;
  Shape low, padded;
  for (auto [at, size, atStart, atEnd] : llvm::enumerate(getShape(input), before, after)) {
    auto axis = static_cast<int64_t>(at);
    bool isKnown = !DataOperands::isFromData(atStart) && !DataOperands::isFromData(atEnd);
    if (isKnown && failed(node.checkSizes({atStart, atEnd}, "pads", -maxSize)))
      return failure();
    // A crop that passes the whole axis goes on into the constants at its other end.
    auto getExcess = [&](const Dim &crop, const Dim &other) {
      bool mayPass = mode == PadMode::Constant && crop.lowerBound() < 0 && other.upperBound() > 0;
      return mayPass ? node.getFacts().max(0 - limitToSizes(crop) - size, 0) : Dim(0);
    };
    Dim shift = getExcess(atStart, atEnd) - getExcess(atEnd, atStart);
    Dim first = shift == 0 ? atStart : limitToSizes(atStart) + shift,
        last = shift == 0 ? atEnd : limitToSizes(atEnd) - shift;
    auto getCut = [&](const Dim &count) {
      return isKnown ? node.getFacts().max(count, 0) - count : Dim::max(0 - limitToSizes(count), 0);
    };
    FailureOr<Dim> front = bindPadding(data, node.getFacts().max(atStart, 0)),
                   back = bindPadding(data, node.getFacts().max(atEnd, 0));
    auto shorten = [&](FailureOr<Dim> &added, const Dim &count) {
      if (succeeded(added) && shift != 0)
        added =
            isKnown ? node.getFacts().max(count, 0) : data.bindWithin(Dim::max(count, 0), *added);
    };
    shorten(front, first);
    shorten(back, last);
    FailureOr<Dim> cut = getCut(first), kept = size - *cut - getCut(last);
    if (failed(front) || failed(back))
      return failure();
    if (isKnown && *kept != size && !node.assume({Relation::AtLeast, *kept, 0}, "a cropped size"))
      return node.refuseImpossible("'pads' removes more than the {0} elements of axis {1}", size,
                                   axis);
    if (!isKnown && (failed(cut = data.bindWithin(*cut, size)) ||
                     failed(kept = data.bindWithin(*kept, size - *cut, "a cropped size"))))
      return failure();
    if (failed(checkRepeatable(node, mode, axis, *kept, Dim::max(*front, *back))))
      return failure();
    input = node.slice(input, axis, *cut, *kept);
    low.push_back(*front);
    padded.push_back(isKnown ? size + first + last : *kept + *front + *back);
    if (isKnown)
      continue;
    // One symbol is far less work for every later layer than a sum of three.
    Dim sum = padded.back();
    if (sum.postfix().size() > 3)
      padded.back() = bindSize(node, buildCount(node, sum), sum.upperBound());
  }
  if (getShape(input) == padded)
    return input;
  return node
      .create<PadOp>(getTensorType(padded, getElementTypeOrSelf(input)), input, value,
                     DimsAttr::get(node.builder.getContext(), low), mode)
      .getResult();
}

FailureOr<Dim> countRange(NodeBase &node, double start, double limit, double step) {
  double count = std::ceil((limit - start) / step);
  if (!std::isfinite(count) || count > maxSize)
    return node.refuse("the range from {0} to {1} by {2} is too long", start, limit, step);
  return Dim(static_cast<int64_t>(std::max(count, 0.0)));
}

FailureOr<Dim> countRange(NodeBase &node, const Dim &start, const Dim &limit, int64_t step) {
  for (const Dim &value : {start, limit, Dim(step)})
    if (!DataOperands::isFromData(value) &&
        (!llvm::isInt<61>(value.lowerBound()) || !llvm::isInt<61>(value.upperBound())))
      return node.refuse("{0} is too large", value.describe());
  if (step == 0)
    return node.refuse("'delta' must not be 0");
  Dim span = (limit - start) * (step < 0 ? -1 : 1);
  return node.getFacts().max(span.ceilDiv(std::abs(step)), 0);
}

/// The graph's own computation of a range's length. A float's span is rounded to its type, as ONNX
/// Runtime and LiteRT do.
static Value buildRangeLength(NodeBase &node, Value start, Value limit, Value step) {
  SmallVector<Value> scalars;
  for (Value given : {start, limit, step})
    scalars.push_back(node.reshape(given, {}));
  Type i64 = node.builder.getI64Type(), f64 = node.builder.getF64Type();
  return node.map(scalars, [&](const MapScope &x) {
    Scalar isMoving = notEqual(x[2], x[2].constant(0));
    RequireOp::create(*isMoving.builder, isMoving.loc, isMoving.value, "a range's step is 0");
    if (x[0].isFloat()) {
      Scalar span = convert(x[1] - x[0], f64);
      return convert((span / convert(x[2], f64)).apply<math::CeilOp>(), i64);
    }
    Scalar first = convert(x[0], i64), span = first - convert(x[1], i64);
    return -floorDivide(span, convert(x[2], i64));
  });
}

FailureOr<Dim> countRange(DataOperands &data, Value start, Value limit, Value step) {
  NodeBase &node = data.node;
  FailureOr<Dim> count = failure();
  Type element = getElementTypeOrSelf(step);
  FailureOr<Shape> stride = isa<FloatType>(element) ? Shape() : data.read(step, "delta");
  if (failed(stride))
    return failure();
  if (!stride->empty() && stride->front().isConstant()) {
    auto readWide = [&](Value end, StringRef what) {
      return data.read(node.convert(end, node.builder.getI64Type()), what);
    };
    FailureOr<Shape> first = readWide(start, "start"), last = readWide(limit, "limit");
    if (succeeded(first) && succeeded(last))
      count = countRange(node, first->front(), last->front(), stride->front().lowerBound());
  } else if (FailureOr<Shape> length =
                 data.read(buildRangeLength(node, start, limit, step), "limit");
             succeeded(length)) {
    count = Dim::max(length->front(), 0);
  }
  return failed(count) ? count : data.bind(*count, "a length");
}

} // namespace inlay
