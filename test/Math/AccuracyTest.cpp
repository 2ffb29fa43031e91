// Holds each function to its bound in docs/math.md, against the C library in higher precision.
// It prints the largest errors that it finds.
#include "Jit.h"
#include "Samples.h"

#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

#include <functional>
#include <numbers>

namespace inlay::test {
namespace {

constexpr size_t sampleCount = 100000;

struct Function {
  const char *op;
  Precise (*reference)(Precise);
  /// Of the interval that is sampled most densely, in f32. Above 50, it is 8 times that in f64.
  double radius;
  double boundF32, boundF64;
};

constexpr Function functions[] = {{"exp", expl, 105, 3, 1.5},
                                  {"exp2", exp2l, 155, 3, 1.5},
                                  {"expm1", expm1l, 3, 2.5, 2.5},
                                  {"sinh", sinhl, 92, 3, 3},
                                  {"cosh", coshl, 92, 2, 2},
                                  {"tanh", tanhl, 10, 3, 3},
                                  {"erf", erfl, 7, 4, 2},
                                  {"log", logl, 4, 1.5, 1.5},
                                  {"log2", log2l, 4, 2, 2},
                                  {"log10", log10l, 4, 3, 3},
                                  {"log1p", log1pl, 2, 2, 2},
                                  {"asinh", asinhl, 4, 3, 3},
                                  {"acosh", acoshl, 4, 3, 3},
                                  {"atanh", atanhl, 1, 3, 3},
                                  {"sin", sinl, 10, 2, 2},
                                  {"cos", cosl, 10, 2, 2},
                                  {"tan", tanl, 10, 4, 4},
                                  {"asin", asinl, 1, 3, 3},
                                  {"acos", acosl, 1, 3, 3},
                                  {"atan", atanl, 4, 2.5, 2.5},
                                  {"floor", floorl, 9, 0, 0},
                                  {"ceil", ceill, 9, 0, 0},
                                  {"trunc", truncl, 9, 0, 0},
                                  {"round", roundl, 9, 0, 0},
                                  {"roundeven", nearbyintl, 9, 0, 0},
                                  {"rsqrt", [](Precise x) { return 1 / sqrtl(x); }, 4, 1.5, 1.5}};

/// The samples of one function, with the exact result of each.
template <typename T, typename U = T>
struct Trial {
  std::vector<T> x;
  std::vector<U> y;
  std::vector<Precise> exact;
  std::function<double(T, size_t)> error = [this](T result, size_t i) {
    return errorInUlps(result, exact[i]);
  };

  void add(T first, U second, Precise result) {
    x.push_back(first);
    y.push_back(second);
    exact.push_back(result);
  }

  void check(const std::string &body, double bound, const char *otherType = typeName<T>) const {
    std::cout << typeName<T> << " " << body << "\n   ";
    for (const Target *target : runnableTargets()) {
      std::vector<T> results =
          Elementwise(*target, body, typeName<T>, otherType, typeName<T>).run<T>(x, y);
      double largest = 0;
      size_t worst = 0;
      for (size_t i = 0; i < x.size(); ++i)
        if (double found = error(results[i], i); found > largest) {
          largest = found;
          worst = i;
        }
      std::cout << llvm::formatv(" {0}: {1:F2}", target->name, largest).str();
      EXPECT_LE(largest, bound) << target->name.str() << " gives " << results[worst] << " for "
                                << x[worst] << ", " << y[worst] << ", not " << exact[worst];
    }
    std::cout << "\n";
  }
};

template <typename T>
std::vector<T> samples(double radius, uint64_t seed = 1) {
  std::vector<T> values = specialValues<T>();
  llvm::append_range(values, randomValues<T>(sampleCount, radius, seed));
  return values;
}

template <typename T>
void addPairs(Trial<T> &trial, Precise (*reference)(Precise, Precise), size_t count) {
  for (T x : specialValues<T>())
    for (T y : specialValues<T>())
      trial.add(x, y, reference(x, y));
  std::vector<T> xs = randomValues<T>(count, 10, 1), ys = randomValues<T>(count, 30, 2);
  // The offset brings each kind of sample together with each other kind.
  for (size_t i = 0; i < count; ++i) {
    T y = ys[(i + i / 4) % count];
    trial.add(xs[i], y, reference(xs[i], y));
  }
}

template <typename T>
class Accuracy : public testing::Test {
protected:
  static constexpr bool isF32 = std::is_same_v<T, float>;
};
using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Accuracy, FloatTypes, );

TYPED_TEST(Accuracy, FunctionsOfOneArgument) {
  for (const Function &function : functions) {
    Trial<TypeParam> trial;
    bool widen = !this->isF32 && function.radius > 50;
    for (TypeParam x : samples<TypeParam>(function.radius * (widen ? 8 : 1)))
      trial.add(x, 0, function.reference(x));
    trial.check(std::string("%r = math.") + function.op + " %x : $T",
                this->isF32 ? function.boundF32 : function.boundF64);
  }
}

TYPED_TEST(Accuracy, SineNearItsZeros) {
  Trial<TypeParam> trial;
  for (int turns = 1; turns < 10000000; turns += 1 + turns / 10000) {
    auto x = static_cast<TypeParam>(turns * std::numbers::pi_v<Precise>);
    trial.add(x, 0, sinl(x));
  }
  trial.check("%r = math.sin %x : $T", 2);
}

// The error is measured at the size of x, not of the result.
TYPED_TEST(Accuracy, Gelu) {
  Trial<TypeParam> trial;
  for (TypeParam x : samples<TypeParam>(9))
    trial.add(x, 0, x < -10 ? -0.0 : erfcl(-x / sqrtl(2)) / 2 * x);
  trial.error = [&](TypeParam result, size_t i) {
    TypeParam x = trial.x[i];
    if (!(std::abs(x) < 10) || x == 0)
      return errorInUlps(result, trial.exact[i]);
    using Limits = std::numeric_limits<TypeParam>;
    Precise unit = std::max(std::abs(x), Limits::min()) * Precise{Limits::epsilon()};
    return std::isnan(result) ? HUGE_VAL
                              : static_cast<double>(std::abs(result - trial.exact[i]) / unit);
  };
  trial.check("%r = inlay.gelu %x : $T", 2.5);
}

TYPED_TEST(Accuracy, ExpOfNonPositive) {
  Trial<TypeParam> trial;
  for (TypeParam sample : samples<TypeParam>(this->isF32 ? 90 : 720)) {
    TypeParam x = sample == 0 ? sample : -std::abs(sample);
    Precise exact = expl(x);
    trial.add(x, 0, exact < std::numeric_limits<TypeParam>::min() ? 0 : exact);
  }
  trial.error = [&](TypeParam result, size_t i) {
    return trial.x[i] == 0 && result != 1 ? HUGE_VAL : errorInUlps(result, trial.exact[i]);
  };
  trial.check(R"(%r = "test.exp_of_non_positive"(%x) : ($T) -> $T)", this->isF32 ? 7 : 1.5);
}

TYPED_TEST(Accuracy, Pow) {
  Trial<TypeParam> trial;
  addPairs(trial, powl, sampleCount / 4);
  // Results near the ends of the range magnify the logarithm's error most.
  Precise reach = logl(std::numeric_limits<TypeParam>::max());
  for (TypeParam x : randomValues<TypeParam>(sampleCount / 4, 2, 3)) {
    auto y = static_cast<TypeParam>((trial.x.size() % 2 ? 0.99 : -1.02) * reach / logl(x));
    trial.add(x, y, powl(x, y));
  }
  trial.check("%r = math.powf %x, %y : $T", 1);
}

TYPED_TEST(Accuracy, PowersThatFitAreExact) {
  Trial<TypeParam> trial;
  for (int base = -300; base <= 300; ++base) {
    Precise power = 1;
    for (int n = 0; n < 60 && static_cast<TypeParam>(power) == power; ++n) {
      trial.add(static_cast<TypeParam>(base), static_cast<TypeParam>(n), power);
      power *= base;
    }
  }
  trial.check("%r = math.powf %x, %y : $T", 0);
}

TYPED_TEST(Accuracy, PowByConstant) {
  for (double y : {1.0, 2.0, 3.0, -1.0, 0.5, -0.5}) {
    Trial<TypeParam> trial;
    std::vector<TypeParam> xs = samples<TypeParam>(4);
    for (TypeParam x : llvm::ArrayRef(xs).take_front(sampleCount / 10))
      trial.add(x, 0, powl(x, y));
    trial.check("%c = arith.constant dense<" + std::to_string(y) +
                    "> : $T %r = math.powf %x, %c : $T",
                1.5);
  }
}

TYPED_TEST(Accuracy, PowByInteger) {
  Trial<TypeParam, int64_t> trial;
  for (TypeParam x : specialValues<TypeParam>())
    for (int64_t n :
         std::initializer_list<int64_t>{0, 1, -1, 2, -2, 7, -7, 40, INT64_MAX, -INT64_MAX})
      trial.add(x, n, powl(x, static_cast<Precise>(n)));
  trial.check("%r = math.fpowi %x, %y : $T, $U", 1, "i64");
}

TYPED_TEST(Accuracy, Atan2) {
  Trial<TypeParam> trial;
  addPairs(trial, atan2l, sampleCount / 2);
  trial.check("%r = math.atan2 %x, %y : $T", 2.5);
}

TYPED_TEST(Accuracy, RemainderIsExact) {
  Trial<TypeParam> trial;
  addPairs(trial, fmodl, sampleCount / 20);
  trial.check("%r = arith.remf %x, %y : $T", 0);
}

// Adding 0 removes the sign of a zero, which is left open.
TYPED_TEST(Accuracy, MaximumAndMinimumPropagateNaN) {
  Trial<TypeParam> larger, smaller, relu;
  addPairs(larger, [](Precise x, Precise y) { return (x > y || x != x ? x : y) + 0; }, 0);
  addPairs(smaller, [](Precise x, Precise y) { return (x < y || x != x ? x : y) + 0; }, 0);
  addPairs(relu, [](Precise x, Precise) { return x <= 0 ? 0 : x; }, 0);
  auto body = [](const std::string &op) {
    return "%z = arith.constant dense<0.0> : $T %m = " + op + " : $T %r = arith.addf %m, %z : $T";
  };
  larger.check(body("arith.maximumf %x, %y"), 0);
  smaller.check(body("arith.minimumf %x, %y"), 0);
  relu.check(body("arith.maximumf %x, %z"), 0);
  relu.check(body("arith.maximumf %z, %x"), 0);
}

TYPED_TEST(Accuracy, Classification) {
  Trial<TypeParam> nan, infinite, finite;
  for (TypeParam x : specialValues<TypeParam>()) {
    nan.add(x, 0, std::isnan(x));
    infinite.add(x, 0, std::isinf(x));
    finite.add(x, 0, std::isfinite(x));
  }
  std::string rest = " %x : $T %r = arith.uitofp %c : vector<$Nxi1> to $T";
  nan.check("%c = math.isnan" + rest, 0);
  infinite.check("%c = math.isinf" + rest, 0);
  finite.check("%c = math.isfinite" + rest, 0);
}

} // namespace
} // namespace inlay::test
