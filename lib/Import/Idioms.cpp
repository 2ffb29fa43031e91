// Builds the operators that several formats have.
#include "Idioms.h"

#include "DataSizes.h"

#include <numeric>

namespace inlay {

FailureOr<Value> multiplyMatrices(NodeBase &node, Value lhs, Value rhs) {
  bool isRow = getRank(lhs) == 1, isColumn = getRank(rhs) == 1;
  int64_t rank = std::max<int64_t>({getRank(lhs), getRank(rhs), 2});
  Value rows = node.withRank(lhs, rank);
  Value columns = isColumn ? node.along(rhs, rank - 2, rank) : node.withRank(rhs, rank);
  Shape left = getShape(rows), right = getShape(columns);
  if (!node.assume({Relation::Equal, left.back(), right[rank - 2]}))
    return node.refuseImpossible("cannot multiply {0} by {1}", getShape(lhs), getShape(rhs));
  left.back() = right[rank - 2] = getSimpler(left.back(), right[rank - 2]);
  for (int64_t axis : llvm::seq(rank - 2)) {
    std::optional<Dim> common = node.tryBroadcast(left[axis], right[axis]);
    if (!common)
      return node.refuseImpossible("cannot multiply {0} by {1}", getShape(lhs), getShape(rhs));
    left[axis] = right[axis] = *common;
  }
  // The summed axis is never broadcast, so a size of 1 there needs the other's spelling too.
  rows = node.stretch(node.slice(rows, rank - 1, 0, left.back()), left);
  columns = node.stretch(node.slice(columns, rank - 2, 0, left.back()), right);
  return node.replaceAxes(node.matmul(rows, columns), rank - (isRow ? 2 : 1),
                          rank - (isColumn ? 0 : 1), {});
}

FailureOr<SmallVector<Value>> split(NodeBase &node, Value input, int64_t axis,
                                    ArrayRef<Dim> sizes) {
  Dim total = getShape(input)[axis], start = 0;
  if (failed(node.checkSizes(sizes, "split")))
    return failure();
  if (!node.assume({Relation::Equal, total, std::accumulate(sizes.begin(), sizes.end(), Dim())}))
    return node.refuseImpossible("cannot split a size of {0} into {1} outputs of the sizes {2}",
                                 total, sizes.size(), sizes);
  SmallVector<Value> parts;
  for (const Dim &size : sizes) {
    parts.push_back(node.slice(input, axis, size == 0 ? 0 : start, size));
    start += size;
  }
  return parts;
}

Value divideSizes(Emitter &node, Evaluator &evaluator, Value lhs, Value rhs, Floored wanted) {
  Type element = getElementTypeOrSelf(lhs);
  std::optional<Shape> shape = broadcastAnyRank({getShape(lhs), getShape(rhs)});
  if (!element.isInteger() || !shape || product(*shape).upperBound() > maxSymbolicElements)
    return {};
  const Elements *dividends = evaluator.evaluate(node.broadcast(lhs, *shape));
  const Elements *divisors = evaluator.evaluate(node.broadcast(rhs, *shape));
  if (!dividends || !divisors)
    return {};
  Shape results;
  for (auto [dividend, divisor] : llvm::zip(*dividends, *divisors)) {
    Dim a = getDim(dividend), b = getDim(divisor);
    if (b.lowerBound() < 1 || !llvm::isInt<62>(a.lowerBound()) || !llvm::isInt<62>(a.upperBound()))
      return {};
    results.push_back(wanted == Floored::Quotient ? a.floorDiv(b) : a.floorMod(b));
  }
  return node.dims(getTensorType(*shape, element), results);
}

/// The start of a run of ascending indices, each one more than the last.
static std::optional<Dim> findRun(const Elements &indices, const Dim &size) {
  if (indices.empty())
    return std::nullopt;
  Dim first = getDim(indices.front());
  for (auto [at, index] : llvm::enumerate(indices))
    if (getDim(index) != first + static_cast<int64_t>(at))
      return std::nullopt;
  if (first.lowerBound() < -maxSize || first.upperBound() > maxSize)
    return std::nullopt;
  if (first.upperBound() < 0)
    first += size;
  bool inside = first.lowerBound() >= 0 && (size - first - std::ssize(indices)).lowerBound() >= 0;
  return inside ? std::optional(first) : std::nullopt;
}

FailureOr<Value> gather(NodeBase &node, Value input, Value picks, int64_t axis,
                        const Elements *indices) {
  Dim size = getShape(input)[axis];
  if (indices) {
    for (Dim index : llvm::map_range(*indices, getDim))
      if (index.lowerBound() >= size.upperBound() || index.upperBound() < -size.upperBound())
        return node.refuseMisfit("index {0} is out of range for a size of {1}", index, size);
    // A slice is a view, and needs no check.
    if (std::optional<Dim> start = findRun(*indices, size))
      return node.replaceAxes(node.slice(input, axis, *start, std::ssize(*indices)), axis, axis + 1,
                              getShape(picks));
  }
  return buildGather(node.builder, node.loc, input, picks, axis);
}

FailureOr<Value> gatherPoints(NodeBase &node, Value input, Value points, int64_t batch) {
  Shape data = getShape(input), shape = getShape(points);
  int64_t depth = shape.pop_back_val().getConstant().value_or(-1), outer = std::ssize(shape);
  auto fitsBatch = [&](int64_t axis) {
    return node.assume({Relation::Equal, data[axis], shape[axis]});
  };
  if (batch < 0 || batch > outer || depth < 0 || batch + depth > getRank(input) ||
      !llvm::all_of(llvm::seq(batch), fitsBatch))
    return node.refuseMisfit(
        "indices of shape {0} with {1} batch axes do not fit data of shape {2}", getShape(points),
        batch, data);

  llvm::append_range(shape, llvm::drop_begin(data, batch + depth));
  SmallVector<Value> indices;
  for (int64_t part : llvm::seq(depth))
    indices.push_back(node.replaceAxes(node.slice(points, outer, part, 1), outer, outer + 1,
                                       Shape(shape.size() - outer, 1)));
  return node.map(shape, indices, input, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(batch);
    for (int64_t part : llvm::seq(depth))
      position.push_back(x.checkIndex(x[part], data[batch + part]));
    for (int64_t axis : llvm::seq<int64_t>(outer, std::ssize(shape)))
      position.push_back(x.index(axis));
    return x.extract(depth, position);
  });
}

Value tile(Emitter &node, Value input, ArrayRef<Dim> repeats) {
  Value result = input;
  for (int64_t axis : llvm::seq(getRank(input))) {
    Dim size = getShape(input)[axis];
    const Dim &count = repeats[axis];
    if (count == 1)
      continue;
    result = node.replaceAxes(result, axis, axis + 1, {1, size});
    Shape shape = getShape(result);
    shape[axis] = count;
    result = node.replaceAxes(node.broadcast(result, shape), axis, axis + 2, count * size);
  }
  return result;
}

FailureOr<Value> squeeze(NodeBase &node, Value input, ArrayRef<int64_t> axes) {
  Shape shape, from = getShape(input);
  for (auto [axis, size] : llvm::enumerate(from)) {
    bool isNamed = llvm::is_contained(axes, static_cast<int64_t>(axis));
    if (isNamed && !node.assume({Relation::Equal, size, 1}, "a size"))
      return node.refuseImpossible("axis {0} must have size 1, but has {1}", axis, size);
    if (isNamed)
      size = 1;
    // The result has one rank. So a size that varies stays, and must not turn out to be 1.
    if (axes.empty() && !size.isConstant() &&
        !node.getFacts().excludes(Claim{Relation::Equal, size, 1}) &&
        !node.assume({Relation::AtLeast, size, 2}, "a size",
                     "with no axes given it would drop that axis; compile for that size alone"))
      return node.refuse("the result's rank depends on whether {0} is 1", size.describe());
    if (axes.empty() ? size != 1 : !isNamed)
      shape.push_back(size);
  }
  return node.reshape(getCorner(node, input, from), shape);
}

FailureOr<Value> joinMany(NodeBase &node, ArrayRef<Value> inputs, bool isUnsigned,
                          Scalar (*join)(Scalar, Scalar)) {
  Value total = inputs.consume_front();
  while (!inputs.empty()) {
    SmallVector<Value> group = {total};
    llvm::append_range(group, inputs.take_front(widestJoin - 1));
    inputs = inputs.drop_front(group.size() - 1);
    if (failed(node.broadcastTogether(group)))
      return failure();
    total = node.map(group, [&](const MapScope &x) {
      Scalar joined = x[0].withSign(isUnsigned);
      for (size_t at : llvm::seq<size_t>(1, group.size()))
        joined = join(joined, x[at].withSign(isUnsigned));
      return joined;
    });
  }
  return total;
}

// A blocked scan: each block is scanned alone, starting from the scan of the earlier blocks'
// totals. The work is linear, and a long sum has far less rounding error than a sequential one.
Value accumulate(Emitter &node, Value input, int64_t axis, Scalar (*join)(Scalar, Scalar),
                 double identity, bool exclusive, bool reverse) {
  constexpr int64_t block = 16;
  Shape shape = getShape(input);
  Dim size = shape[axis];
  int64_t rank = getRank(input);
  Type element = getElementTypeOrSelf(input);
  auto joinRange = [&](const MapScope &x, Scalar begin, Scalar end, Scalar initial) {
    SmallVector<Scalar> position = x.indices(rank);
    end = minimum(end, x.dim(size));
    return loop(begin, end, initial, [&](Scalar index, Scalar total) {
      position[axis] = index;
      return join(total, x.extract(0, position));
    });
  };
  SmallVector<Value> tables = {input};
  if (size.upperBound() > block) {
    Shape blocks = shape;
    blocks[axis] = size.ceilDiv(block);
    Value totals = node.map(blocks, {}, input, [&](const MapScope &x) {
      Scalar begin = x.index(axis) * block, end = begin + block;
      return joinRange(x, begin, end, x.constant(element, identity));
    });
    tables.push_back(accumulate(node, totals, axis, join, identity, /*exclusive=*/true, reverse));
  }
  return node.map(shape, {}, tables, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(rank);
    Scalar here = position[axis], edge = exclusive == reverse ? here + 1 : here;
    position[axis] = here.apply<arith::ShRUIOp>(x.dim(llvm::Log2_64(block)));
    Scalar first = position[axis] * block;
    Scalar initial = tables.size() > 1 ? x.extract(1, position) : x.constant(element, identity);
    return joinRange(x, reverse ? edge : first, reverse ? first + block : edge, initial);
  });
}

Value locate(Emitter &node, Value input, Value wanted, int64_t axis, bool last, Type element) {
  Value candidates = node.map({input, wanted}, [&](const MapScope &x) {
    Scalar matches = equal(x[0], x[1]);
    if (x[0].isFloat())
      matches = matches | isNaN(x[0]);
    Scalar index = convert(x.index(axis), node.builder.getI32Type());
    return choose(matches, index, index.constant(last ? 0 : maxSize));
  });
  return node.convert(node.reduce(candidates, last ? Combiner::Max : Combiner::Min, axis), element);
}

Value logSumShifted(Emitter &node, Value input, Value shift, ArrayRef<int64_t> axes) {
  Value powers = node.map({input, shift},
                          [](const MapScope &x) { return (x[0] - x[1]).apply<math::ExpOp>(); });
  return node.map(node.reduce(powers, Combiner::Sum, axes),
                  [](const MapScope &x) { return x[0].apply<math::LogOp>(); });
}

Value normalizeLocally(Emitter &node, Value input, int64_t axis, int64_t size, double bias,
                       double alpha, double beta) {
  return node.map(getShape(input), input, input, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(getRank(input));
    Scalar first = position[axis] - x.dim((size - 1) / 2), begin = x.dim(0), end = x.dim(size);
    Scalar total = loop(begin, end, x[0].constant(0), [&](Scalar tap, Scalar carried) {
      position[axis] = first + tap;
      Scalar neighbour = x.extract(1, position);
      return carried + neighbour * neighbour;
    });
    Scalar base = total * alpha + bias;
    return x[0] / base.apply<math::PowFOp>(base.constant(beta));
  });
}

} // namespace inlay
