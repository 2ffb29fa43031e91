// Index arithmetic that folds what is known, and loops and branches around C++ callbacks.
#include "IndexBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

namespace inlay {

Index operator+(const Index &lhs, const Index &rhs) {
  const Index &variable = lhs.value ? lhs : rhs;
  Value sum = lhs.value && rhs.value ? arith::AddIOp::create(*lhs.builder, lhs.value, rhs.value)
                                     : variable.value;
  return {variable.builder, sum, lhs.addend + rhs.addend};
}

Index operator*(const Index &lhs, const Dim &rhs) {
  if (!lhs.value || rhs == 0)
    return lhs.addend * rhs;
  Value scaled =
      rhs == 1 ? lhs.value : arith::MulIOp::create(*lhs.builder, lhs.value, lhs.builder->get(rhs));
  return {lhs.builder, scaled, lhs.addend * rhs};
}

Index operator/(const Index &lhs, const Dim &rhs) {
  if (!lhs.value)
    return lhs.addend.floorDiv(rhs);
  IndexBuilder &b = *lhs.builder;
  return rhs == 1 ? lhs : b.wrap(arith::DivUIOp::create(b, b.get(lhs), b.get(Dim::max(rhs, 1))));
}

Index operator%(const Index &lhs, const Dim &rhs) {
  if (!lhs.value)
    return lhs.addend - lhs.addend.floorDiv(rhs) * rhs;
  IndexBuilder &b = *lhs.builder;
  return rhs == 1 ? 0 : b.wrap(arith::RemUIOp::create(b, b.get(lhs), b.get(Dim::max(rhs, 1))));
}

Index IndexBuilder::wrap(Value value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant;
  return {this, value, 0};
}

Value IndexBuilder::get(const Index &index) {
  if (index.value && index.addend == 0)
    return index.value;
  Value addend = buildDim(*this, getLoc(), index.addend);
  return index.value ? arith::AddIOp::create(*this, index.value, addend) : addend;
}

Index IndexBuilder::min(const Index &lhs, const Index &rhs) {
  return wrap(createOrFold<arith::MinSIOp>(get(lhs), get(rhs)));
}

Index IndexBuilder::max(const Index &lhs, const Index &rhs) {
  return wrap(createOrFold<arith::MaxSIOp>(get(lhs), get(rhs)));
}

Index IndexBuilder::select(Value condition, const Index &ifTrue, const Index &ifFalse) {
  return wrap(createOrFold<arith::SelectOp>(condition, get(ifTrue), get(ifFalse)));
}

Value IndexBuilder::equal(const Index &lhs, const Index &rhs) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::eq, get(lhs), get(rhs));
}

Value IndexBuilder::less(const Index &lhs, const Index &rhs) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::slt, get(lhs), get(rhs));
}

Value IndexBuilder::within(const Index &index, const Dim &size) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, get(index), get(size));
}

Value IndexBuilder::both(Value lhs, Value rhs) {
  if (!lhs || !rhs)
    return lhs ? lhs : rhs;
  return createOrFold<arith::AndIOp>(lhs, rhs);
}

SmallVector<Index> IndexBuilder::delinearize(Index flat, ArrayRef<Dim> sizes) {
  SmallVector<Index> position(sizes.size());
  for (size_t axis : llvm::reverse(llvm::seq(sizes.size()))) {
    if (product(sizes.take_front(axis)) == 1) {
      position[axis] = flat;
      break;
    }
    position[axis] = flat % sizes[axis];
    flat = flat / sizes[axis];
  }
  return position;
}

Values IndexBuilder::loop(const Index &begin, const Index &end, int64_t step, ValueRange initial,
                          LoopBody body) {
  std::optional<int64_t> first = begin.getConstant(), last = end.getConstant();
  if (first && last && *last <= *first + step)
    return *last <= *first ? Values(initial) : body(begin, initial);
  Value lower = get(begin), upper = get(end), stride = get(step);
  return scf::ForOp::create(*this, getLoc(), lower, upper, stride, initial,
                            [&](OpBuilder &, Location, Value index, ValueRange carried) {
                              scf::YieldOp::create(*this, body(wrap(index), carried));
                            })
      .getResults();
}

void IndexBuilder::loop(const Index &begin, const Index &end, int64_t step,
                        function_ref<void(const Index &)> body) {
  loop(begin, end, step, {}, [&](const Index &index, ValueRange) {
    body(index);
    return Values();
  });
}

Values IndexBuilder::loopNest(ArrayRef<Bounds> bounds, ValueRange initial, NestBody body) {
  if (bounds.empty())
    return body({}, initial);
  return loop(
      bounds[0].first, bounds[0].second, 1, initial, [&](const Index &outer, ValueRange in) {
        return loopNest(bounds.drop_front(), in, [&](ArrayRef<Index> inner, ValueRange carried) {
          SmallVector<Index> indices = {outer};
          llvm::append_range(indices, inner);
          return body(indices, carried);
        });
      });
}

Values IndexBuilder::branch(Value condition, function_ref<Values()> ifTrue,
                            function_ref<Values()> ifFalse) {
  if (!condition || matchPattern(condition, m_One()))
    return ifTrue();
  if (matchPattern(condition, m_Zero()))
    return ifFalse();
  return scf::IfOp::create(
             *this, getLoc(), condition,
             [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifTrue()); },
             [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifFalse()); })
      .getResults();
}

void IndexBuilder::when(Value condition, function_ref<void()> ifTrue,
                        function_ref<void()> ifFalse) {
  auto run = [](function_ref<void()> body) {
    if (body)
      body();
    return Values();
  };
  branch(condition, [&] { return run(ifTrue); }, [&] { return run(ifFalse); });
}

Index getWindowStart(WindowAttr window, size_t axis, const Index &position) {
  return position * window.getStrides()[axis] - window.getLow()[axis];
}

IndexBuilder::Bounds getTapsInside(IndexBuilder &builder, WindowAttr window, size_t axis,
                                   const Index &start, const Dim &size) {
  int64_t dilation = window.getDilations()[axis];
  auto tapsBefore = [&](const Index &limit) {
    return builder.max(limit - start + (dilation - 1), 0) / dilation;
  };
  Index taps = window.getSizes()[axis];
  return {window.getLow()[axis] > 0 ? tapsBefore(0) : 0,
          window.getHigh()[axis] > 0 ? builder.min(tapsBefore(size), taps) : taps};
}

} // namespace inlay
