// Tests what has one right answer: 16-bit floats, integer powers and the memory functions.
#include "Jit.h"
#include "Samples.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

using llvm::APFloat;

namespace inlay::test {
namespace {

struct Half {
  const char *name;
  const llvm::fltSemantics &(*semantics)();

  APFloat fromBits(uint16_t bits) const { return {semantics(), llvm::APInt(16, bits)}; }

  bool isRounded(uint16_t bits, APFloat exact) const {
    bool losesInfo = false;
    exact.convert(semantics(), APFloat::rmNearestTiesToEven, &losesInfo);
    return exact.isNaN() ? fromBits(bits).isNaN() : fromBits(bits).bitwiseIsEqual(exact);
  }
};
constexpr Half halves[] = {{"f16", APFloat::IEEEhalf}, {"bf16", APFloat::BFloat}};

std::vector<uint16_t> everyHalf() {
  std::vector<uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

template <typename T>
class Conversion : public testing::Test {};
using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Conversion, FloatTypes, );

TYPED_TEST(Conversion, ExtendsEveryValue) {
  std::vector<uint16_t> x = everyHalf();
  for (const Half &half : halves)
    for (const Target *target : runnableTargets()) {
      Elementwise extend(*target, "%r = arith.extf %x : $T to $R", half.name, half.name,
                         typeName<TypeParam>);
      std::vector<TypeParam> results = extend.run<TypeParam>(x, x);
      for (uint16_t bits : x)
        ASSERT_EQ(errorInUlps(results[bits], half.fromBits(bits).convertToDouble()), 0)
            << half.name << " " << bits << " on " << target->name.str();
    }
}

TYPED_TEST(Conversion, TruncatesToNearestEven) {
  for (const Half &half : halves) {
    std::vector<TypeParam> x = specialValues<TypeParam>();
    llvm::append_range(x, randomValues<TypeParam>(20000, 70000, 1));
    for (uint16_t bits : everyHalf()) {
      double value = half.fromBits(bits).convertToDouble();
      double gap = value - half.fromBits(bits - 1).convertToDouble();
      auto tie = static_cast<TypeParam>(value + gap / 2);
      x.insert(x.end(), {tie, std::nextafter(tie, TypeParam{0}), std::nextafter(tie, 2 * tie)});
    }
    for (const Target *target : runnableTargets()) {
      Elementwise truncate(*target, "%r = arith.truncf %x : $T to $R", typeName<TypeParam>,
                           typeName<TypeParam>, half.name);
      std::vector<uint16_t> results = truncate.run<uint16_t>(x, x);
      for (size_t i = 0; i < x.size(); ++i)
        ASSERT_TRUE(half.isRounded(results[i], APFloat(x[i])))
            << half.name << " of " << x[i] << " on " << target->name.str();
    }
  }
}

TEST(Half, ArithmeticRoundsOnce) {
  std::vector<uint16_t> x = everyHalf(), y = x;
  for (uint16_t &bits : y)
    bits *= 40503;
  for (const Half &half : halves)
    for (const Target *target : runnableTargets()) {
      Elementwise divide(*target, "%r = arith.divf %x, %y : $T", half.name, half.name, half.name);
      std::vector<uint16_t> results = divide.run<uint16_t>(x, y);
      for (size_t i = 0; i < x.size(); ++i)
        ASSERT_TRUE(half.isRounded(results[i], half.fromBits(x[i]) / half.fromBits(y[i])))
            << half.name << " " << x[i] << " / " << y[i] << " on " << target->name.str();
    }
}

TEST(Half, SelectsWithoutALibrary) {
  std::vector<uint16_t> x = everyHalf();
  for (const Half &half : halves)
    for (const Target *target : runnableTargets()) {
      std::string body = llvm::formatv(R"(
        %lane = llvm.mlir.constant(0 : i32) : i32
        %a = llvm.extractelement %x[%lane : i32] : $T
        %b = llvm.extractelement %y[%lane : i32] : $T
        %less = arith.cmpf olt, %a, %b : {0}
        %c = arith.select %less, %a, %b : {0}
        %r = llvm.insertelement %c, %y[%lane : i32] : $T)",
                                       half.name);
      // Only the first lane selects, as scalar code would.
      std::vector<uint16_t> negative = x;
      for (uint16_t &bits : negative)
        bits |= 0x8000;
      std::vector<uint16_t> results =
          Elementwise(*target, body, half.name, half.name, half.name).run<uint16_t>(negative, x);
      for (size_t i = 64; i < 0x7000; i += 64)
        ASSERT_EQ(results[i], negative[i]) << half.name << " on " << target->name.str();
    }
}

TEST(Half, ConvertsIntegers) {
  std::vector<int32_t> x{0, -1, 2049, 2051, 65519, 65520, 0x1010001, INT32_MAX, INT32_MIN};
  for (const Half &half : halves)
    for (const Target *target : runnableTargets()) {
      Elementwise convert(*target, "%r = arith.sitofp %x : $T to $R", "i32", "i32", half.name);
      std::vector<uint16_t> results = convert.run<uint16_t>(x, x);
      for (size_t i = 0; i < x.size(); ++i)
        EXPECT_TRUE(half.isRounded(results[i], APFloat(static_cast<double>(x[i])))) << x[i];
    }
}

TEST(IntegerPower, WrapsAndTruncates) {
  std::vector<int32_t> base{0, 0, 0, 7, -3, -3, 3, 2, 1, -1, -1, 2, -2, -1, 3};
  std::vector<int32_t> n{0, 5, -1, 0, 4, 5, 21, 32, -9, -9, -8, -1, -1, INT32_MAX, 1 << 30};
  std::vector<int32_t> expected{1, 0, 0, 1, 81, -243, 1870418611, 0, 1, -1, 1, 0, 0, -1, 1};
  for (const Target *target : runnableTargets()) {
    Elementwise power(*target, "%r = math.ipowi %x, %y : $T", "i32", "i32", "i32");
    EXPECT_EQ(power.run<int32_t>(base, n), expected);
    Elementwise fifth(*target, "%c = arith.constant dense<5> : $T %r = math.ipowi %x, %c : $T",
                      "i32", "i32", "i32");
    EXPECT_EQ(fifth.run<int32_t>(std::vector{-3, 0, 2}, n), (std::vector{-243, 0, 32}));
  }
}

constexpr const char *memoryCalls = R"(
  define void @copy(ptr %to, ptr %from, i64 %size) {
    call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
    ret void
  }
  define void @move(ptr %to, ptr %from, i64 %size) {
    call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
    ret void
  }
  define void @fill(ptr %to, ptr %from, i64 %size) {
    %byte = load i8, ptr %from
    call void @llvm.memset.p0.i64(ptr %to, i8 %byte, i64 %size, i1 false)
    ret void
  })";

TEST(Support, MemoryFunctionsMatchTheLibrarys) {
  for (const Target *target : runnableTargets()) {
    auto context = std::make_unique<llvm::LLVMContext>();
    llvm::SMDiagnostic problem;
    auto module = llvm::parseAssemblyString(memoryCalls, problem, *context);
    ASSERT_TRUE(module) << problem.getMessage().str();
    auto jit = compile({std::move(module), std::move(context)}, *target);

    using Memory = void(uint8_t *, const uint8_t *, size_t);
    auto check = [&](const char *name, size_t to, size_t from, Memory *reference) {
      auto *function = llvm::ExitOnError()(jit->lookup(name)).toPtr<Memory>();
      for (size_t size = 0; size <= 110; ++size) {
        std::vector<uint8_t> actual(256);
        std::iota(actual.begin(), actual.end(), 0);
        std::vector<uint8_t> expected = actual;
        function(&actual[to], &actual[from], size);
        reference(&expected[to], &expected[from], size);
        ASSERT_EQ(actual, expected) << name << " of " << size << " bytes, " << from << " to " << to;
      }
    };
    Memory *move = [](uint8_t *to, const uint8_t *from, size_t n) { std::memmove(to, from, n); };
    check("copy", 3, 130, move);
    for (size_t to : {1, 37, 39, 40, 41, 43, 77})
      check("move", to, 40, move);
    check("fill", 5, 200,
          [](uint8_t *to, const uint8_t *from, size_t n) { std::memset(to, *from, n); });
  }
}

} // namespace
} // namespace inlay::test
