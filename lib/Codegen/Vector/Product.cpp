// Emits the loop of a register tile over K.
#include "Product.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace inlay {

Values Product::getZeros(TileEmitter &e) const {
  return Values(rows.size() * columns.size(),
                e.constant(encoding.getResultType(), 0, e.floatLanes));
}

/// Widens narrow weights in registers. `member` picks one of a pair of bf16.
Value Product::loadRight(TileEmitter &e, size_t vector, const Index &k, int64_t member) const {
  Type right = encoding.getRhsType(), entry = getEntryType();
  Type wide = VectorType::get(e.floatLanes, encoding.getAccumulatorType());
  Value loaded = e.load(e.advance(columns[vector], entry, k * columnStep), entry, lanes[vector]);
  if (encoding.getLhsType() == right)
    return loaded;
  if (encoding.getGroup() == 1)
    return isa<FloatType>(right) ? Value(arith::ExtFOp::create(e, wide, loaded))
                                 : arith::SIToFPOp::create(e, wide, loaded);
  // Each member is loaded anew, since a pair that waits for its second step takes a register.
  if (auto load = loaded.getDefiningOp<LLVM::LoadOp>())
    load.setVolatile_(true);
  Value bits = member == 0
                   ? Value(arith::ShLIOp::create(e, loaded, e.constant(entry, 16, e.floatLanes)))
                   : arith::AndIOp::create(e, loaded, e.constant(entry, -65536, e.floatLanes));
  return arith::BitcastOp::create(e, wide, bits);
}

void Product::addStep(TileEmitter &e, const Index &k, LoadLeft loadLeft,
                      MutableArrayRef<Value> accumulators) const {
  for (int64_t member = 0; member < countMembers(); ++member) {
    // With one row, a vector is loaded where it is used, and takes no register for long.
    Values vectors(columns.size());
    if (rows.size() > 1)
      for (auto [number, vector] : llvm::enumerate(vectors))
        vector = loadRight(e, number, k, member);
    auto getVector = [&](size_t number) {
      return vectors[number] ? vectors[number] : loadRight(e, number, k, member);
    };
    for (size_t row = 0; row < rows.size(); ++row) {
      Value broadcast = loadLeft(row, member);
      MutableArrayRef<Value> sums = accumulators.slice(row * columns.size(), columns.size());
      size_t number = 0;
      for (; instruction->emitPair && number + 1 < sums.size(); number += 2)
        instruction->emitPair(e, broadcast, {getVector(number), getVector(number + 1)},
                              sums.slice(number, 2));
      for (; number < sums.size(); ++number)
        sums[number] = instruction->emit(e, broadcast, getVector(number), sums[number]);
    }
  }
}

bool Product::broadcastsLanes(const TileEmitter &e) const {
  size_t registers = rows.size() * (columns.size() + 1) + columns.size();
  return e.target.multipliesByLane() && rowStep == 1 &&
         std::cmp_less_equal(registers, e.target.vectorRegisters);
}

Values Product::addSteps(TileEmitter &e, const Index &first, int64_t count,
                         ValueRange accumulators) const {
  Type left = encoding.getLhsType();
  int64_t group = encoding.getStoredGroup();
  Values next = accumulators, leftVectors;
  if (broadcastsLanes(e) && count * countMembers() == e.floatLanes)
    for (Value row : rows)
      leftVectors.push_back(
          e.loadUnaligned(e.advance(row, left, first * group),
                          VectorType::get(e.floatLanes, encoding.getAccumulatorType())));
  for (int64_t step = 0; step < count; ++step) {
    Index k = first + step;
    if (step * prefetchStep % panelWidth == 0)
      for (Value address : prefetches)
        e.prefetch(e.advance(address, getEntryType(), k * prefetchStep));
    auto loadLeft = [&](size_t row, int64_t member) -> Value {
      if (!leftVectors.empty())
        return vector::ExtractOp::create(e, leftVectors[row], step * countMembers() + member);
      return e.loadUnaligned(e.advance(rows[row], left, (k * group + member) * rowStep),
                             encoding.getAccumulatorType());
    };
    addStep(e, k, loadLeft, next);
  }
  return next;
}

Values Product::addAllSteps(TileEmitter &e, ValueRange accumulators) const {
  // Enough multiply-adds in one round to hide the loop's own instructions.
  constexpr int64_t shortestLoop = 5;
  int64_t unroll = broadcastsLanes(e)                               ? e.floatLanes / countMembers()
                   : accumulators.size() > 16 || countMembers() > 1 ? 2
                                                                    : 4;
  std::optional<int64_t> known = steps.getConstant();
  if (known && *known < shortestLoop)
    return addSteps(e, 0, *known, accumulators);
  bool divides = (known ? *known : stepsDivisor) % unroll == 0;
  Index whole = divides ? steps : steps / unroll * unroll;
  auto addRounds = [&](const Index &begin, const Index &end, int64_t count, ValueRange initial,
                       StringRef mark) {
    Values result = e.loop(begin, end, count, initial, [&](const Index &k, ValueRange in) {
      return addSteps(e, k, count, in);
    });
    if (auto loop = result[0].getDefiningOp<scf::ForOp>(); loop && result[0] != initial[0])
      loop->setAttr(mark, e.getUnitAttr());
    return result;
  };
  Values result = addRounds(0, whole, unroll, accumulators, kernel::productLoopAttr);
  return divides ? result : addRounds(whole, steps, 1, result, kernel::remainderLoopAttr);
}

Values Product::sumUnscaled(TileEmitter &e) const {
  return addAllSteps(e, Values(rows.size() * columns.size(),
                               e.constant(encoding.getAccumulatorType(), 0, e.floatLanes)));
}

Values Product::accumulateBlock(TileEmitter &e, ValueRange accumulators) const {
  Type f32 = e.getF32Type();
  Values sums = sumUnscaled(e);
  for (auto [number, sum] : llvm::enumerate(sums)) {
    size_t row = number / columns.size(), vector = number % columns.size();
    Value left = e.load(e.advance(rows[row], f32, steps * rowStep), f32);
    Value right = e.load(e.advance(columns[vector], f32, steps * columnStep), f32, lanes[vector]);
    // The scale of the activations comes last, since only that may be near the ends of f32.
    Value total = arith::MulFOp::create(e, arith::SIToFPOp::create(e, right.getType(), sum), right);
    sum = e.multiplyAdd(total, e.splat(left, e.floatLanes), accumulators[number]);
  }
  return sums;
}

Values Product::accumulate(TileEmitter &e, ValueRange accumulators) const {
  if (!encoding.isScaled())
    return addAllSteps(e, accumulators);
  int64_t words = encoding.countSteps(encoding.getBlock());
  return e.loop(0, steps, words, accumulators, [&](const Index &first, ValueRange totals) {
    Product block = *this;
    block.steps = words - 1;
    for (const auto &[addresses, step] :
         {std::pair(&block.rows, rowStep), std::pair(&block.columns, columnStep),
          std::pair(&block.prefetches, Dim(prefetchStep))})
      for (Value &address : *addresses)
        address = e.advance(address, getEntryType(), first * step);
    return block.accumulateBlock(e, totals);
  });
}

Value Product::locateColumn(TileEmitter &e, Value panels, const Dim &panelStride,
                            const Index &first, int64_t alignment, int64_t column) const {
  auto offset = [&](const Index &at) { return at / panelWidth * panelStride + at % panelWidth; };
  return e.advance(panels, getEntryType(),
                   alignment % panelWidth == 0 ? first / panelWidth * panelStride + offset(column)
                                               : offset(first + column));
}

} // namespace inlay
