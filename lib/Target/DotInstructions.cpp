// The table of dot instructions, and the emitter of each.
#include "inlay/Target/DotInstructions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace inlay {
namespace {

using Builder = ImplicitLocOpBuilder;

int64_t countBytes(Value vector) {
  auto type = cast<VectorType>(vector.getType());
  return type.getNumElements() * getElementBytes(type.getElementType());
}

Value broadcast(Builder &b, Value lhs, Value accumulators) {
  if (isa<VectorType>(lhs.getType()))
    return lhs;
  return b.createOrFold<vector::BroadcastOp>(accumulators.getType(), lhs);
}

/// The same bits, as integers of another width.
Value asIntegers(Builder &b, Value vector, unsigned bits) {
  auto type = VectorType::get(countBytes(vector) * 8 / bits, b.getIntegerType(bits));
  return b.createOrFold<vector::BitCastOp>(type, vector);
}

Value getSplat(Builder &b, Type vector, int64_t value) {
  Attribute lane = b.getIntegerAttr(getElementTypeOrSelf(vector), value);
  return arith::ConstantOp::create(b, DenseElementsAttr::get(cast<VectorType>(vector), lane));
}

Value call(Builder &b, const Twine &intrinsic, Type result, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(b, result, b.getStringAttr("llvm." + intrinsic), operands)
      .getResult(0);
}

/// Calls the x86 intrinsic for the operands' width, from its names for 128, 256 and 512 bits.
Value callX86(Builder &b, std::array<StringRef, 3> names, Type result, ValueRange operands) {
  return call(b, "x86." + names[llvm::Log2_64(countBytes(operands[0]) / 16)], result, operands);
}

Value emitFma(Builder &b, Value lhs, Value rhs, Value accumulators) {
  return vector::FMAOp::create(b, broadcast(b, lhs, accumulators), rhs, accumulators);
}

Value emitMultiplyThenAdd(Builder &b, Value lhs, Value rhs, Value accumulators) {
  return arith::AddFOp::create(b, arith::MulFOp::create(b, broadcast(b, lhs, accumulators), rhs),
                               accumulators);
}

/// With VNNI, LLVM joins the multiply and the add into vpdpwssd.
Value emitPmaddwd(Builder &b, Value lhs, Value rhs, Value accumulators) {
  lhs = asIntegers(b, broadcast(b, lhs, accumulators), 16);
  Value products = callX86(b, {"sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"},
                           accumulators.getType(), {lhs, asIntegers(b, rhs, 16)});
  return arith::AddIOp::create(b, accumulators, products);
}

/// As assembly, with both multiplies before both adds, which Zen 3 runs 6% faster than by turns.
/// LLVM would also regroup the adds of several steps, and take registers for their products. The
/// side effect keeps it from starting the next step's loads, for which there are no registers
/// either.
void emitTwoAsAssembly(Builder &b, StringRef text, Value lhs, ValueRange rhs,
                       MutableArrayRef<Value> accumulators) {
  Type type = accumulators[0].getType();
  auto results = LLVM::InlineAsmOp::create(
      b, LLVM::LLVMStructType::getLiteral(b.getContext(), {type, type, type, type}),
      ValueRange{broadcast(b, lhs, accumulators[0]), rhs[0], rhs[1], accumulators[0],
                 accumulators[1]},
      text, "=&v,=&v,=&v,=v,v,v,v,0,1", /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
  for (int64_t at : {0, 1})
    accumulators[at] = LLVM::ExtractValueOp::create(b, results.getRes(), ArrayRef(at));
}

void emitTwoVpmaddwd(Builder &b, Value lhs, ValueRange rhs, MutableArrayRef<Value> accumulators) {
  emitTwoAsAssembly(
      b, "vpmaddwd $5, $4, $2\nvpmaddwd $6, $4, $3\nvpaddd $2, $0, $0\nvpaddd $3, $1, $1", lhs, rhs,
      accumulators);
}

void addTwoVpmaddubsw(Builder &b, Value bytes, ValueRange codes, MutableArrayRef<Value> sums) {
  emitTwoAsAssembly(
      b, "vpmaddubsw $4, $5, $2\nvpmaddubsw $4, $6, $3\nvpaddw $2, $0, $0\nvpaddw $3, $1, $1",
      bytes, codes, sums);
}

/// Each i16 becomes the first of a pair whose second is zero.
Value emitPmaddwdOfSingles(Builder &b, Value lhs, Value rhs, Value accumulators) {
  lhs = arith::ExtUIOp::create(b, accumulators.getType(), lhs);
  return emitPmaddwd(b, lhs, arith::ExtUIOp::create(b, accumulators.getType(), rhs), accumulators);
}

Value emitVpdpbusd(Builder &b, Value lhs, Value rhs, Value accumulators) {
  lhs = asIntegers(b, broadcast(b, lhs, accumulators), 8);
  return callX86(b, {"avx512.vpdpbusd.128", "avx512.vpdpbusd.256", "avx512.vpdpbusd.512"},
                 accumulators.getType(), {accumulators, lhs, asIntegers(b, rhs, 8)});
}

/// Its sums of two products saturate at 16 bits, which those of i7 weights never reach.
Value emitPmaddubswAlone(Builder &b, Value lhs, Value rhs) {
  return callX86(b, {"ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512"},
                 VectorType::get(countBytes(rhs) / 2, b.getI16Type()),
                 {asIntegers(b, lhs, 8), asIntegers(b, rhs, 8)});
}

Value emitPmaddubsw(Builder &b, Value lhs, Value rhs, Value accumulators) {
  Value pairs = emitPmaddubswAlone(b, broadcast(b, lhs, accumulators), rhs);
  return emitPmaddwd(b, pairs, getSplat(b, pairs.getType(), 1), accumulators);
}

Value emitSdot(Builder &b, Value lhs, Value rhs, Value accumulators) {
  lhs = asIntegers(b, broadcast(b, lhs, accumulators), 8);
  return call(b, "aarch64.neon.sdot", accumulators.getType(),
              {accumulators, asIntegers(b, rhs, 8), lhs});
}

Value emitUsdot(Builder &b, Value lhs, Value rhs, Value accumulators) {
  lhs = asIntegers(b, broadcast(b, lhs, accumulators), 8);
  return call(b, "aarch64.neon.usdot", accumulators.getType(),
              {accumulators, lhs, asIntegers(b, rhs, 8)});
}

/// Each operand is two rows of 8 bytes, and the accumulators are the 2 x 2 of their products.
Value emitUsmmla(Builder &b, Value lhs, Value rhs, Value accumulators) {
  return call(b, "aarch64.neon.usmmla", accumulators.getType(),
              {accumulators, asIntegers(b, lhs, 8), asIntegers(b, rhs, 8)});
}

/// NEON widens, multiplies and adds in one instruction.
Value emitSmlal(Builder &b, Value lhs, Value rhs, Value accumulators) {
  lhs = arith::ExtSIOp::create(b, accumulators.getType(), lhs);
  rhs = arith::ExtSIOp::create(b, accumulators.getType(), rhs);
  return arith::AddIOp::create(b, accumulators, arith::MulIOp::create(b, lhs, rhs));
}

/// Takes the two members of each pair in turn.
Value emitSmlalOfPairs(Builder &b, Value lhs, Value rhs, Value accumulators) {
  // The positions of the pairs in `lhs`. A lane is read where it lies, since LLVM would copy it to
  // a register of its own before it takes it apart.
  SmallVector<int64_t> pairs = {0, 1, 2, 3};
  if (auto lane = lhs.getDefiningOp<vector::ExtractOp>()) {
    pairs.assign(4, lane.getStaticPosition().front());
    lhs = lane.getSource();
  } else if (!isa<VectorType>(lhs.getType())) {
    pairs.assign(4, 0);
  }
  lhs = asIntegers(b, broadcast(b, lhs, accumulators), 16);
  rhs = asIntegers(b, rhs, 16);
  for (int64_t member : {0, 1}) {
    auto pick = [&](Value vector, ArrayRef<int64_t> positions) -> Value {
      auto lanes = llvm::map_to_vector(positions, [&](int64_t at) { return 2 * at + member; });
      return vector::ShuffleOp::create(b, vector, vector, lanes);
    };
    Value left = pick(lhs, pairs);
    accumulators = emitSmlal(b, left, pick(rhs, {0, 1, 2, 3}), accumulators);
  }
  return accumulators;
}

/// The lower or upper i8 of each i16, extended in its place.
Value takeHalves(Builder &b, Value vector, bool isUpper, bool isSigned) {
  vector = asIntegers(b, vector, 16);
  Value half = getSplat(b, vector.getType(), 8);
  if (!isUpper)
    vector = arith::ShLIOp::create(b, vector, half);
  return isSigned ? Value(arith::ShRSIOp::create(b, vector, half))
                  : arith::ShRUIOp::create(b, vector, half);
}

/// Multiplies groups of four i8 as two groups of two i16.
template <auto EmitPairs, bool IsSigned>
Value emitAsI16(Builder &b, Value lhs, Value rhs, Value accumulators) {
  lhs = broadcast(b, lhs, accumulators);
  for (bool isUpper : {false, true}) {
    Value left = takeHalves(b, lhs, isUpper, IsSigned);
    accumulators = EmitPairs(b, left, takeHalves(b, rhs, isUpper, true), accumulators);
  }
  return accumulators;
}

using enum OperandFormat;

// On spare registers: LLVM starts the next step's loads early, and where those find no room it can
// spill every accumulator. AVX-512 can spare two registers for that, and AVX2 none. Where the
// multiply is apart from the add, the accumulators move between registers, and need a few more.
// clang-format off
constexpr auto table = std::to_array<DotInstruction>({
    // name       feature       lhs  rhs  group, spare registers, multiplies
    {"vfmadd",    "avx512f",    F32, F32, 1, 3, 1, emitFma},
    {"vfmadd",    "fma",        F32, F32, 1, 1, 1, emitFma},
    {"mulps",     "sse2",       F32, F32, 1, 2, 1, emitMultiplyThenAdd},
    {"vpdpwssd",  "avx512vnni", I16, I16, 2, 4, 1, emitPmaddwd},
    {"vpdpwssd",  "avxvnni",    I16, I16, 2, 2, 1, emitPmaddwd},
    {"vpmaddwd",  "avx512f",    I16, I16, 2, 4, 1, emitPmaddwd, false, emitTwoVpmaddwd},
    {"vpmaddwd",  "avx2",       I16, I16, 2, 2, 1, emitPmaddwd, false, emitTwoVpmaddwd},
    {"pmaddwd",   "sse2",       I16, I16, 2, 5, 1, emitPmaddwd},
    {"pmaddwd",   "sse2",       I16, I16, 1, 5, 1, emitPmaddwdOfSingles},
    {"vpdpbusd",  "avx512vnni", U8,  I8,  4, 3, 1, emitVpdpbusd},
    {"vpdpbusd",  "avxvnni",    U8,  I8,  4, 1, 1, emitVpdpbusd},
    {"pmaddubsw", "avx2",       U8,  I7,  4, 5, 2, emitPmaddubsw, false, nullptr,
                                                   emitPmaddubswAlone, addTwoVpmaddubsw},
    {"pmaddubsw", "ssse3",      U8,  I7,  4, 5, 2, emitPmaddubsw, false, nullptr,
                                                   emitPmaddubswAlone},
    {"pmaddwd",   "sse2",       U8,  I8,  4, 5, 2, emitAsI16<emitPmaddwd, false>, true},
    {"pmaddwd",   "sse2",       I8,  I8,  4, 5, 2, emitAsI16<emitPmaddwd, true>, true},

    {"fmla",      "neon",       F32, F32, 1, 1, 1, emitFma},
    {"smlal",     "neon",       I16, I16, 2, 8, 2, emitSmlalOfPairs},
    {"smlal",     "neon",       I16, I16, 1, 8, 1, emitSmlal},
    {"usdot",     "i8mm",       U8,  I8,  4, 1, 1, emitUsdot},
    {"sdot",      "dotprod",    I8,  I8,  4, 1, 1, emitSdot},
    {"usmmla",    "i8mm",       U8,  I8,  8, 1, 1, emitUsmmla},
    {"smlal",     "neon",       U8,  I8,  4, 8, 4, emitAsI16<emitSmlalOfPairs, false>, true},
    {"smlal",     "neon",       I8,  I8,  4, 8, 4, emitAsI16<emitSmlalOfPairs, true>, true},
});
// clang-format on

/// Whether every number in the format `narrow` is stored as it is in `wide`.
bool holds(OperandFormat wide, OperandFormat narrow) {
  return wide == narrow || (wide == I16 && narrow == I9) || (wide == I8 && narrow == I7);
}

} // namespace

bool DotInstruction::accepts(EncodingAttr encoding) const {
  if (encoding.isBlockQuantized() && encoding.isInteger())
    return group >= 4;
  return holds(lhs, encoding.getLhs()) &&
         (lhs == F32 || (holds(rhs, encoding.getRhs()) && group == encoding.getGroup()));
}

SmallVector<const DotInstruction *> getDotInstructions(const Target &target) {
  SmallVector<const DotInstruction *> available;
  for (const DotInstruction &instruction : table)
    if (target.has(instruction.feature))
      available.push_back(&instruction);
  return available;
}

const DotInstruction &chooseDotInstruction(const Target &target, EncodingAttr encoding) {
  for (const DotInstruction *instruction : getDotInstructions(target))
    if (instruction->accepts(encoding))
      return *instruction;
  llvm::reportFatalInternalError("the table has no dot instruction for an encoding on " +
                                 target.name);
}

const DotInstruction *findDotInstruction(const Target &target, EncodingAttr encoding,
                                         StringRef name) {
  for (const DotInstruction *instruction : getDotInstructions(target))
    if (instruction->name == name && instruction->accepts(encoding))
      return instruction;
  return nullptr;
}

} // namespace inlay
