// A tile whose rows have one adapter runs as ever. Any other takes its rows one by one.
#include "RowAdapters.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace inlay {

Values accumulateByRow(TileEmitter &e, const Product &product, ValueRange accumulators,
                       Value offsets, const Index &firstRow) {
  if (!offsets)
    return product.accumulate(e, accumulators);
  ArrayRef<Dim> sizes = ArrayRef(kernel::getViewType(offsets).getSizes()).take_back(2);
  Value table = e.getAddress(offsets);
  int64_t rows = std::ssize(product.rows);
  auto read = [&](const Index &run) {
    Type i64 = e.getI64Type();
    return e.wrap(arith::IndexCastOp::create(e, e.getIndexType(),
                                             e.load(e.advance(table, i64, run % sizes[0]), i64)));
  };
  auto move = [&](Product moved, const Index &bytes) {
    for (Value &address : llvm::concat<Value>(moved.columns, moved.prefetches))
      address = e.advance(address, e.getI8Type(), bytes);
    return moved;
  };

  // The offset of the first row, and how many further runs of rows the tile reaches into.
  Value isAbsent = LLVM::ICmpOp::create(e, LLVM::ICmpPredicate::eq, table,
                                        LLVM::ZeroOp::create(e, table.getType()));
  Values found = e.branch(
      isAbsent, [&] { return Values{e.get(0), e.get(0)}; },
      [&] {
        Index run = firstRow / sizes[1];
        return Values{e.get(read(run)), e.get((firstRow + (rows - 1)) / sizes[1] - run)};
      });
  return e.branch(
      rows == 1 ? Value() : e.equal(e.wrap(found[1]), 0),
      [&] { return move(product, e.wrap(found[0])).accumulate(e, accumulators); },
      [&] {
        Values sums;
        size_t width = product.columns.size();
        for (int64_t row = 0; row < rows; ++row) {
          Product single = move(product, read((firstRow + row) / sizes[1]));
          single.rows = {product.rows[row]};
          sums.append(single.accumulate(e, accumulators.slice(row * width, width)));
        }
        return sums;
      });
}

} // namespace inlay
