// A merge sort with a map for each round. Each element of a merged run finds itself by binary
// search, so a round has no order among its elements and runs in vectors. Runs stop growing at the
// count that is wanted, and from then on each round halves the row.
#include "Sorting.h"

namespace inlay {
namespace {

/// A sort key: an unsigned integer of 32 or 64 bits, which is greater for an element that sorts
/// earlier.
Scalar getKey(Scalar element, SortOrder order) {
  int bits = element.type().getIntOrFloatBitWidth() > 32 ? 64 : 32;
  Type integer = element.builder->getIntegerType(bits);
  double signBit = -std::ldexp(1.0, bits - 1);
  Scalar key = element;
  if (element.isFloat()) {
    Scalar raw = element.create<arith::BitcastOp>(integer, element.value);
    Scalar flipped = raw ^ raw.constant(signBit);
    // Negation, unlike inversion, gives both zeros one key.
    key = choose(raw < 0, -raw, flipped);
    key = choose(isNaN(element), key.constant(-1), key);
  } else {
    key = convert(element, integer);
    if (!element.isUnsigned)
      key = key ^ key.constant(signBit);
  }
  return (order == SortOrder::Descending ? key : ~key).withSign(true);
}

// An item is an i64 with `maxSize` minus the element's position in the low half, and its key in the
// high half if that fits. So all items differ, and the 0 that a read outside a table gives sorts
// last.

Scalar getPosition(Scalar item) {
  Scalar low = convert(item, item.builder->getI32Type());
  return low.constant(maxSize) - low;
}

Value buildItems(Emitter &e, Value keys, bool areWide) {
  return e.map(keys, [&](const MapScope &x) {
    Type i64 = e.builder.getI64Type();
    Scalar low = convert(x.dim(maxSize) - x.index(1), i64);
    return areWide ? low : convert(x[0].withSign(true), i64) * 0x1p32 | low;
  });
}

/// Merges pairs of runs, and keeps the first `kept` items of each. Both lengths are powers of two.
/// `wideKeys` is null if the items hold their keys.
Value mergeRuns(Emitter &e, Value items, Value wideKeys, int64_t run, int64_t kept,
                const Dim &size) {
  SmallVector<Value> tables = {items};
  if (wideKeys)
    tables.push_back(wideKeys);
  return e.map({getShape(items).front(), size}, {}, tables, [&](const MapScope &x) {
    Scalar row = x.index(0), here = x.index(1), place = here & x.dim(kept - 1);
    Scalar left = (here - place) * x.dim(2 * run / kept), right = left + x.dim(run);
    auto read = [&](Scalar start, Scalar offset) {
      Scalar at = choose(offset < x.dim(run), start + offset, x.dim(-1));
      return x.extract(0, {row, at}).withSign(true);
    };
    auto isBefore = [&](Scalar a, Scalar b) {
      if (!wideKeys)
        return a > b;
      Scalar first = x.extract(1, {row, toIndex(getPosition(a))}).withSign(true);
      Scalar second = x.extract(1, {row, toIndex(getPosition(b))});
      return choose(equal(first, second), a > b, first > second);
    };
    Scalar fromLeft = searchLast(x, place, std::min(run, kept - 1), [&](Scalar count) {
      Scalar last = read(left, count - 1);
      return isBefore(last, read(right, place - count));
    });
    Scalar a = read(left, fromLeft), b = read(right, place - fromLeft);
    return choose(isBefore(a, b), a, b);
  });
}

} // namespace

Scalar searchLast(const MapScope &x, Scalar most, int64_t boundOfMost,
                  function_ref<Scalar(Scalar)> holds) {
  int64_t bits = llvm::bit_width(static_cast<uint64_t>(boundOfMost));
  Scalar begin = x.dim(0), end = x.dim(bits);
  Type i32 = begin.builder->getI32Type();
  return toIndex(loop(begin, end, x.constant(i32, 0), [&](Scalar round, Scalar found) {
    Scalar bit = convert(end - round - 1, i32);
    Scalar next = found + found.constant(1).apply<arith::ShLIOp>(bit), count = toIndex(next);
    Scalar isAllowed = count <= most;
    return choose(isAllowed & holds(count), next, found);
  }));
}

Value sortPositions(Emitter &e, Value input, bool isUnsigned, SortOrder order, const Dim &count) {
  Shape shape = getShape(input);
  Dim size = std::exchange(shape.back(), count), rows = product(ArrayRef(shape).drop_back());
  Value keys = e.map(e.reshape(input, {rows, size}),
                     [&](const MapScope &x) { return getKey(x[0].withSign(isUnsigned), order); });
  bool areWide = getElementTypeOrSelf(keys).isInteger(64);
  Value items = buildItems(e, keys, areWide);
  auto longest = static_cast<int64_t>(llvm::bit_ceil<uint64_t>(count.upperBound()));
  // Each run holds the best of `covered` elements.
  for (int64_t covered = 1; covered < size.upperBound(); covered *= 2) {
    int64_t run = std::min(covered, longest), kept = std::min(2 * covered, longest);
    Dim length = 2 * covered >= size.upperBound() ? count
                 : kept > run                     ? size
                                                  : size.ceilDiv(2 * covered) * kept;
    items = mergeRuns(e, items, areWide ? keys : Value(), run, kept, length);
  }
  Value positions = e.map({rows, count}, {}, items, [](const MapScope &x) {
    return getPosition(x.extract(0, x.indices(2)));
  });
  return e.reshape(positions, shape);
}

FailureOr<Selection> selectFirst(NodeBase &node, Value input, bool isUnsigned, SortOrder order,
                                 const Dim &count) {
  Dim size = getShape(input).back();
  if (failed(node.checkSizes(count, "k")))
    return failure();
  if (!node.assume({Relation::AtLeast, size, count}, "an axis"))
    return node.refuseImpossible("'k' is {0}, but there are only {1} elements", count, size);
  Value positions = sortPositions(node, input, isUnsigned, order, count);
  Value values = node.map(getShape(positions), positions, input, [&](const MapScope &x) {
    SmallVector<Scalar> position = x.indices(getRank(input) - 1);
    position.push_back(toIndex(x[0]));
    return x.extract(1, position);
  });
  return Selection{values, positions};
}

} // namespace inlay
