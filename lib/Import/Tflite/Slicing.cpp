// Operators that cut pieces out of a tensor, or put one in.
#include "Operators.h"

namespace inlay::tflite_import {
namespace {

LogicalResult yieldPieces(Node &node, Value input, int64_t axis, ArrayRef<Dim> sizes,
                          bool dropsAxis = false) {
  FailureOr<SmallVector<Value>> pieces = split(node, input, axis, sizes);
  if (failed(pieces))
    return failure();
  for (Value piece : *pieces)
    if (failed(node.yield(dropsAxis ? node.replaceAxes(piece, axis, axis + 1, {}) : piece)))
      return failure();
  return success();
}

LogicalResult importSplit(Node &node) {
  FailureOr<int64_t> axis = node.knownAxis(0, node[1].rank());
  int64_t count = std::ssize(node.source.outputs);
  if (failed(axis) || failed(node.checkSizes(Dim(count), "num_splits", 1)))
    return failure();
  FailureOr<Dim> size = node.divideExactly(node[1].size(*axis), count);
  return failed(size) ? failure() : yieldPieces(node, node[1], *axis, Shape(count, *size));
}

/// A size of -1 stands for `rest`. One below that stays negative.
Dim replaceOpenSize(const Dim &size, const Dim &rest) {
  if (size.lowerBound() >= 0)
    return size;
  Dim below = Dim::min(Dim::max(0 - size, 0), 2), isOpen = Dim::min(below, 2 - below);
  return size + isOpen * (rest + 1);
}

LogicalResult importSplitV(Node &node) {
  FailureOr<int64_t> axis = node.knownAxis(2, node[0].rank());
  FailureOr<Shape> sizes = node.formulas(1, "size_splits");
  if (failed(axis) || failed(sizes))
    return failure();
  Dim total = node[0].size(*axis),
      rest = total - std::accumulate(sizes->begin(), sizes->end(), Dim(1));
  bool hasOpen = llvm::is_contained(*sizes, Dim(-1));
  for (Dim &size : *sizes) {
    FailureOr<Dim> bound = node.data.bind(
        size == -1 || !hasOpen ? replaceOpenSize(size, rest) : size, "a length", total);
    if (failed(bound))
      return failure();
    size = *bound;
  }
  return yieldPieces(node, node[0], *axis, *sizes);
}

LogicalResult importUnpack(Node &node) {
  auto axis = node.checkAxis(node.options<schema::UnpackOptions>().axis(), node[0].rank());
  return failed(axis) ? failure()
                      : yieldPieces(node, node[0], *axis, Shape(node.source.outputs.size(), 1),
                                    /*dropsAxis=*/true);
}

/// Takes `count` elements along an axis, from a start that is not known until the execution. Going
/// past the end fails that. Unlike a view, this needs no symbol for the start.
Value gatherRun(Node &node, Value input, int64_t axis, const Dim &start, const Dim &count,
                bool countsFromEnd) {
  Dim size = getShape(input)[axis];
  Value indices = node.map(count, node.data.compute(start), {}, [&](const MapScope &x) {
    Scalar first = toIndex(x[0]), index = first + x.index(0);
    if (!countsFromEnd)
      index = choose(first < 0, x.dim(size), index);
    return convert(index, node.builder.getI64Type());
  });
  return buildGather(node.builder, node.loc, input, indices, axis);
}

FailureOr<Value> sliceAxis(Node &node, Value input, int64_t axis, Dim start, const Dim &given) {
  Dim size = getShape(input)[axis], count = replaceOpenSize(given, size - start);
  if (DataOperands::isFromData(count)) {
    FailureOr<Dim> first = node.data.bindWithin(start, size);
    if (failed(first))
      return failure();
    start = *first;
    FailureOr<Dim> length = node.data.bind(replaceOpenSize(given, size - start), "a length", size);
    if (failed(length))
      return failure();
    count = *length;
  }
  bool isGathered = DataOperands::isFromData(start);
  Dim first = isGathered ? 0 : start;
  if (failed(node.checkSizes({first, count}, "begin and size")))
    return failure();
  if (!node.assume({Relation::AtLeast, size, first + count}, "an axis"))
    return node.refuseImpossible("{0} elements from {1} on do not fit the {2} of axis {3}", count,
                                 first, size, axis);
  return isGathered ? gatherRun(node, input, axis, start, count, /*countsFromEnd=*/false)
                    : node.slice(input, axis, count == 0 ? 0 : start, count);
}

LogicalResult importSlice(Node &node) {
  int64_t rank = node[0].rank();
  FailureOr<Shape> starts = node.formulas(1, "begin", rank), sizes = node.formulas(2, "size", rank);
  if (failed(starts) || failed(sizes))
    return failure();
  FailureOr<Value> result = node[0].value;
  for (int64_t axis = 0; axis < rank && succeeded(result); ++axis)
    result = sliceAxis(node, *result, axis, (*starts)[axis], (*sizes)[axis]);
  return node.yield(result);
}

/// Applies the entries of a STRIDED_SLICE in turn, as NumPy's indexing does.
class StridedSlicer {
public:
  explicit StridedSlicer(Node &node)
      : node(node), options(node.options<schema::StridedSliceOptions>()), result(node[0]) {}

  FailureOr<Value> run() {
    FailureOr<Axes> steps = node.knownInts(3, "strides");
    if (failed(steps))
      return failure();
    FailureOr<Shape> begins = node.formulas(1, "begin", std::ssize(*steps)),
                     ends = node.formulas(2, "end", std::ssize(*steps));
    if (failed(begins) || failed(ends))
      return failure();
    if (std::ssize(*steps) > 2 * maxRank ||
        llvm::popcount(static_cast<uint32_t>(options.ellipsis_mask())) > 1)
      return node.refuse("it has too many entries, or more than one ellipsis");
    int64_t named = 0;
    for (entry = 0; entry < std::ssize(*steps); ++entry)
      named += !isSet(options.ellipsis_mask()) && !isSet(options.new_axis_mask());
    if (named > node[0].rank())
      return node.refuse("it slices {0} axes, but the input has {1}", named, node[0].rank());
    for (entry = 0; entry < std::ssize(*steps); ++entry) {
      if (isSet(options.ellipsis_mask())) {
        axis += node[0].rank() - named;
      } else if (isSet(options.new_axis_mask())) {
        result = node.replaceAxes(result, axis, axis, Dim(1));
        ++axis;
      } else if (failed(isSet(options.shrink_mask())
                            ? pick((*begins)[entry])
                            : cut((*begins)[entry], (*ends)[entry], (*steps)[entry]))) {
        return failure();
      }
    }
    return result;
  }

private:
  bool isSet(int32_t mask) const { return (mask >> entry & 1) != 0; }

  LogicalResult pick(const Dim &begin) {
    Dim size = getShape(result)[axis], index = isSet(options.begin_mask()) ? 0 : begin;
    bool isNegative = index.upperBound() < 0;
    if (DataOperands::isFromData(index) || (!isNegative && index.lowerBound() < 0)) {
      result = gatherRun(node, result, axis, index, 1, /*countsFromEnd=*/true);
    } else {
      if (!node.assume({Relation::AtLeast, size, isNegative ? 0 - index : index + 1}, "an axis"))
        return node.refuseImpossible("index {0} is out of range for a size of {1}", index, size);
      result = node.slice(result, axis, isNegative ? index + size : index, 1);
    }
    result = node.replaceAxes(result, axis, axis + 1, {});
    return success();
  }

  LogicalResult cut(const Dim &from, const Dim &to, int64_t given) {
    if (given == 0)
      return node.refuse("a stride must not be 0");
    int64_t step = std::clamp(given, -maxSize, maxSize), least = step > 0 ? 0 : -1;
    Dim size = getShape(result)[axis], most = size + least;
    bool hasStart = !isSet(options.begin_mask()), hasEnd = !isSet(options.end_mask());
    FailureOr<Dim> start = step > 0 ? Dim(0) : most, end = step > 0 ? size : Dim(-1);
    if (hasStart && failed(start = clampPosition(node, from, size, least, most)))
      return failure();
    if (hasEnd)
      end = options.end_is_offset() ? Dim::min(Dim::max(*start + to, least), most)
                                    : clampPosition(node, to, size, least, most);
    if (failed(end))
      return failure();
    AxisSlice slice = {axis++, *start, *end, step};
    // A window of a given width at a position from data is shorter only where it meets an end.
    if (Dim width = options.end_is_offset() ? to : to - from;
        step > 0 && hasStart && hasEnd && DataOperands::isFromData(from) &&
        !DataOperands::isFromData(width) && width.lowerBound() >= 0 &&
        width.upperBound() <= maxSize)
      slice.longest = width.ceilDiv(step);
    FailureOr<Value> sliced = sliceAxes(node.data, result, slice);
    result = sliced.value_or(result);
    return sliced;
  }

  Node &node;
  const schema::StridedSliceOptions &options;
  Value result;
  int64_t entry = 0, axis = 0;
};

/// The start is moved until the update fits.
LogicalResult importUpdateSlice(Node &node) {
  int64_t rank = node[0].rank();
  if (failed(node.checkRank(1, rank, rank)) || failed(node.checkShape(2, Dim(rank))))
    return failure();
  SmallVector<Value> inputs = {node[0]};
  for (int64_t axis : llvm::seq(rank)) {
    if (!node.assume({Relation::AtMost, node[1].size(axis), node[0].size(axis)}, "an update"))
      return node.refuseImpossible("an update of shape {0} does not fit into {1}", node[1].shape(),
                                   node[0].shape());
    inputs.push_back(node.slice(node[2], 0, axis, 1));
  }
  return node.yield(node.map(node[0].shape(), inputs, node[1].value, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(rank);
    Scalar isInside = x.constant(node.builder.getI1Type(), 1);
    for (int64_t axis : llvm::seq(rank)) {
      Dim room = node[0].size(axis) - node[1].size(axis);
      if (room == 0)
        continue;
      Scalar start = toIndex(x[axis + 1]);
      start = maximum(start, x.dim(0));
      position[axis] = position[axis] - minimum(start, x.dim(room));
      isInside = isInside & (position[axis] > -1);
      isInside = isInside & (position[axis] < x.dim(node[1].size(axis)));
    }
    return choose(isInside, x.extract(rank + 1, position), x[0]);
  }));
}

} // namespace

void addSlicingOperators(OperatorTable &table) {
  using enum Builtin;
  table.add(SPLIT, importSplit);
  table.add(SPLIT_V, importSplitV);
  table.add(UNPACK, importUnpack);
  table.add(SLICE, importSlice);
  table.add(STRIDED_SLICE, [](Node &node) { return node.yield(StridedSlicer(node).run()); });
  table.add(DYNAMIC_UPDATE_SLICE, importUpdateSlice);
}

} // namespace inlay::tflite_import
