// The tile of a matrix product or convolution. A convolution reads its input in place: each tap of
// the window is a product over the channels, whose rows point into the input or at zeros.
#include "../../Vector/Product.h"
#include "../../Vector/Region.h"
#include "Contract.h"
#include "RowAdapters.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

namespace inlay {

namespace {

enum Axis : uint8_t { Batch, Rows, Columns, Channels };

class ContractTile {
public:
  ContractTile(TileEmitter &e, kernel::ContractOp op, const DotInstruction &instruction,
               const Index &firstRow, int64_t rows, const Index &columns)
      : e(e), op(op), window(op.getWindow()), input(op.getInput()), panels(op.getPanels()),
        blank(op.getEncoding(), instruction), domain(op.getDomain()),
        batchRank(kernel::getBatchRank(op)), firstRow(firstRow), rows(rows),
        lanes(e.splitIntoRegisters(columns, op.getTile()[Columns])) {}

  void emit() {
    Values zeros(rows * lanes.size(), e.constant(lane, 0, e.floatLanes));
    if (!isInParts())
      return finish(accumulate(zeros));

    if (std::optional<Type> total = op.getTotalOfParts())
      return addPart(accumulate(zeros), *total);

    Values accumulators = accumulate(e.branch(
        e.equal(e.getOffset(Channels), 0), [&] { return zeros; },
        [&] {
          return llvm::map_to_vector(locatePartialSums(lane),
                                     [&](Value at) { return e.load(at, lane, e.wholeVector()); });
        }));
    e.when(
        isLastPart(), [&] { finish(accumulators); }, [&] { storePartialSums(accumulators, lane); });
  }

private:
  /// Each part of a long sum is a run of its own. Their totals have the type `total`.
  void addPart(ValueRange part, Type total) {
    auto convert = [&](ValueRange values, Type element) {
      return llvm::map_to_vector(values, [&](Value value) -> Value {
        Type type = VectorType::get(e.floatLanes, element);
        if (total == lane)
          return value;
        return element == total ? Value(arith::ExtFOp::create(e, type, value))
                                : arith::TruncFOp::create(e, type, value);
      });
    };
    Values run = convert(part, total);
    Values accumulators = e.branch(
        e.equal(e.getOffset(Channels), 0), [&] { return run; },
        [&] {
          Values totals;
          for (auto [sum, at] : llvm::zip_equal(run, locatePartialSums(total)))
            totals.push_back(arith::AddFOp::create(e, e.load(at, total, e.wholeVector()), sum));
          return totals;
        });
    e.when(
        isLastPart(), [&] { finish(convert(accumulators, lane)); },
        [&] { storePartialSums(accumulators, total); });
  }

  void storePartialSums(ValueRange accumulators, Type type) {
    for (auto [sum, at] : llvm::zip_equal(accumulators, locatePartialSums(type)))
      e.store(sum, at, e.wholeVector());
  }

  bool isInParts() { return op.getTile()[Channels] < domain[Channels].upperBound(); }
  Value isLastPart() {
    return e.equal(e.getOffset(Channels) + e.getSize(Channels), domain[Channels]);
  }
  Dim getPanelStride(Value view) const {
    return kernel::getViewType(view).getStrides()[batchRank].floorDiv(view == panels ? group : 1);
  }

  Index getFlatRow() { return e.getOffset(Batch) * domain[Rows] + firstRow; }
  Value locateBatch(Value view) { return e.locateFlat(view, e.getOffset(Batch), batchRank); }

  /// Between the parts of a large K, a task keeps its sums in scratch memory, tile by tile.
  Values locatePartialSums(Type type) {
    int64_t height = op.getBlock()[Rows], width = op.getBlock()[Columns],
            strip = op.getTile()[Columns];
    Value scratch = e.getScratch(height * width * getElementBytes(type));
    Index first = e.getOffset(Columns) % width * height + firstRow % height * strip;
    Values addresses;
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t vector = 0; vector < std::ssize(lanes); ++vector)
        addresses.push_back(e.advance(scratch, type, first + row * strip + vector * e.floatLanes));
    return addresses;
  }

  /// Where the strip of weights begins that this thread will most likely need next.
  Value locateNextStrip() {
    int64_t width = op.getTile()[Columns];
    Index column = e.getOffset(Columns) + width, channel = e.getOffset(Channels);
    if (isInParts()) {
      Value wraps = e.equal(column % op.getBlock()[Columns], 0);
      Index restart = e.select(isLastPart(), column, column - op.getBlock()[Columns]);
      Index nextPart = e.select(isLastPart(), 0, channel + e.getSize(Channels));
      column = e.select(wraps, restart, column);
      channel = e.select(wraps, nextPart, channel);
    }
    return e.advance(locateBatch(panels), entry,
                     column / panelWidth * getPanelStride(panels) + channel * panelWidth);
  }

  /// Spreads the prefetch of the next strip over the tiles of rows that use this one.
  void planPrefetch(Product &product) {
    int64_t height = std::min(op.getBlock()[Rows], domain[Rows].upperBound());
    int64_t tiles = height / op.getTile()[Rows];
    if (tiles < 2 || !op.getStreamsWeights() || rows < op.getTile()[Rows])
      return;
    int64_t strip = llvm::divideCeilSigned(op.getTile()[Columns], panelWidth);
    auto tilesPerPanel =
        static_cast<int64_t>(llvm::bit_floor<uint64_t>(std::clamp<int64_t>(tiles / strip, 1, 8)));
    int64_t panelsPerTile = llvm::divideCeilSigned(strip, tiles);
    Index number = firstRow % op.getBlock()[Rows] / op.getTile()[Rows];
    product.prefetchStep = panelWidth / tilesPerPanel;
    Value next =
        e.advance(locateNextStrip(), entry,
                  number % tilesPerPanel * (op.getTile()[Channels] * product.prefetchStep));
    for (int64_t extra = 0; extra < panelsPerTile; ++extra) {
      Index panel = e.min(number / tilesPerPanel * panelsPerTile + extra, strip - 1);
      product.prefetches.push_back(e.advance(next, entry, panel * getPanelStride(panels)));
    }
  }

  /// Whether a tap of the window lies inside the input for a row; null if it always does.
  Value isInside(ArrayRef<Index> position, ArrayRef<Index> tap) {
    Value inside;
    for (size_t axis = 0; axis < window.getRank(); ++axis)
      if (window.getLow()[axis] > 0 || window.getHigh()[axis] > 0)
        inside = e.both(inside, e.within(getWindowStart(window, axis, position[axis]) +
                                             tap[axis] * window.getDilations()[axis],
                                         kernel::getViewType(input).getSizes()[batchRank + axis]));
    return inside;
  }

  void addColumns(Product &product, Value view, const Index &channel) {
    // Zeros fill the last panel, so only a register that may lie wholly past it needs its lanes.
    Value weights = e.advance(locateBatch(view), product.getEntryType(), channel * panelWidth);
    for (auto [vector, active] : llvm::enumerate(lanes)) {
      product.columns.push_back(product.locateColumn(e, weights, getPanelStride(view),
                                                     e.getOffset(Columns), op.getTile()[Columns],
                                                     static_cast<int64_t>(vector) * e.floatLanes));
      product.lanes.push_back(active.count.getConstant() ? e.wholeVector() : active);
    }
  }

  Values addLowRankProduct(ValueRange accumulators) {
    if (!op.getLowRankInput())
      return accumulators;
    Value left = op.getLowRankInput(), start = locateBatch(left);
    auto f32 = EncodingAttr::getF32(e.getContext());
    Product product(f32, *e.findInstruction(op.getLowRankInstructionAttr(), f32));
    for (int64_t row = 0; row < rows; ++row)
      product.rows.push_back(e.advance(
          start, lane, e.getFlatOffset(firstRow + row, left, batchRank, window.getRank())));
    addColumns(product, op.getLowRankPanels(), 0);
    product.steps = kernel::getViewType(left).getSizes().back();
    return accumulateByRow(e, product, accumulators, op.getLowRankOffsets(), getFlatRow());
  }

  /// The product for the window's first tap, whether or not that lies inside the input.
  Product getFirstProduct(ArrayRef<Dim> rowSizes) {
    ArrayRef<Dim> strides = ArrayRef(kernel::getViewType(input).getStrides()).drop_front(batchRank);
    Product product = blank;
    product.rowStep = strides.back();
    Index corner = e.getOffset(Channels) * (strides.back() * group);
    for (auto [low, stride] : llvm::zip(window.getLow(), strides))
      corner += stride * -low;
    Value start = locateBatch(input);
    for (int64_t row = 0; row < rows; ++row)
      product.rows.push_back(
          e.advance(start, element,
                    corner + e.getFlatOffset(firstRow + row, rowSizes, kernel::getRowStrides(op))));

    addColumns(product, panels, e.getOffset(Channels));
    product.steps = e.getSize(Channels);
    if (std::optional<int64_t> channels = domain[Channels].getConstant())
      product.stepsDivisor = std::gcd(*channels, op.getTile()[Channels]);
    planPrefetch(product);
    return product;
  }

  Values accumulate(ValueRange initial) {
    ArrayRef<Dim> rowSizes =
        ArrayRef(op.getOutput().getType().getSizes()).slice(batchRank, window.getRank());
    ArrayRef<Dim> strides = ArrayRef(kernel::getViewType(input).getStrides()).drop_front(batchRank);
    Product first = getFirstProduct(rowSizes);
    SmallVector<SmallVector<Index>> positions;
    for (int64_t row = 0; row < rows; ++row)
      positions.push_back(e.delinearize(firstRow + row, rowSizes));
    SmallVector<IndexBuilder::Bounds> taps;
    for (int64_t size : window.getSizes())
      taps.emplace_back(0, size);
    // Where the taps of a row follow each other in memory, they are one product with a larger K.
    if (size_t last = window.getRank() - 1;
        !window.isPadded() && !isInParts() && window.getSizes()[last] > 1 &&
        first.prefetches.empty() &&
        strides[last] * window.getDilations()[last] == domain[Channels] * group * strides.back()) {
      first.steps = domain[Channels] * window.getSizes()[last];
      taps.back().second = 1;
    }

    return e.loopNest(taps, initial, [&](ArrayRef<Index> tap, ValueRange accumulators) {
      Index shift, number;
      for (auto [axis, index] : llvm::enumerate(tap)) {
        shift += index * (strides[axis] * window.getDilations()[axis]);
        number = number * window.getSizes()[axis] + index;
      }
      Product product = first;
      for (auto [address, position] : llvm::zip_equal(product.rows, positions)) {
        address = e.advance(address, element, shift);
        if (Value inside = isInside(position, tap))
          address = arith::SelectOp::create(
              e, inside, address,
              e.getZeros(op.getTile()[Channels] * group * getElementBytes(element)));
      }
      for (Value &address : llvm::concat<Value>(product.columns, product.prefetches))
        address = e.advance(address, entry, number * (domain[Channels] * panelWidth));
      return accumulateByRow(e, product, accumulators, op.getRowOffsets(), getFlatRow());
    });
  }

  void finish(ValueRange firstProduct) {
    Values accumulators = addLowRankProduct(firstProduct);
    for (int64_t row = 0; row < rows; ++row) {
      auto rowOffset = [&](Value view) {
        return e.getFlatOffset(e.getOffset(Batch), view, 0, batchRank) +
               e.getFlatOffset(firstRow + row, view, batchRank, window.getRank());
      };
      emitEpilogues(e, ArrayRef(accumulators).slice(row * lanes.size(), lanes.size()), rowOffset,
                    e.getOffset(Columns), lanes);
    }
  }

  TileEmitter &e;
  kernel::ContractOp op;
  WindowAttr window;
  Value input, panels;
  Product blank;
  int64_t group = blank.encoding.getStoredGroup();
  Type element = blank.encoding.getLhsType(), lane = blank.encoding.getResultType(),
       entry = blank.getEntryType();
  Shape domain;
  size_t batchRank;
  Index firstRow;
  int64_t rows;
  SmallVector<Lanes> lanes;
};

} // namespace

LogicalResult ContractKernel::emit(TileEmitter &e) const {
  auto op = cast<kernel::ContractOp>(*e.op);
  const DotInstruction *instruction = e.findInstruction(op.getInstructionAttr(), op.getEncoding());
  if (!instruction ||
      (op.getLowRankInput() &&
       !e.findInstruction(op.getLowRankInstructionAttr(), EncodingAttr::getF32(e.getContext()))))
    return failure();
  e.forEachUnrolled(Rows, [&](const Index &firstRow, int64_t rows) {
    e.forEachSize(Columns, [&](const Index &columns) {
      ContractTile(e, op, *instruction, firstRow, rows, columns).emit();
    });
  });
  return success();
}

} // namespace inlay
