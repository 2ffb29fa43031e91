// The tile of attention: a few queries, whose rows of scores never leave the thread's scratch
// memory.
#include "../Tile/Schedule.h"
#include "Kernels.h"
#include "Product.h"
#include "inlay/Math/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace inlay {

namespace {

enum Source : uint8_t { Query, KeyPanels, ValueRows, Bias };

class AttentionTile {
public:
  AttentionTile(TileEmitter &e, kernel::AttentionOp op, const Index &firstRow, int64_t rows)
      : e(e), op(op), firstRow(firstRow), rows(rows),
        batchRank(op.getOutput().getType().getRank() - 2),
        keys(getType(ValueRows).getSizes()[batchRank]),
        paddedKeys(keys.ceilDiv(e.floatLanes) * e.floatLanes),
        // An odd number of cache lines keeps the rows in different cache sets.
        scoreStride((llvm::divideCeilSigned(keys.upperBound(), panelWidth) | 1) * panelWidth),
        scores(e.getScratch(op.getTile()[1] * scoreStride * 4)) {}

  void emit() {
    forEachStrip(keys, [&](const Index &first, ArrayRef<Lanes> lanes) { score(first, lanes); });
    Values factors = exponentiate();
    forEachStrip(getType(ValueRows).getSizes().back(),
                 [&](const Index &first, ArrayRef<Lanes> lanes) { weigh(first, lanes, factors); });
  }

private:
  kernel::ViewType getType(Source source) { return kernel::getViewType(op.getSources()[source]); }
  int64_t getStripWidth() {
    return getWidestTile(e.target, getMultiplier(e.target, f32), op.getTile()[1]);
  }

  Index getOffset(Value view, const Index &row) {
    return e.getFlatOffset(e.getOffset(0), view, 0, batchRank) +
           row * kernel::getViewType(view).getStrides()[batchRank];
  }

  Value locate(Source source, const Index &row, const Index &column = 0) {
    Value view = op.getSources()[source];
    return e.advance(e.getAddress(view), f32,
                     getOffset(view, row) + column * getType(source).getStrides().back());
  }

  Value locateScore(int64_t row, const Index &key) {
    return e.advance(scores, f32, key + row * scoreStride);
  }

  /// Covers `length` columns with strips of as many registers as fit, and the rest with fewer.
  void forEachStrip(const Dim &length, function_ref<void(const Index &, ArrayRef<Lanes>)> body) {
    int64_t width = getStripWidth();
    Dim whole = length.floorDiv(width) * width;
    e.loop(0, whole, width,
           [&](const Index &first) { body(first, e.splitIntoRegisters(width, width)); });
    if (!length.isConstant())
      e.loop(whole, length, e.floatLanes, [&](const Index &first) {
        body(first, Lanes{e.floatLanes, e.min(Index(length) - first, e.floatLanes)});
      });
    else if (whole != length)
      body(whole, e.splitIntoRegisters(length - whole, width));
  }

  /// Stores the scores of a strip of keys, with -inf in the lanes past the last key.
  void score(const Index &firstKey, ArrayRef<Lanes> lanes) {
    Product product;
    for (int64_t row = 0; row < rows; ++row)
      product.rows.push_back(locate(Query, firstRow + row));
    int64_t alignment = lanes.size() > 1 ? getStripWidth() : e.floatLanes;
    for (int64_t vector = 0; vector < std::ssize(lanes); ++vector)
      product.columns.push_back(locateColumn(e, locate(KeyPanels, 0),
                                             getType(KeyPanels).getStrides()[batchRank], firstKey,
                                             alignment, vector * e.floatLanes));
    product.lanes.assign(lanes);
    product.depth = getType(Query).getSizes().back();
    Values sums = product.accumulate(e, product.getZeros(e));

    Value scale = e.constant(f32, op.getScale().convertToDouble(), e.floatLanes);
    Value lowest = e.constant(f32, -std::numeric_limits<double>::infinity());
    for (auto [number, sum] : llvm::enumerate(sums)) {
      auto row = static_cast<int64_t>(number / lanes.size());
      auto vector = static_cast<int64_t>(number % lanes.size());
      Index key = firstKey + vector * e.floatLanes;
      Value value;
      if (op.getSources().size() > Bias) {
        Value bias = e.load(locate(Bias, firstRow + row, key), f32, lanes[vector],
                            getType(Bias).getStrides().back());
        value = e.multiplyAdd(sum, scale, e.splat(bias, e.floatLanes));
      } else {
        value = arith::MulFOp::create(e, sum, scale);
      }
      e.store(e.keepActive(value, lanes[vector], lowest), locateScore(row, key), e.wholeVector());
    }
  }

  /// Folds each row of scores. All rows go through one loop, so that they hide each other's
  /// latency.
  Values foldRows(double identity, function_ref<Value(int64_t row, Value address)> read,
                  function_ref<Value(Value, Value)> combine) {
    Values totals(rows, e.constant(f32, identity, e.floatLanes));
    totals = e.loop(0, paddedKeys, e.floatLanes, totals, [&](const Index &key, ValueRange carried) {
      Values next;
      for (int64_t row = 0; row < rows; ++row)
        next.push_back(combine(read(row, locateScore(row, key)), carried[row]));
      return next;
    });
    for (Value &total : totals)
      total = e.reduceLanes(total, combine);
    return totals;
  }

  /// Replaces the scores by exp(score - largest), and returns what makes each row sum to one.
  Values exponentiate() {
    Values largest = foldRows(
        -std::numeric_limits<double>::infinity(),
        [&](int64_t, Value address) { return e.load(address, f32, e.wholeVector()); },
        [&](Value next, Value sofar) { return emitRunningMax(e, next, sofar); });
    Values totals = foldRows(
        0,
        [&](int64_t row, Value address) {
          Value score = e.load(address, f32, e.wholeVector());
          Value shifted = arith::SubFOp::create(e, score, e.splat(largest[row], e.floatLanes));
          Value power = buildExpOfNonPositive(e, e.getLoc(), shifted, e.target);
          e.store(power, address, e.wholeVector());
          return power;
        },
        [&](Value a, Value b) -> Value { return arith::AddFOp::create(e, a, b); });

    // A sum is at least 1, unless it is NaN or there are no keys.
    Value one = e.constant(f32, 1);
    for (int64_t row = 0; row < rows; ++row) {
      Value &total = totals[row];
      if (op.getNanToZero())
        e.when(arith::CmpFOp::create(e, arith::CmpFPredicate::UNO, total, total), [&] {
          e.loop(0, paddedKeys, e.floatLanes, [&](const Index &key) {
            e.store(e.constant(f32, 0), locateScore(row, key), e.wholeVector());
          });
        });
      total = op.getNanToZero() ? emitRunningMax(e, total, one) : emitRunningMax(e, one, total);
      total = arith::DivFOp::create(e, one, total);
    }
    return totals;
  }

  /// Finishes a strip of the output: the values, weighted by the rows in scratch memory.
  void weigh(const Index &firstColumn, ArrayRef<Lanes> lanes, ValueRange factors) {
    Product product;
    for (int64_t row = 0; row < rows; ++row)
      product.rows.push_back(locateScore(row, 0));
    for (int64_t vector = 0; vector < std::ssize(lanes); ++vector)
      product.columns.push_back(locate(ValueRows, 0, firstColumn + vector * e.floatLanes));
    product.lanes.assign(lanes);
    product.columnStep = getType(ValueRows).getStrides()[batchRank];
    product.depth = keys;
    for (auto [number, sum] : llvm::enumerate(product.accumulate(e, product.getZeros(e)))) {
      auto row = static_cast<int64_t>(number / lanes.size());
      auto vector = static_cast<int64_t>(number % lanes.size());
      emitEpilogue(
          e, arith::MulFOp::create(e, sum, e.splat(factors[row], e.floatLanes)),
          [&](Value view) { return getOffset(view, firstRow + row); },
          firstColumn + vector * e.floatLanes, lanes[vector]);
    }
  }

  TileEmitter &e;
  kernel::AttentionOp op;
  Type f32 = e.getF32Type();
  Index firstRow;
  int64_t rows;
  size_t batchRank;
  Dim keys, paddedKeys;
  int64_t scoreStride;
  Value scores;
};

} // namespace

void emitTile(TileEmitter &e, kernel::AttentionOp op) {
  e.forEachUnrolled(
      1, [&](const Index &firstRow, int64_t rows) { AttentionTile(e, op, firstRow, rows).emit(); });
}

} // namespace inlay
