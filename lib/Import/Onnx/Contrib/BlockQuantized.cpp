// Matrices and tables of 2, 4 or 8 bits, with a scale and a zero point for each block of elements.
#include "Families.h"

#include "mlir/IR/Matchers.h"

namespace inlay::onnx_import {
namespace {

struct Blocks {
  int64_t bits, size;

  int64_t countPerByte() const { return 8 / bits; }
  double getMiddle() const { return 1 << (bits - 1); }
};

FailureOr<Blocks> readBlocks(Node &node, int64_t usualSize) {
  Blocks blocks = {node.getInt("bits", 4), node.getInt("block_size", usualSize)};
  if (!llvm::is_contained({2, 4, 8}, blocks.bits))
    return node.refuse("'bits' must be 2, 4 or 8, but is {0}", blocks.bits);
  if (blocks.size < 16 || blocks.size > maxSize || !llvm::isPowerOf2_64(blocks.size))
    return node.refuse("'block_size' must be a power of two from 16 up, but is {0}", blocks.size);
  return blocks;
}

/// A stored input in this shape. Older files have it flat, or with its last axes joined.
FailureOr<Value> readAs(Node &node, size_t input, ArrayRef<Dim> shape) {
  if (std::optional<std::string> problem = findShapeProblem(shape))
    return node.refuse("{0}", *problem);
  bool isJoined =
      node[input].rank() == 1 || (node[input].rank() > 1 && node[input].size(0) == shape[0]);
  if (!(isJoined && product(node[input].shape()) == product(shape)) &&
      failed(node.checkShape(input, shape)))
    return failure();
  return node.reshape(node.quantizedWeight(input), shape);
}

/// (codes - zeros) * scales. The zero points may be floats.
Value applyScales(Node &node, Value codes, Value zeros, Value scales, bool isUnsigned) {
  return node.map({codes, zeros, scales}, [&](const MapScope &x) {
    Scalar code = convert(x[0].withSign(isUnsigned), x[2].type());
    return (code - convert(x[1].withSign(isUnsigned), x[2].type())) * x[2];
  });
}

enum Input : uint8_t { Left, Codes, Scales, Zeros, Groups, Bias };

/// As [columns, blocks].
FailureOr<Value> readZeros(Node &node, const Blocks &blocks, const Shape &shape) {
  if (!node.has(Zeros))
    return node.broadcast(node.scalar(node[Scales].element(), blocks.getMiddle()), shape);
  if (node[Zeros].type == node[Scales].type)
    return readAs(node, Zeros, shape);
  if (node[Zeros].type != DataType::UInt8)
    return node.refuse("the zero points must hold uint8 or {0}, but hold {1}",
                       toString(node[Scales].type), toString(node[Zeros].type));
  FailureOr<Value> bytes = readAs(node, Zeros, {shape[0], shape[1].ceilDiv(blocks.countPerByte())});
  return failed(bytes) ? bytes : node.slice(unpack(node, *bytes, blocks.bits), 1, 0, shape[1]);
}

/// The input names the block of each position along the depth. It may be padded as the last block
/// is.
LogicalResult checkGroups(Node &node, const Dim &count, int64_t size, const Dim &depth) {
  if (node[Groups].shape() != Shape{count * size} && failed(node.checkShape(Groups, depth)))
    return failure();
  DenseElementsAttr groups;
  if (auto weight = node[Groups].value.getDefiningOp<WeightOp>())
    groups = node.state.stored.read(weight);
  else if (!matchPattern(node[Groups].value, m_Constant(&groups)))
    return node.refuse("'g_idx' must be stored in the model");
  for (const APInt &group : groups.getValues<APInt>())
    if (group.uge(count.upperBound()))
      return node.refuse("'g_idx' names block {0} of {1}", group.getSExtValue(), count.describe());
  return success();
}

/// The matrix as real numbers, [columns, depth].
FailureOr<Value> expandMatrix(Node &node, const Blocks &blocks, const Dim &columns,
                              const Dim &depth) {
  Shape grid = {columns, depth.ceilDiv(blocks.size)};
  FailureOr<Value> bytes =
      readAs(node, Codes, {columns, grid[1], blocks.size / blocks.countPerByte()});
  FailureOr<Value> scales = readAs(node, Scales, grid), zeros = readZeros(node, blocks, grid);
  if (failed(bytes) || failed(scales) || failed(zeros))
    return failure();
  Value codes = unpack(node, *bytes, blocks.bits);
  auto toRows = [&](Value all) {
    return node.slice(node.replaceAxes(all, 1, 3, grid[1] * blocks.size), 1, 0, depth);
  };
  if (!node.has(Groups)) {
    // Level 4 allows a product of 8-bit integers, and the others one that is coarser than ours.
    QuantizedBlocks kept = {toRows(codes), *scales,     node.has(Zeros) ? *zeros : Value(),
                            blocks.bits,   blocks.size, 1};
    kept.takesI8 = node.getInt("accuracy_level", 0) == 4;
    if (Value matrix = buildDequantizeBlocks(node, kept))
      return matrix;
    auto spread = [&](Value each) { return node.replaceAxes(each, 2, 2, Dim(1)); };
    return toRows(applyScales(node, codes, spread(*zeros), spread(*scales), true));
  }
  if (failed(checkGroups(node, grid[1], blocks.size, depth)))
    return failure();
  Value groups = node.slice(node[Groups], 0, 0, depth);
  auto pick = [&](Value each) {
    return node.map({columns, depth}, groups, each,
                    [](const MapScope &x) { return x.extract(1, {x.index(0), toIndex(x[0])}); });
  };
  return applyScales(node, toRows(codes), pick(*zeros), pick(*scales), true);
}

LogicalResult importMatMulNBits(Node &node) {
  node.ignore({"accuracy_level"});
  if (node.getInt("weight_prepacked", 0) != 0)
    return refuseForeign(node, "weight_prepacked");
  if (node[Codes].type != DataType::UInt8)
    return node.refuse("the matrix must hold uint8, but holds {0}", toString(node[Codes].type));
  Dim depth = node.getInt("K", 0), columns = node.getInt("N", 0);
  FailureOr<Blocks> blocks = readBlocks(node, 0);
  if (failed(blocks) || failed(node.checkSizes(depth, "K", 1)) ||
      failed(node.checkSizes(columns, "N", 1)) || failed(node.checkRank(Left, 1)) ||
      (node.has(Bias) && failed(node.checkShape(Bias, columns))))
    return failure();
  // An empty matrix stands for one of zeros.
  FailureOr<Value> matrix =
      product(node[Codes].shape()) == 0
          ? node.broadcast(node.scalar(node[Left].element(), 0), {columns, depth})
          : expandMatrix(node, *blocks, columns, depth);
  FailureOr<Value> result =
      failed(matrix) ? matrix : multiplyMatrices(node, node[Left], node.transpose(*matrix, {1, 0}));
  if (failed(result))
    return failure();
  return node.yield(node.has(Bias) ? node.add(*result, node.weight(Bias)) : *result);
}

/// Picks from a table, or from the parameters of its blocks, while they are still packed.
struct Picker {
  Node &node;
  /// Of the table's elements.
  Shape shape;
  int64_t gatherAxis, blockAxis;

  /// `block` elements along the blocks' axis share one of `table`, which has `bits` bits for each
  /// along its last axis. A position outside gives 0.
  Value pick(Value table, int64_t block, int64_t bits = 8) const {
    Shape picks = node[1].shape(), result = shape;
    result.insert(result.erase(result.begin() + gatherAxis), picks.begin(), picks.end());
    int64_t count = std::ssize(picks), rank = std::ssize(shape);
    picks.append(rank - gatherAxis - 1, 1);
    return node.map(result, node.reshape(node[1], picks), table, [&](const MapScope &x) {
      Scalar given = convert(x[0], node.builder.getI64Type());
      Scalar size = convert(x.dim(shape[gatherAxis]), given.type());
      Scalar row = choose(given < 0, given + size, given), isInside = row.withSign(true) < size;
      SmallVector<Scalar> position = x.indices(std::ssize(result));
      position.insert(
          position.erase(position.begin() + gatherAxis, position.begin() + gatherAxis + count),
          toIndex(choose(isInside, row, row.constant(0))));
      position[blockAxis] = divide(position[blockAxis], block);
      Scalar last = position.back();
      position.back() = divide(last, 8 / bits);
      Scalar found = x.extract(1, position);
      if (bits != 8)
        found = takeField(found, last - position.back() * (8 / static_cast<double>(bits)), bits);
      return choose(isInside, found, found.constant(0));
    });
  }

  static Scalar divide(Scalar index, int64_t powerOfTwo) {
    return powerOfTwo == 1 ? index
                           : index.apply<arith::ShRUIOp>(index.constant(llvm::Log2_64(powerOfTwo)));
  }
};

/// An embedding: rows of a matrix whose blocks lie along them. It is then stored as a product's
/// matrix is, and once if it is one too. Null for another table. `bits` are those of its packed
/// elements.
Value gatherRows(Node &node, const Picker &picker, const Blocks &blocks, int64_t bits) {
  DataType type = node[0].type;
  if (picker.shape.size() != 2 || picker.gatherAxis != 0 || picker.blockAxis != 1)
    return {};
  QuantizedBlocks kept = {
      unpack(node, node.quantizedWeight(0), bits), node.quantizedWeight(Scales), {}};
  if (node.has(Zeros))
    kept.offsets =
        node.slice(unpack(node, node.quantizedWeight(Zeros), bits), 1, 0, node[Scales].size(1));
  else if (type != DataType::UInt8 && isUnsigned(type))
    kept.offsets = node.broadcast(node.scalar(node.builder.getI8Type(), 0), node[Scales].shape());
  kept.bits = type == DataType::UInt8 ? bits : onnx::getPackedBits(type);
  kept.block = blocks.size;
  kept.axis = 1;
  kept.isSigned = !isUnsigned(type);
  Value table = buildDequantizeBlocks(node, kept);
  if (!table)
    return {};
  auto isInside = [&](const MapScope &x) {
    Scalar given = convert(x[0], node.builder.getI64Type());
    Scalar size = convert(x.dim(picker.shape[0]), given.type()), isAbove = given >= -size;
    return isAbove & (given < size);
  };
  Value indices = node.map(node[1].value, [&](const MapScope &x) {
    Scalar inside = isInside(x);
    return choose(inside, x[0], x[0].constant(0));
  });
  Value rows = buildGather(node.builder, node.loc, table, indices, 0);
  Value given = node.replaceAxes(node[1], node[1].rank(), node[1].rank(), Dim(1));
  return node.map({given, rows}, [&](const MapScope &x) {
    Scalar inside = isInside(x);
    return choose(inside, x[1], x[1].constant(0));
  });
}

LogicalResult importGatherBlockQuantized(Node &node) {
  constexpr size_t data = 0;
  DataType type = node[data].type;
  if (type != DataType::UInt8 && onnx::getPackedBits(type) == 0)
    return node.refuse("the table must hold uint8 or integers of fewer bits, but holds {0}",
                       toString(type));
  if (node.has(Zeros) && node[Zeros].type != type)
    return node.refuse("the zero points must hold {0}, but hold {1}", toString(type),
                       toString(node[Zeros].type));
  FailureOr<Blocks> blocks = readBlocks(node, 128);
  FailureOr<int64_t> gatherAxis = node.checkAxis(node.getInt("gather_axis", 0), node[data].rank());
  FailureOr<int64_t> blockAxis = node.checkAxis(node.getInt("quantize_axis", 1), node[data].rank());
  if (failed(blocks) || failed(gatherAxis) || failed(blockAxis))
    return failure();
  // A tensor of a narrower type has been unpacked already.
  int64_t bits = type == DataType::UInt8 ? blocks->bits : 8;
  Picker picker = {node, node[data].shape(), *gatherAxis, *blockAxis};
  picker.shape.back() *= 8 / bits;
  Shape grid = picker.shape;
  grid[*blockAxis] = grid[*blockAxis].ceilDiv(blocks->size);
  Shape packedGrid = grid;
  packedGrid.back() = grid.back().ceilDiv(8 / bits);
  if (failed(node.checkShape(Scales, grid)) ||
      (node.has(Zeros) && failed(node.checkShape(Zeros, packedGrid))))
    return failure();

  if (Value rows = gatherRows(node, picker, *blocks, bits))
    return node.yield(rows, node[Scales].type);
  Value zeros = node.has(Zeros) ? picker.pick(node.quantizedWeight(Zeros), blocks->size, bits)
                                : node.scalar(node[Scales].element(),
                                              type == DataType::UInt8 ? blocks->getMiddle() : 0);
  Value codes = picker.pick(node.quantizedWeight(data), 1, bits);
  Value scales = picker.pick(node.quantizedWeight(Scales), blocks->size);
  return node.yield(applyScales(node, codes, zeros, scales, isUnsigned(type)), node[Scales].type);
}

} // namespace

void addBlockQuantizedOperators(OperatorTable &table) {
  table.add("com.microsoft.MatMulNBits", importMatMulNBits);
  table.add("com.microsoft.GatherBlockQuantized", importGatherBlockQuantized);
}

} // namespace inlay::onnx_import
