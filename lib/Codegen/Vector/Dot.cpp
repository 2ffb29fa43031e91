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

/// The lower or upper half of each lane, extended in its place.
static Value takeHalves(TileEmitter &e, Value lanes, bool isUpper, bool isSigned) {
  auto type = cast<VectorType>(lanes.getType());
  Value half =
      e.constant(type.getElementType(), type.getElementTypeBitWidth() / 2.0, type.getNumElements());
  if (!isUpper)
    lanes = arith::ShLIOp::create(e, lanes, half);
  return isSigned ? Value(arith::ShRSIOp::create(e, lanes, half))
                  : arith::ShRUIOp::create(e, lanes, half);
}

/// NEON reads only one lane of `lhs`, and x86 all of them.
static Value addWordDots(TileEmitter &e, Value lhs, Value rhs, Value sums, int64_t lane = 0) {
  Type i16 = e.getI16Type();
  lhs = reinterpret(e, lhs, i16);
  rhs = reinterpret(e, rhs, i16);
  if (!e.target.isArm())
    return arith::AddIOp::create(e, sums, multiplyWords(e, lhs, rhs));
  // NEON widens, multiplies by a lane and adds in one instruction.
  auto widen = [&](Value words, ArrayRef<int64_t> lanes) {
    return arith::ExtSIOp::create(e, sums.getType(),
                                  vector::ShuffleOp::create(e, words, words, lanes));
  };
  for (int64_t first : {0, 1}) {
    Value left = widen(lhs, SmallVector<int64_t>(4, 2 * lane + first));
    Value right = widen(rhs, {first, first + 2, first + 4, first + 6});
    sums = arith::AddIOp::create(e, sums, arith::MulIOp::create(e, left, right));
  }
  return sums;
}

Value TileEmitter::addDots(Value lhs, Value rhs, Value sums, Type element, ByteForm form) {
  // LLVM would copy the lane to a register of its own before it takes it apart.
  if (auto lane = lhs.getDefiningOp<vector::ExtractOp>();
      lane && target.isArm() && element.isInteger(16))
    return addWordDots(*this, lane.getSource(), rhs, sums, lane.getStaticPosition().front());
  lhs = reinterpret(*this, splat(lhs, floatLanes), element);
  rhs = reinterpret(*this, rhs, element);
  if (element.isInteger(16))
    return addWordDots(*this, lhs, rhs, sums);
  bool isSigned = form == ByteForm::Signed;
  if (target.byteDots == ByteDots::Signed && isSigned)
    return LLVM::CallIntrinsicOp::create(*this, sums.getType(),
                                         getStringAttr("llvm.aarch64.neon.sdot"),
                                         ValueRange{sums, rhs, lhs})
        .getResult(0);
  if (target.byteDots == ByteDots::Exact && !isSigned)
    return callX86(*this, {"avx512.vpdpbusd.128", "avx512.vpdpbusd.256", "avx512.vpdpbusd.512"},
                   getI32Type(), {sums, lhs, rhs});
  Type i16 = getI16Type();
  if (target.byteDots == ByteDots::Saturating && form == ByteForm::SevenBit) {
    Value pairs =
        callX86(*this, {"ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512"}, i16,
                {lhs, rhs});
    return addWordDots(*this, pairs, constant(i16, 1, 2 * floatLanes), sums);
  }
  // The bytes were laid out for another level of the binary. This one takes them as words.
  for (bool isUpper : {false, true}) {
    Value left = takeHalves(*this, reinterpret(*this, lhs, i16), isUpper, isSigned);
    sums = addWordDots(*this, left, takeHalves(*this, reinterpret(*this, rhs, i16), isUpper, true),
                       sums);
  }
  return sums;
}

} // namespace inlay
