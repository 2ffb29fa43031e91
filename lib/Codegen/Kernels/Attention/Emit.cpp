// The tile of attention for many queries. They lie in the lanes, so the softmax sums no lanes, and
// keys and values are the broadcast side of both products, which needs no panels. The tile takes
// the keys a block at a time, and keeps a running softmax for each strip of queries.
#include "../../Vector/Product.h"
#include "../../Vector/Region.h"
#include "../../Vector/Rounding.h"
#include "Attention.h"
#include "Operands.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace inlay {

namespace {

/// Where the tile keeps things in scratch memory. A *row* has a float for each query of a strip.
struct Layout {
  /// The rows of a strip's own state, which its transposed queries and results follow.
  enum Row : uint8_t { Largest, Total, First, End, Bounds, Queries };
  /// In the row `Bounds`: the keys that some query of the strip visits, and those that all see.
  enum Bound : uint8_t { From, To, SeenFrom, SeenTo };

  Layout(int64_t strip, int64_t queries, int64_t keys, int64_t depth, int64_t width) {
    auto pad = [](int64_t count) {
      return llvm::divideCeilSigned(count + 1, panelWidth) * panelWidth;
    };
    auto take = [&](int64_t count) { return std::exchange(floats, floats + count); };
    resultRow = Queries + pad(depth);
    stateStride = (resultRow + pad(width)) * strip;
    // An odd number of cache lines keeps the rows in different cache sets.
    keyStride = pad(depth) | panelWidth;
    valueStride = pad(width) | panelWidth;
    scores = take(pad(keys) * strip);
    spare = take(pad(std::max({keys, depth, width})) * strip);
    keyBlock = take(keys * keyStride);
    valueBlock = take((keys + 1) * valueStride);
    states = take(llvm::divideCeilSigned(queries, strip) * stateStride);
  }

  int64_t floats = 0, resultRow, stateStride, keyStride, valueStride;
  int64_t scores, spare, keyBlock, valueBlock, states;
};

class AttentionTile : AttentionOperands {
public:
  AttentionTile(TileEmitter &e, kernel::AttentionOp op, const DotInstruction &instruction)
      : AttentionOperands(e, op), op(op), blank(getEncoding(op), instruction),
        height(op.getRegistersAttr()[0]), strip(op.getRegistersAttr()[1]),
        block(op.getKeysInBlockAttr().getInt()),
        layout(strip, op.getTile()[1], block, depth.upperBound(), width),
        scratch(e.getScratch(layout.floats * 4)) {}

  void emit() {
    Values visited =
        e.loop(0, queries, strip, {e.get(keys), e.get(0)}, [&](const Index &first, ValueRange in) {
          auto [from, to] = startStrip(first);
          return Values{e.get(e.min(from, e.wrap(in[0]))), e.get(e.max(to, e.wrap(in[1])))};
        });
    e.loop(e.wrap(visited[0]) / block * block, e.wrap(visited[1]), block, [&](const Index &first) {
      Index count = e.min(Index(keys) - first, block);
      copyKeys(first, count);
      copyValues(first, count);
      e.loop(0, queries, strip, [&](const Index &at) { visitBlock(at, first, count); });
    });
    e.loop(0, queries, e.floatLanes, [&](const Index &first) { finish(first); });
  }

private:
  Value at(const Index &offset) { return e.advance(scratch, f32, offset); }
  /// Of the strip that has this query, and from that query on.
  Value locateState(const Index &number) {
    return at(number / strip * layout.stateStride + number % strip + layout.states);
  }
  Value inRow(Value rows, const Index &row, const Index &lane = 0) {
    return e.advance(rows, f32, row * strip + lane);
  }
  Value read(Value rows, const Index &row, int64_t lanes, Type element = {}) {
    return e.load(inRow(rows, row), element ? element : f32, {lanes, lanes});
  }
  void write(Value rows, const Index &row, Value vector) {
    e.store(vector, inRow(rows, row), {countLanes(vector), countLanes(vector)});
  }

  /// The last query stands in for those past it.
  HeadRow getQuery(const Index &number) {
    Index row = e.getOffset(1) + e.min(number, queries - 1);
    return {row % heads, row / heads};
  }

  /// Copies `length` columns of the queries or the bias, from `column` on, into rows.
  void transposeQueries(Value view, const Index &first, int64_t lanes, const Index &column,
                        const Index &length, Value target, double factor) {
    e.loop(0, lanes, e.floatLanes, [&](const Index &lane) {
      Values rows;
      for (int64_t number = 0; number < e.floatLanes; ++number)
        rows.push_back(locate(view, getQuery(first + lane + number), column));
      Dim stride = getStride(view, 1);
      e.forEachVector(
          length, e.floatLanes, {}, [&](const Index &k, const Lanes &active, ValueRange) {
            Values square = llvm::map_to_vector(rows, [&](Value row) {
              return e.splat(e.load(e.advance(row, f32, k * stride), f32, active, stride),
                             e.floatLanes);
            });
            e.transpose(square);
            for (int64_t row = 0; row < e.floatLanes; ++row)
              write(inRow(target, 0, lane), k + row,
                    e.createOrFold<arith::MulFOp>(square[row], floats(factor, e.floatLanes)));
            return Values();
          });
    });
  }

  /// Returns the keys that the strip visits.
  std::pair<Index, Index> startStrip(const Index &first) {
    Value state = locateState(first), packed = inRow(state, Layout::Queries);
    transposeQueries(query, first, strip, 0, depth, op.getScaled() ? at(layout.spare) : packed,
                     scale);
    if (op.getScaled())
      roundColumns(e, {at(layout.spare), strip}, f32, {packed, strip}, depth, {strip, strip});
    write(state, Layout::Largest, getLowest(strip));
    write(state, Layout::Total, floats(0, strip));
    e.loop(0, width, 1,
           [&](const Index &row) { write(state, row + layout.resultRow, floats(0, strip)); });
    if (!visible)
      return {0, keys};
    Values bounds = e.loop(0, strip, 1, {e.get(keys), e.get(0), e.get(0), e.get(keys)},
                           [&](const Index &lane, ValueRange in) {
                             KeyRange range = getRange(getQuery(first + lane));
                             e.store(toI32(range.first), inRow(state, Layout::First, lane));
                             e.store(toI32(range.end), inRow(state, Layout::End, lane));
                             return Values{e.get(e.min(range.from, e.wrap(in[Layout::From]))),
                                           e.get(e.max(range.to, e.wrap(in[Layout::To]))),
                                           e.get(e.max(range.first, e.wrap(in[Layout::SeenFrom]))),
                                           e.get(e.min(range.end, e.wrap(in[Layout::SeenTo])))};
                           });
    for (int64_t lane = 0; Value bound : bounds)
      e.store(toI32(e.wrap(bound)), inRow(state, Layout::Bounds, lane++));
    return {e.wrap(bounds[Layout::From]), e.wrap(bounds[Layout::To])};
  }

  Index readBound(Value state, Layout::Bound bound) {
    Value number = e.load(inRow(state, Layout::Bounds, bound), e.getI32Type());
    return e.wrap(arith::IndexCastOp::create(e, e.getIndexType(), number));
  }

  void copyRow(Value view, const Index &row, const Dim &length, Value target) {
    Value source = locate(view, {0, row});
    Type element = getElement(view);
    e.forEachVector(length, strip, {}, [&](const Index &k, const Lanes &lanes, ValueRange) {
      e.store(e.loadAsFloats(e.advance(source, element, k), element, lanes),
              e.advance(target, f32, k), lanes);
      return Values();
    });
  }

  Value locateKey(const Index &number) { return at(number * layout.keyStride + layout.keyBlock); }

  /// The last key fills the last register tile.
  void copyKeys(const Index &first, const Index &count) {
    auto getKey = [&](const Index &number) { return first + e.min(number, count - 1); };
    if (!op.getScaled())
      return e.loop(0, (count + (height - 1)) / height * height, 1, [&](const Index &number) {
        copyRow(key, getKey(number), depth, locateKey(number));
      });
    e.loop(0, count, height, [&](const Index &number) {
      Values sources, targets;
      for (int64_t row = 0; row < height; ++row) {
        sources.push_back(locate(key, {0, getKey(number + row)}));
        targets.push_back(locateKey(number + row));
      }
      roundRows(e, sources, getElement(key), targets, depth.upperBound(), depth.upperBound());
    });
  }

  void copyValues(const Index &first, const Index &count) {
    if (!op.getScaled())
      return e.loop(0, count, 1, [&](const Index &row) {
        copyRow(value, first + row, width, at(row * layout.valueStride + layout.valueBlock));
      });
    e.forEachVector(width, 2 * panelWidth, {}, [&](const Index &column, Lanes lanes, ValueRange) {
      if (lanes.count.getConstant() <= panelWidth)
        lanes.width = panelWidth;
      roundColumns(e, {locate(value, {0, first}, column), getStride(value, 0)}, getElement(value),
                   {at(column + layout.valueBlock), layout.valueStride}, count, lanes);
      return Values();
    });
  }

  /// A strip of queries, and the keys of the block that it visits.
  struct Visit {
    Value state;
    Index firstQuery, firstKey, keys;
    /// The keys that the block holds.
    Index copied;
    int64_t lanes = 0;
  };

  void visitBlock(const Index &firstQuery, const Index &firstKey, const Index &count) {
    Visit visit = {locateState(firstQuery), firstQuery, firstKey, count, count};
    Value isVisited;
    if (visible) {
      visit.keys = e.min(readBound(visit.state, Layout::To) - firstKey, count);
      isVisited = e.both(e.less(0, visit.keys),
                         e.less(readBound(visit.state, Layout::From), firstKey + count));
    }
    auto run = [&](int64_t lanes) {
      visit.lanes = lanes;
      multiplyKeys(visit);
      addValues(visit);
    };
    Dim rest = op.getDomain()[1].floorMod(strip);
    bool mayBeNarrow = !rest.isConstant() || (rest != 0 && rest.upperBound() <= e.floatLanes);
    e.when(isVisited, [&] {
      e.when(
          mayBeNarrow ? e.less(firstQuery + e.floatLanes, queries) : Value(), [&] { run(strip); },
          [&] { run(e.floatLanes); });
    });
  }

  Product withColumns(Value rows, int64_t lanes) {
    Product product = blank;
    for (int64_t lane = 0; lane < lanes; lane += e.floatLanes)
      product.columns.push_back(inRow(rows, 0, lane));
    product.lanes.assign(product.columns.size(), e.wholeVector());
    product.columnStep = strip;
    return product;
  }

  void multiplyKeys(const Visit &visit) {
    e.loop(0, visit.keys, height, [&](const Index &first) {
      Product product = withColumns(inRow(visit.state, Layout::Queries), visit.lanes);
      for (int64_t row = 0; row < height; ++row)
        product.rows.push_back(locateKey(first + row));
      product.steps = op.getScaled() ? blank.encoding.countSteps(depth.upperBound()) : depth;
      int64_t vectors = std::ssize(product.columns), number = 0;
      for (Value score : product.accumulate(e, product.getZeros(e))) {
        write(inRow(at(layout.scores), 0, number % vectors * e.floatLanes),
              first + number / vectors, score);
        ++number;
      }
    });
  }

  /// Adds the bias to the scores, and returns the largest so far.
  Value addBias(const Visit &visit, Value largest) {
    int64_t lanes = visit.lanes;
    bool isByQuery = bias && !isSharedByQueries(bias);
    if (isByQuery)
      transposeQueries(bias, visit.firstQuery, lanes, visit.firstKey, visit.keys, at(layout.spare),
                       1);
    auto pass = [&](bool hides) {
      return e.loop(0, visit.keys, 1, largest, [&](const Index &key, ValueRange in) {
        Value score = read(at(layout.scores), key, lanes), biases;
        if (bias)
          biases = isByQuery ? read(at(layout.spare), key, lanes)
                             : e.splat(e.load(locate(bias, {}, visit.firstKey + key), f32), lanes);
        if (hides)
          biases = hideOutside(biases ? biases : floats(0, lanes),
                               e.splat(toI32(visit.firstKey + key), lanes),
                               read(visit.state, Layout::First, lanes, e.getI32Type()),
                               read(visit.state, Layout::End, lanes, e.getI32Type()));
        if (biases) {
          score = arith::AddFOp::create(e, score, biases);
          write(at(layout.scores), key, score);
        }
        return Values{e.runningMax(score, in[0])};
      });
    };
    Value seesAll;
    if (hidden)
      seesAll =
          e.both(e.less(readBound(visit.state, Layout::SeenFrom), visit.firstKey + 1),
                 e.less(visit.firstKey + visit.keys - 1, readBound(visit.state, Layout::SeenTo)));
    return e.branch(seesAll, [&] { return pass(false); }, [&] { return pass(true); })[0];
  }

  /// Whether all of the tile's queries have one row of the view.
  bool isSharedByQueries(Value view) const {
    kernel::ViewType type = kernel::getViewType(view);
    Dim covered = 1;
    for (size_t axis = batchRank; covered != heads; covered *= type.getSizes()[axis])
      if (type.getStrides()[--axis] != 0)
        return false;
    return getStride(view, 0) == 0;
  }

  /// Replaces the scores by exp(score - largest). Returns their sum, and that of their squares.
  Values exponentiate(const Visit &visit, Value largest) {
    return e.loop(0, visit.keys, 1, Values(2, floats(0, visit.lanes)),
                  [&](const Index &key, ValueRange in) {
                    Value power = getPower(read(at(layout.scores), key, visit.lanes), largest);
                    write(at(layout.scores), key, power);
                    return Values{arith::AddFOp::create(e, in[0], power),
                                  op.getScaled() ? e.multiplyAdd(power, power, in[1]) : in[1]};
                  });
  }

  /// Replaces the powers by their words, and returns their scales.
  Value roundPowers(const Visit &visit, Value squares) {
    int64_t lanes = visit.lanes;
    Value length = math::SqrtOp::create(e, e.runningMax(squares, floats(0x1p-100, lanes)));
    Value scales = arith::MulFOp::create(e, length, floats(1 / roundedRowLength, lanes));
    Value factors = arith::DivFOp::create(e, floats(1, lanes), scales), rows = at(layout.scores);
    write(rows, visit.keys, floats(0, lanes));
    e.loop(0, (visit.keys + 1) / 2, 1, [&](const Index &pair) {
      Value even = read(rows, pair * 2, lanes);
      write(rows, pair, roundToPairs(e, even, read(rows, pair * 2 + 1, lanes), factors));
    });
    return scales;
  }

  /// Takes the softmax one block further, and adds the block's values to the results.
  void addValues(const Visit &visit) {
    Value before = read(visit.state, Layout::Largest, visit.lanes),
          largest = addBias(visit, before);
    Value decay = getPower(before, largest);
    Values sums = exponentiate(visit, largest);
    write(visit.state, Layout::Largest, largest);
    write(visit.state, Layout::Total,
          e.multiplyAdd(read(visit.state, Layout::Total, visit.lanes), decay, sums[0]));
    // They wait in memory, since the product takes all the registers.
    Value factors = at(layout.spare);
    write(factors, 0, decay);
    if (op.getScaled())
      write(factors, 1, roundPowers(visit, sums[1]));
    int64_t whole = width / height * height;
    e.loop(0, whole, height,
           [&](const Index &first) { addColumns(visit, first, height, factors); });
    if (whole < width)
      addColumns(visit, whole, width - whole, factors);
  }

  void addColumns(const Visit &visit, const Index &first, int64_t count, Value factors) {
    Product product = withColumns(at(layout.scores), visit.lanes);
    for (int64_t row = 0; row < count; ++row)
      product.rows.push_back(at(first + row + layout.valueBlock));
    product.rowStep = layout.valueStride;
    product.steps = op.getScaled() ? (visit.keys + 1) / 2 : visit.keys;
    int64_t vectors = std::ssize(product.columns), lanes = e.floatLanes;
    Values sums = product.sumUnscaled(e);
    for (int64_t number = 0; number < std::ssize(sums); ++number) {
      int64_t row = number / vectors, lane = number % vectors * lanes;
      Value sum = sums[number], results = inRow(visit.state, first + row + layout.resultRow, lane);
      Value ownFactors = inRow(factors, 0, lane);
      if (op.getScaled()) {
        Value ofValues = e.load(
            e.advance(product.rows[row], f32, (visit.copied + 1) / 2 * layout.valueStride), f32);
        sum = arith::SIToFPOp::create(e, VectorType::get(lanes, f32), sum);
        sum = arith::MulFOp::create(e, sum, read(ownFactors, 1, lanes));
        sum = arith::MulFOp::create(e, sum, e.splat(ofValues, lanes));
      }
      Value decay = read(ownFactors, 0, lanes);
      write(results, 0, e.multiplyAdd(read(results, 0, lanes), decay, sum));
    }
  }

  /// Transposes the results of one vector of queries back, and stores them through the epilogue.
  void finish(const Index &first) {
    int64_t lanes = e.floatLanes, stride = llvm::divideCeilSigned(width, lanes) * lanes;
    Value state = locateState(first), total = read(state, Layout::Total, lanes);
    e.loop(0, width, lanes, [&](const Index &column) {
      Values square;
      for (int64_t row = 0; row < lanes; ++row)
        square.push_back(normalize(read(state, column + row + layout.resultRow, lanes), total,
                                   op.getNanToZero()));
      e.transpose(square);
      for (int64_t row = 0; row < lanes; ++row)
        e.store(square[row], at(column + row * stride + layout.spare), e.wholeVector());
    });
    e.loop(0, e.min(queries - first, lanes), 1, [&](const Index &row) {
      HeadRow own = getQuery(first + row);
      e.forEachVector(width, strip, {}, [&](const Index &column, const Lanes &active, ValueRange) {
        emitEpilogue(
            e, e.load(at(row * stride + column + layout.spare), f32, active),
            [&](Value view) { return getOffset(view, own); }, column, active);
        return Values();
      });
    });
  }

  kernel::AttentionOp op;
  Product blank;
  /// A register tile's rows and lanes, and the keys in a block.
  int64_t height, strip, block;
  Layout layout;
  Value scratch;
  Index queries = e.getSize(1);
};

} // namespace

LogicalResult AttentionKernel::emit(TileEmitter &e) const {
  auto op = cast<kernel::AttentionOp>(*e.op);
  if (op.getParts() && !op.getKeysInBlock()) {
    joinParts(e, op);
    return success();
  }
  const DotInstruction *instruction = e.findInstruction(op.getInstructionAttr(), getEncoding(op));
  if (!instruction || failed(e.requireRecorded(op.getRegistersAttr(), "registers")) ||
      failed(e.requireRecorded(op.getKeysInBlockAttr(), "keys_in_block")))
    return failure();
  AttentionTile(e, op, *instruction).emit();
  return success();
}

} // namespace inlay
