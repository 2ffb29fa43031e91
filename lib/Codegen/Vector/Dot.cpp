// Integer dot products: each 32-bit lane multiplies four bytes or two words, and adds them exactly.
#include "Emitter.h"

namespace inlay {

static Value reinterpret(TileEmitter &e, Value vector, Type element) {
  auto type = VectorType::get(e.target.vectorBytes / getElementBytes(element), element);
  return e.createOrFold<vector::BitCastOp>(type, vector);
}

/// Calls the x86 intrinsic for the target's vectors, from its names for 128, 256 and 512 bits.
static Value callX86(TileEmitter &e, std::array<StringRef, 3> names, Type element,
                     ValueRange operands) {
  StringRef name = names[llvm::Log2_64(e.target.vectorBytes / 16)];
  Type type = VectorType::get(e.target.vectorBytes / getElementBytes(element), element);
  return LLVM::CallIntrinsicOp::create(e, type, e.getStringAttr("llvm.x86." + name), operands)
      .getResult(0);
}

static Value multiplyWords(TileEmitter &e, Value lhs, Value rhs) {
  return callX86(e, {"sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"}, e.getI32Type(),
                 {lhs, rhs});
}

/// The definition, for a target that has no instruction.
static Value multiplyWidened(TileEmitter &e, Value lhs, Value rhs) {
  auto narrow = cast<VectorType>(lhs.getType());
  Type wide = narrow.clone(e.getI32Type());
  Value left = narrow.getElementType().isInteger(8) ? Value(arith::ExtUIOp::create(e, wide, lhs))
                                                    : arith::ExtSIOp::create(e, wide, lhs);
  Value sums = arith::MulIOp::create(e, left, arith::ExtSIOp::create(e, wide, rhs));
  for (int64_t count = narrow.getNumElements(); count > e.floatLanes; count /= 2) {
    auto everyOther = [&](int64_t first) {
      SmallVector<int64_t> lanes;
      for (int64_t lane = first; lane < count; lane += 2)
        lanes.push_back(lane);
      return vector::ShuffleOp::create(e, sums, sums, lanes);
    };
    Value even = everyOther(0);
    sums = arith::AddIOp::create(e, even, everyOther(1));
  }
  return sums;
}

Value TileEmitter::addDots(Value lhs, Value rhs, Value sums, Type element, ByteForm form) {
  lhs = reinterpret(*this, lhs, element);
  rhs = reinterpret(*this, rhs, element);
  bool isX86 = target.triple.starts_with("x86"), isBytes = element.isInteger(8);
  if (isBytes && target.byteDots == ByteDots::Exact)
    return callX86(*this, {"avx512.vpdpbusd.128", "avx512.vpdpbusd.256", "avx512.vpdpbusd.512"},
                   getI32Type(), {sums, lhs, rhs});
  Value dots;
  if (isBytes && form == ByteForm::SevenBit && target.byteDots == ByteDots::Saturating) {
    Value pairs =
        callX86(*this, {"ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512"},
                getI16Type(), {lhs, rhs});
    dots = multiplyWords(*this, pairs, constant(getI16Type(), 1, 2 * floatLanes));
  } else {
    dots = isX86 && !isBytes ? multiplyWords(*this, lhs, rhs) : multiplyWidened(*this, lhs, rhs);
  }
  return arith::AddIOp::create(*this, sums, dots);
}

} // namespace inlay
