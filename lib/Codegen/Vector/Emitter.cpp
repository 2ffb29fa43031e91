// A tile's position and its edge cases, and operations within vectors.
#include "Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace inlay {

TileEmitter::TileEmitter(kernel::KernelOp op, const Target &target)
    : IndexBuilder(op.getLoc(), OpBuilder(op)), op(op), target(target),
      vectorBytes(op.getVectorBytesAttr().getInt()), floatLanes(vectorBytes / 4) {}

LogicalResult TileEmitter::requireRecorded(Attribute value, StringRef name) {
  return value ? success() : op.emitOpError() << "has no '" << name << "': it must be tiled first";
}

const DotInstruction *TileEmitter::findInstruction(StringAttr name, EncodingAttr encoding) {
  if (failed(requireRecorded(name, "instruction")))
    return nullptr;
  const DotInstruction *instruction = findDotInstruction(target, encoding, name);
  if (!instruction)
    op.emitOpError() << "needs " << name << " for its encoding, which " << target.name << " lacks";
  return instruction;
}

Index TileEmitter::getOffset(size_t axis) { return wrap(op.getOffsets()[axis]); }
Index TileEmitter::getSize(size_t axis) { return wrap(op.getSizes()[axis]); }

void TileEmitter::forEachSize(size_t axis, function_ref<void(const Index &)> body) {
  int64_t tile = op.getTile()[axis];
  Dim extent = op.getDomain()[axis];
  if (extent.exactDiv(tile))
    return body(tile);
  Index rest = extent.isConstant() ? Index(extent) % tile : getSize(axis);
  if (extent.upperBound() < tile)
    return body(rest);
  when(equal(getSize(axis), tile), [&] { body(tile); }, [&] { body(rest); });
}

void TileEmitter::forEachPiece(const Index &first, const Index &count, int64_t most,
                               Unrolled body) {
  for (auto size = static_cast<int64_t>(llvm::bit_floor<uint64_t>(most)); size > 0; size /= 2) {
    Index done = count / (2 * size) * (2 * size);
    when(less(done + (size - 1), count), [&] { body(first + done, size); });
  }
}

void TileEmitter::forEachRun(size_t axis, int64_t length, Unrolled body) {
  Index count = getSize(axis), whole = count / length * length;
  loop(0, whole, length, [&](const Index &first) { body(first, length); });
  std::optional<int64_t> all = op.getDomain()[axis].getConstant();
  if (!all)
    forEachPiece(whole, count - whole, length - 1, body);
  else if (*all % length != 0)
    when(less(whole, count), [&] { body(whole, *all % length); });
}

void TileEmitter::forEachUnrolled(size_t axis, Unrolled body) {
  forEachSize(axis, [&](const Index &size) {
    std::optional<int64_t> known = size.getConstant();
    if (!known)
      return forEachPiece(getOffset(axis), size,
                          std::min(op.getTile()[axis] - 1, op.getDomain()[axis].upperBound()),
                          body);
    // A short tile is the last one, so its place is a constant.
    body(*known == op.getTile()[axis] ? getOffset(axis) : op.getDomain()[axis] - *known, *known);
  });
}

Values
TileEmitter::forEachVector(const Index &length, int64_t width, ValueRange initial,
                           function_ref<Values(const Index &, const Lanes &, ValueRange)> body) {
  Index whole = length / width * width, rest = length - whole;
  Values carried = loop(0, whole, width, initial, [&](const Index &index, ValueRange values) {
    return body(index, {width, width}, values);
  });
  return branch(
      less(0, rest), [&] { return body(whole, {width, rest}, carried); }, [&] { return carried; });
}

SmallVector<Lanes> TileEmitter::splitIntoRegisters(const Index &count, int64_t most) {
  SmallVector<Lanes> registers;
  for (int64_t first = 0; first < count.getConstant().value_or(most); first += floatLanes)
    registers.push_back({floatLanes, max(min(count - first, floatLanes), 0)});
  return registers;
}

Value TileEmitter::constant(Type element, double value, int64_t width) {
  return splat(buildScalar(*this, getLoc(), element, value), width);
}

Value TileEmitter::splat(Value value, int64_t width) {
  if (width == 1 || isa<VectorType>(value.getType()))
    return value;
  return createOrFold<vector::BroadcastOp>(VectorType::get(width, value.getType()), value);
}

Value TileEmitter::ramp(Type element, int64_t width, int64_t step) {
  SmallVector<Attribute> lanes;
  for (int64_t lane = 0; lane < width; ++lane)
    lanes.push_back(getIntegerAttr(element, *(Dim(lane) * step).getConstant()));
  return arith::ConstantOp::create(*this,
                                   DenseElementsAttr::get(VectorType::get(width, element), lanes));
}

Value TileEmitter::maskBelow(const Index &count, int64_t width) {
  Value limit = createOrFold<arith::IndexCastOp>(getI32Type(), get(count));
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, ramp(getI32Type(), width),
                                     splat(limit, width));
}

Value TileEmitter::keepActive(Value value, const Lanes &lanes, Value other) {
  value = splat(value, lanes.width);
  if (lanes.isFull())
    return value;
  return arith::SelectOp::create(*this, maskBelow(lanes.count, lanes.width), value,
                                 splat(other, lanes.width));
}

Value TileEmitter::reduceLanes(Value vector, function_ref<Value(Value, Value)> combine) {
  for (int64_t half = countLanes(vector) / 2; half > 0; half /= 2) {
    auto part = [&](int64_t first) {
      return vector::ShuffleOp::create(*this, vector, vector,
                                       llvm::to_vector(llvm::seq(first, first + half)));
    };
    Value low = part(0);
    vector = combine(low, part(half));
  }
  return vector::ExtractOp::create(*this, vector, 0);
}

/// Exchanges which of two vectors an element lies in with one bit of its lane's number.
static std::pair<Value, Value> exchangeBit(TileEmitter &e, Value first, Value second, int64_t bit) {
  int64_t size = countLanes(first);
  SmallVector<int64_t> low, high;
  for (int64_t lane = 0; lane < size; ++lane) {
    low.push_back(lane & bit ? size + lane - bit : lane);
    high.push_back(low.back() + bit);
  }
  return {vector::ShuffleOp::create(e, first, second, low),
          vector::ShuffleOp::create(e, first, second, high)};
}

void TileEmitter::transpose(MutableArrayRef<Value> vectors) {
  for (int64_t bit = 1; bit < std::ssize(vectors); bit *= 2)
    for (int64_t row = 0; row < std::ssize(vectors); ++row)
      if (!(row & bit))
        std::tie(vectors[row], vectors[row + bit]) =
            exchangeBit(*this, vectors[row], vectors[row + bit], bit);
}

Value TileEmitter::joinSums(Value first, Value second, int64_t count) {
  constexpr int64_t quad = 4;
  if (count >= quad) {
    auto [low, high] = exchangeBit(*this, first, second, count);
    return arith::AddFOp::create(*this, low, high);
  }
  // Within 128 bits, one shuffle takes the even lanes of both, and one the odd.
  SmallVector<int64_t> even, odd;
  for (int64_t size = countLanes(first), lane = 0; lane < size; ++lane) {
    even.push_back(lane / quad * quad + lane % 2 * 2 + (lane & 2 ? size : 0));
    odd.push_back(even.back() + 1);
  }
  Value low = vector::ShuffleOp::create(*this, first, second, even);
  return arith::AddFOp::create(*this, low, vector::ShuffleOp::create(*this, first, second, odd));
}

Value TileEmitter::sumEach(Values vectors) {
  for (int64_t count = 1; count < countLanes(vectors.front()); count *= 2) {
    Values joined;
    for (size_t at = 0; at < vectors.size(); at += 2)
      joined.push_back(joinSums(vectors[at], vectors[std::min(at + 1, vectors.size() - 1)], count));
    vectors = joined;
  }
  return vectors.front();
}

Value TileEmitter::multiplyAdd(Value lhs, Value rhs, Value addend) {
  if (target.hasFma())
    return vector::FMAOp::create(*this, lhs, rhs, addend);
  return arith::AddFOp::create(*this, arith::MulFOp::create(*this, lhs, rhs), addend);
}

Value TileEmitter::runningMax(Value next, Value sofar) {
  Value larger = arith::CmpFOp::create(*this, arith::CmpFPredicate::OGT, next, sofar);
  return arith::SelectOp::create(*this, larger, next, sofar);
}

} // namespace inlay
