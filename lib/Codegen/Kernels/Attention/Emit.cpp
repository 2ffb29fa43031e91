// The tile of attention: some queries, whose rows of scores never leave the thread's scratch
// memory. Several queries share each strip of packed keys and values; one alone reads them in
// place.
#include "../../Tile/RegisterTile.h"
#include "../../Vector/Product.h"
#include "../../Vector/Region.h"
#include "../../Vector/Rounding.h"
#include "Attention.h"
#include "inlay/Math/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace inlay {

namespace {

class AttentionTile {
public:
  AttentionTile(TileEmitter &e, kernel::AttentionOp op, const DotInstruction &instruction)
      : e(e), op(op), blank(getEncoding(op), instruction), queries(op.getTile()[1]),
        registers{op.getRegistersAttr()[0], op.getRegistersAttr()[1]},
        batchRank(op.getOutput().getType().getRank() - 2),
        keys(op.getValue().getType().getSizes()[batchRank]),
        paddedKeys(keys.ceilDiv(e.floatLanes) * e.floatLanes),
        // An odd number of cache lines keeps the rows in different cache sets.
        scoreStride((llvm::divideCeilSigned(keys.upperBound(), panelWidth) | 1) * panelWidth),
        queryWords(op.getScaled() ? blank.encoding.countSteps(blank.encoding.getBlock()) : 0),
        scores(e.getScratch(queries * (scoreStride + 1 + queryWords) * 4)) {}

  void emit() {
    if (op.getScaled())
      forEachRows([&](const Index &first, int64_t rows) { roundQueries(first, rows); });
    if (queries == 1)
      e.forEachVector(keys, e.floatLanes, {},
                      [&](const Index &key, const Lanes &lanes, ValueRange) {
                        storeScores(0, key, lanes, multiplyKeysInPlace(key));
                        return Values();
                      });
    else
      forEachTile(keys, [&](const auto &...tile) { multiplyKeys(tile...); });
    forEachRows([&](const Index &first, int64_t rows) { findLargest(first, rows); });
    e.loop(0, queries == 1 ? 1 : e.getSize(1), 1, [&](const Index &row) { exponentiate(row); });
    forEachTile(op.getValue().getType().getSizes().back(),
                [&](const auto &...tile) { multiplyValues(tile...); });
  }

private:
  Index getOffset(Value view, const Index &row) {
    return e.getFlatOffset(e.getOffset(0), view, 0, batchRank) +
           row * kernel::getViewType(view).getStrides()[batchRank];
  }

  Value locate(Value view, const Index &row, const Index &column = 0) {
    return e.advance(e.getAddress(view), f32,
                     getOffset(view, row) + column * kernel::getViewType(view).getStrides().back());
  }

  // A row counts from the tile's first query.
  Value locateScore(const Index &row, const Index &key) {
    return e.advance(scores, f32, key + row * scoreStride);
  }
  Value locateReciprocal(const Index &row) { return locateScore(queries, row); }

  /// Where the product with the keys reads a query.
  Value locateQuery(const Index &row) {
    return op.getScaled() ? locateScore(queries, row * queryWords + queries)
                          : locate(op.getQuery(), e.getOffset(1) + row);
  }

  void roundQueries(const Index &firstRow, int64_t rows) {
    Values sources, targets;
    for (int64_t row = 0; row < rows; ++row) {
      sources.push_back(locate(op.getQuery(), e.getOffset(1) + firstRow + row));
      targets.push_back(locateQuery(firstRow + row));
    }
    roundRows(e, sources, targets, blank.encoding.getBlock(), blank.encoding.getBlock());
  }

  /// A product over so many values.
  Values multiply(Product product, const Dim &depth) {
    product.steps = depth.ceilDiv(product.encoding.getGroup());
    return op.getScaled() ? product.accumulateBlock(e, product.getZeros(e))
                          : product.accumulate(e, product.getZeros(e));
  }

  void forEachRows(TileEmitter::Unrolled body) {
    if (queries == 1)
      return body(0, 1);
    e.forEachRun(1, registers.rows, body);
  }

  /// Covers `length` columns with strips of registers, and each strip with tiles of rows.
  void forEachTile(const Dim &length,
                   function_ref<void(Index, int64_t, Index, ArrayRef<Lanes>)> body) {
    auto strip = [&](const Index &column, ArrayRef<Lanes> lanes) {
      forEachRows([&](const Index &row, int64_t rows) { body(row, rows, column, lanes); });
    };
    int64_t width = registers.columns;
    Dim whole = length.floorDiv(width) * width;
    e.loop(0, whole, width,
           [&](const Index &first) { strip(first, e.splitIntoRegisters(width, width)); });
    if (!length.isConstant())
      e.loop(whole, length, e.floatLanes, [&](const Index &first) {
        strip(first, Lanes{e.floatLanes, e.min(Index(length) - first, e.floatLanes)});
      });
    else if (whole != length)
      strip(whole, e.splitIntoRegisters(length - whole, width));
  }

  void addPanels(Product &product, Value panels, const Index &first, ArrayRef<Lanes> lanes) {
    int64_t alignment = lanes.size() > 1 ? registers.columns : e.floatLanes;
    for (int64_t vector = 0; vector < std::ssize(lanes); ++vector)
      product.columns.push_back(product.locateColumn(
          e, locate(panels, 0), kernel::getViewType(panels).getStrides()[batchRank], first,
          alignment, vector * e.floatLanes));
  }

  /// Scales a vector of products, and stores it with -inf in the lanes past the last key.
  void storeScores(const Index &row, const Index &key, const Lanes &lanes, Value accumulators) {
    Value scale = e.constant(f32, op.getScale().convertToDouble(), e.floatLanes), value;
    if (op.getBias()) {
      Value bias = e.load(locate(op.getBias(), e.getOffset(1) + row, key), f32, lanes,
                          op.getBias().getType().getStrides().back());
      value = e.multiplyAdd(accumulators, scale, e.splat(bias, e.floatLanes));
    } else {
      value = arith::MulFOp::create(e, accumulators, scale);
    }
    Value lowest = e.constant(f32, -std::numeric_limits<double>::infinity());
    e.store(e.keepActive(value, lanes, lowest), locateScore(row, key), e.wholeVector());
  }

  /// The products of the one query with a vector's worth of keys. The last key stands in for those
  /// past it.
  Value multiplyKeysInPlace(const Index &firstKey) {
    Values rows, accumulators(e.floatLanes, e.constant(f32, 0, e.floatLanes));
    for (int64_t key = 0; key < e.floatLanes; ++key)
      rows.push_back(locate(op.getKey(), e.min(firstKey + key, keys - 1)));
    Dim stride = op.getKey().getType().getStrides().back();
    accumulators = e.forEachVector(
        op.getQuery().getType().getSizes().back(), e.floatLanes, accumulators,
        [&](const Index &k, const Lanes &lanes, ValueRange carried) {
          Value query = e.load(locate(op.getQuery(), e.getOffset(1), k), f32, lanes);
          Values next;
          for (auto [row, sum] : llvm::zip_equal(rows, carried)) {
            Value key = e.load(e.advance(row, f32, k * stride), f32, lanes, stride);
            next.push_back(e.multiplyAdd(
                query, e.keepActive(key, stride == 0 ? lanes : e.wholeVector(), e.constant(f32, 0)),
                sum));
          }
          return next;
        });
    e.transpose(accumulators);
    for (size_t half = accumulators.size() / 2; half > 0; half /= 2)
      for (size_t at = 0; at < half; ++at)
        accumulators[at] = arith::AddFOp::create(e, accumulators[at], accumulators[at + half]);
    return accumulators.front();
  }

  void multiplyKeys(const Index &firstRow, int64_t rows, const Index &firstKey,
                    ArrayRef<Lanes> lanes) {
    Product product = blank;
    for (int64_t row = 0; row < rows; ++row)
      product.rows.push_back(locateQuery(firstRow + row));
    addPanels(product, op.getKeyPanels(), firstKey, lanes);
    product.lanes.assign(lanes);
    for (auto [number, sum] :
         llvm::enumerate(multiply(product, op.getQuery().getType().getSizes().back()))) {
      auto vector = static_cast<int64_t>(number % lanes.size());
      storeScores(firstRow + static_cast<int64_t>(number / lanes.size()),
                  firstKey + vector * e.floatLanes, lanes[vector], sum);
    }
  }

  /// Leaves each row's largest score in the place of its reciprocal. All rows go through one loop,
  /// so that they hide each other's latency.
  void findLargest(const Index &firstRow, int64_t rows) {
    auto larger = [&](Value next, Value sofar) { return e.runningMax(next, sofar); };
    Values largest(rows, e.constant(f32, -std::numeric_limits<double>::infinity(), e.floatLanes));
    largest =
        e.loop(0, paddedKeys, e.floatLanes, largest, [&](const Index &key, ValueRange carried) {
          Values next;
          for (int64_t row = 0; row < rows; ++row)
            next.push_back(larger(e.load(locateScore(firstRow + row, key), f32, e.wholeVector()),
                                  carried[row]));
          return next;
        });
    for (int64_t row = 0; row < rows; ++row)
      e.store(e.reduceLanes(largest[row], larger), locateReciprocal(firstRow + row));
  }

  /// Replaces a row's scores by exp(score - largest), and stores the reciprocal of their total.
  void exponentiate(const Index &row) {
    Value largest = e.load(locateReciprocal(row), f32);
    auto add = [&](Value a, Value b) -> Value { return arith::AddFOp::create(e, a, b); };
    auto sumPowers = [&](const Dim &first, const Dim &end, int64_t width) {
      Values accumulators =
          e.loop(first, end, width, Values(2, e.constant(f32, 0, width)),
                 [&](const Index &key, ValueRange in) {
                   Value address = locateScore(row, key),
                         score = e.load(address, f32, {width, width});
                   Value shifted = arith::SubFOp::create(e, score, e.splat(largest, width));
                   Value power = buildExpOfNonPositive(e, e.getLoc(), shifted, e.target);
                   e.store(power, address, {width, width});
                   return Values{add(in[0], power),
                                 op.getScaled() ? e.multiplyAdd(power, power, in[1]) : in[1]};
                 });
      return std::pair(e.reduceLanes(accumulators[0], add), e.reduceLanes(accumulators[1], add));
    };
    Dim pairs = paddedKeys.floorDiv(2 * e.floatLanes) * (2 * e.floatLanes);
    Value total, squares;
    std::tie(total, squares) = sumPowers(0, pairs, 2 * e.floatLanes);
    if (pairs != paddedKeys) {
      auto [rest, restOfSquares] = sumPowers(pairs, paddedKeys, e.floatLanes);
      total = add(total, rest);
      squares = add(squares, restOfSquares);
    }

    // A sum is at least 1, unless it is NaN or there are no keys.
    Value one = e.constant(f32, 1);
    if (op.getNanToZero())
      e.when(arith::CmpFOp::create(e, arith::CmpFPredicate::UNO, total, total), [&] {
        e.loop(0, paddedKeys, e.floatLanes, [&](const Index &key) {
          e.store(e.constant(f32, 0), locateScore(row, key), e.wholeVector());
        });
      });
    total = op.getNanToZero() ? e.runningMax(total, one) : e.runningMax(one, total);
    e.store(arith::DivFOp::create(e, one, total), locateReciprocal(row));
    if (op.getScaled())
      roundPowers(row, e.runningMax(squares, one));
  }

  /// Replaces a row's powers by their words. The sum of their squares is at least 1.
  void roundPowers(const Index &row, Value squares) {
    Value scale = arith::MulFOp::create(e, math::SqrtOp::create(e, squares),
                                        e.constant(f32, 1 / roundedRowLength));
    Value factor = arith::DivFOp::create(e, e.constant(f32, 1), scale);
    auto round = [&](const Dim &first, const Dim &end, int64_t width) {
      e.loop(first, end, width, [&](const Index &key) {
        Value powers = e.load(locateScore(row, key), f32, {width, width});
        e.store(roundToI16(e, powers, e.splat(factor, width)),
                e.advance(locateScore(row, 0), e.getI16Type(), key), {width, width});
      });
    };
    Dim pairs = paddedKeys.floorDiv(2 * e.floatLanes) * (2 * e.floatLanes);
    round(0, pairs, 2 * e.floatLanes);
    round(pairs, paddedKeys, e.floatLanes);
    e.store(scale, locateScore(row, keys.ceilDiv(2)));
  }

  /// Finishes a tile of the output, P.V: the unnormalized probabilities in scratch memory times the
  /// values, and then times the reciprocal of each row's total.
  void multiplyValues(const Index &firstRow, int64_t rows, const Index &firstColumn,
                      ArrayRef<Lanes> lanes) {
    Product product = blank;
    for (int64_t row = 0; row < rows; ++row)
      product.rows.push_back(locateScore(firstRow + row, 0));
    if (queries == 1) {
      for (int64_t vector = 0; vector < std::ssize(lanes); ++vector)
        product.columns.push_back(locate(op.getValue(), 0, firstColumn + vector * e.floatLanes));
      product.columnStep = op.getValue().getType().getStrides()[batchRank];
    } else {
      addPanels(product, op.getValuePanels(), firstColumn, lanes);
    }
    product.lanes.assign(lanes);
    for (auto [number, sum] : llvm::enumerate(multiply(product, keys))) {
      Index row = firstRow + static_cast<int64_t>(number / lanes.size());
      auto vector = static_cast<int64_t>(number % lanes.size());
      Value reciprocal = e.splat(e.load(locateReciprocal(row), f32), e.floatLanes);
      emitEpilogue(
          e, arith::MulFOp::create(e, sum, reciprocal),
          [&](Value view) { return getOffset(view, e.getOffset(1) + row); },
          firstColumn + vector * e.floatLanes, lanes[vector]);
    }
  }

  TileEmitter &e;
  kernel::AttentionOp op;
  Product blank;
  Type f32 = e.getF32Type();
  int64_t queries;
  RegisterTile registers;
  size_t batchRank;
  Dim keys, paddedKeys;
  int64_t scoreStride, queryWords;
  Value scores;
};

} // namespace

LogicalResult AttentionKernel::emit(TileEmitter &e) const {
  auto op = cast<kernel::AttentionOp>(*e.op);
  const DotInstruction *instruction = e.findInstruction(op.getInstructionAttr(), getEncoding(op));
  if (!instruction || failed(e.requireRecorded(op.getRegistersAttr(), "registers")))
    return failure();
  AttentionTile(e, op, *instruction).emit();
  return success();
}

} // namespace inlay
