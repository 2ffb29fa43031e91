// Builds each form of a quantized tensor as maps, which later fuse into the layers beside them.
#include "Integers.h"

#include "../MapViews.h"

namespace inlay::quantization {

/// Adding this rounds an f32 of moderate size to an integer, which the sum's low bits then hold.
constexpr double rounder = 0x1.8p23;

static bool isView(Operation *op) { return isa_and_present<ReshapeOp, TransposeOp>(op); }

static Value skipViews(Value value) {
  while (value && isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

/// The views that lead to `viewed`, from first to last.
static SmallVector<Operation *> listViews(Value viewed) {
  SmallVector<Operation *> views;
  for (Operation *op = viewed.getDefiningOp(); isView(op); op = op->getOperand(0).getDefiningOp())
    views.push_back(op);
  std::ranges::reverse(views);
  return views;
}

/// Applies the reshapes and transposes that lead to `viewed` to `source`.
static Value repeatViews(OpBuilder &builder, Value viewed, Value source) {
  for (Operation *view : listViews(viewed)) {
    auto transpose = dyn_cast<TransposeOp>(view);
    source = transpose
                 ? buildTranspose(builder, view->getLoc(), source, transpose.getPermutation())
                 : buildReshape(builder, view->getLoc(), source, getShape(view->getResult(0)));
  }
  return source;
}

/// The same for a scale or zero point. Returns none if, after a reshape, it would no longer
/// broadcast.
static std::optional<Value> viewParameter(OpBuilder &builder, Value viewed, Value parameter) {
  if (!parameter)
    return parameter;
  for (Operation *view : listViews(viewed)) {
    if (auto transpose = dyn_cast<TransposeOp>(view)) {
      parameter = buildTranspose(builder, view->getLoc(), parameter, transpose.getPermutation());
      continue;
    }
    std::optional<Shape> shape = reshapeOperand(getShape(parameter), getShape(view->getOperand(0)),
                                                getShape(view->getResult(0)));
    if (!shape)
      return std::nullopt;
    parameter = buildReshape(builder, view->getLoc(), parameter, *shape);
  }
  return parameter;
}

DequantizeOp sinkDequantize(Value real) {
  auto op = skipViews(real).getDefiningOp<DequantizeOp>();
  if (!op || !op.getInput().getType().getElementType().isInteger(8))
    return {};
  if (op == real.getDefiningOp())
    return op;
  OpBuilder builder(real.getDefiningOp());
  std::optional<Value> scale = viewParameter(builder, real, op.getScale()),
                       zero = viewParameter(builder, real, op.getZero());
  if (!scale || !zero)
    return {};
  auto sunk = DequantizeOp::create(builder, op.getLoc(), real.getType(),
                                   repeatViews(builder, real, op.getInput()), *scale, *zero,
                                   op.getIsUnsigned(), op.getFourBits());
  real.replaceAllUsesWith(sunk);
  eraseUnusedViews(real);
  if (op->use_empty())
    op.erase();
  return sunk;
}

bool variesOnlyAlong(Value parameter, ArrayRef<int64_t> axes) {
  return !parameter || llvm::all_of(getNonUnitAxes(getShape(parameter)),
                                    [&](int64_t axis) { return llvm::is_contained(axes, axis); });
}

static std::pair<int64_t, int64_t> getRange(Value integers, bool isUnsigned) {
  if (!integers)
    return {0, 0};
  Operation *source = skipViews(integers).getDefiningOp();
  auto weight = dyn_cast_if_present<WeightOp>(source);
  if (DenseI64ArrayAttr range = weight ? weight.getRangeAttr() : nullptr)
    return {range[isUnsigned ? 2 : 0], range[isUnsigned ? 3 : 1]};
  DenseIntElementsAttr values;
  if (!source || !matchPattern(source, m_Constant(&values)) || values.empty())
    return isUnsigned ? std::pair(0, 255) : std::pair(-128, 127);
  auto [least, most] = std::ranges::minmax(llvm::map_to_vector(values, [&](const APInt &value) {
    return isUnsigned ? static_cast<int64_t>(value.getZExtValue()) : value.getSExtValue();
  }));
  return {least, most};
}

std::pair<int64_t, int64_t> getCenteredRange(DequantizeOp op) {
  auto input = getRange(op.getInput(), op.getIsUnsigned()),
       zero = getRange(op.getZero(), op.getIsUnsigned());
  return {input.first - zero.second, input.second - zero.first};
}

namespace {

/// An emitter that builds in front of a quantize or dequantize op.
template <typename Op>
struct EmitterAt : OpBuilder, Emitter {
  explicit EmitterAt(Op op) : OpBuilder(op), Emitter(*this, op.getLoc()), op(op) {}

  /// The zero point as a number of the given type.
  Value getZero(Type type, int64_t offset = 0) {
    if (!op.getZero())
      return buildSplat(builder, loc, type, getRank(op.getInput()), static_cast<double>(offset));
    Value zero = convert(op.getZero(), type, op.getIsUnsigned());
    return offset == 0
               ? zero
               : map(zero, [&](const MapScope &x) { return x[0] + static_cast<double>(offset); });
  }

  Value subtract(Value lhs, Value rhs) {
    return map({lhs, rhs}, [](const MapScope &x) { return x[0] - x[1]; });
  }

  /// The integer that a rounded value holds, plus `zero`, as i8 or i16.
  Value narrow(Value rounded, Value zero, Type type) {
    return map({rounded, zero}, [&](const MapScope &x) {
      Scalar bits = x[0].template create<arith::BitcastOp>(getI32Type(), x[0].value);
      return inlay::convert(bits + x[1], type);
    });
  }

  Value shiftI8(Value integers, int64_t shift) {
    return shift == 0 ? integers
                      : map(integers, [](const MapScope &x) { return x[0] ^ x[0].constant(-128); });
  }

  Op op;
};

} // namespace

static bool holdsI8(Value tensor) { return getElementTypeOrSelf(tensor).isInteger(8); }

static bool hasZeroOf(DequantizeOp reader, QuantizeOp source) {
  return skipViews(reader.getZero()) == skipViews(source.getZero()) &&
         reader.getIsUnsigned() == source.getIsUnsigned() && variesOnlyAlong(source.getZero());
}

Form Integers::getStoredForm(QuantizeOp op) {
  SmallVector<Form> wanted;
  SmallVector<Operation *> users(op->getUsers());
  while (!users.empty()) {
    Operation *user = users.pop_back_val();
    auto reader = dyn_cast<DequantizeOp>(user);
    if (isView(user))
      llvm::append_range(users, user->getUsers());
    else if (reader && skipViews(reader.getInput()) == op && hasZeroOf(reader, op))
      llvm::append_range(wanted, forms.lookup(reader));
    else
      return Form::I8;
  }
  // A single reader gets the form that it wants. If that is f32, the two fuse into one kernel.
  if (wanted.size() == 1)
    return wanted.front();
  return llvm::is_contained(wanted, Form::Centered) && !llvm::is_contained(wanted, Form::I8)
             ? Form::Centered
             : Form::I8;
}

QuantizeOp Integers::findSource(DequantizeOp op, Form form) {
  auto source = skipViews(op.getInput()).getDefiningOp<QuantizeOp>();
  return source && storedForms.lookup(source) == form &&
                 source.getIsUnsigned() == op.getIsUnsigned()
             ? source
             : nullptr;
}

/// Whether a tensor was computed from quantized ones. Integer engines multiply those by one factor,
/// whereas a model's first quantization divides, and a tie must fall as it says.
static bool isRequantized(Value real) {
  constexpr int farthest = 8;
  SetVector<Value> seen;
  seen.insert(real);
  size_t next = 0;
  for (int distance = 0; distance < farthest; ++distance)
    for (size_t end = seen.size(); next < end; ++next) {
      Operation *op = seen[next].getDefiningOp();
      if (!isa<FloatType>(getElementTypeOrSelf(seen[next]))) {
        if (isa_and_present<MatmulOp, ConvOp>(op))
          return true;
      } else if (auto reader = dyn_cast_if_present<DequantizeOp>(op)) {
        if (skipViews(reader.getInput()).getDefiningOp<QuantizeOp>())
          return true;
      } else if (isa_and_present<MapOp>(op) || isView(op)) {
        seen.insert_range(op->getOperands());
      }
    }
  return false;
}

Value Integers::getRounded(QuantizeOp op) {
  Value &result = rounded[op];
  if (result)
    return result;
  EmitterAt e(op);
  Value scale = op.getScale();
  Value steps =
      isRequantized(op.getInput())
          ? e.multiply(op.getInput(), e.map(scale, [](const MapScope &x) { return 1 / x[0]; }))
          : e.map({op.getInput(), scale}, [](const MapScope &x) { return x[0] / x[1]; });

  int64_t count = int64_t{1} << op.getType().getElementTypeBitWidth();
  auto least = static_cast<double>(op.getIsUnsigned() ? 0 : -count / 2);
  double most = least + static_cast<double>(count - 1);
  auto getBound = [&](double stored, std::optional<APFloat> real) {
    return e.map({e.getZero(e.getF32Type()), scale}, [&](const MapScope &x) {
      if (!real)
        return x[0].constant(stored) - x[0];
      return minimum(maximum(real->convertToDouble() / x[1], x[0].constant(least) - x[0]),
                     x[0].constant(most) - x[0]);
    });
  };
  Value low = getBound(least, op.getLow()), high = getBound(most, op.getHigh());
  result = e.map({steps, low, high}, [](const MapScope &x) {
    Scalar above = choose(x[0] > x[1], x[0], x[1]);
    return choose(above < x[2], above, x[2]) + rounder;
  });
  return result;
}

Value Integers::getI8(QuantizeOp op) {
  Value input = getRounded(op);
  EmitterAt e(op);
  return e.narrow(input, e.getZero(e.getI32Type(), getShift(op.getIsUnsigned())), e.getI8Type());
}

Value Integers::getI8(DequantizeOp op) {
  EmitterAt e(op);
  if (QuantizeOp source = findSource(op, Form::I8))
    return repeatViews(e, op.getInput(), getI8(source));
  return e.shiftI8(op.getInput(), getShift(op.getIsUnsigned()));
}

Value Integers::getZeroOfI8(DequantizeOp op) const {
  EmitterAt e(op);
  return e.getZero(e.getI32Type(), getShift(op.getIsUnsigned()));
}

Value Integers::getCentered(DequantizeOp op) {
  EmitterAt e(op);
  Type i16 = e.getI16Type();
  if (QuantizeOp source = findSource(op, Form::Centered)) {
    Value input = getRounded(source);
    EmitterAt atSource(source);
    return repeatViews(e, op.getInput(),
                       atSource.narrow(input, atSource.scalar(atSource.getI32Type(), 0), i16));
  }
  return getDifference(op, i16);
}

Value Integers::getDifference(DequantizeOp op, Type type) {
  EmitterAt e(op);
  if (holdsI8(op.getInput()) && findSource(op, Form::I8))
    return e.subtract(e.convert(getI8(op), type, !isSigned), e.convert(getZeroOfI8(op), type));
  return e.subtract(e.convert(op.getInput(), type, op.getIsUnsigned()), e.getZero(type));
}

Value Integers::lower(DequantizeOp op) {
  EmitterAt e(op);
  Value steps;
  if (QuantizeOp source = findSource(op, Form::Real)) {
    Value input = getRounded(source);
    steps =
        repeatViews(e, op.getInput(),
                    EmitterAt(source).map(input, [](const MapScope &x) { return x[0] - rounder; }));
  } else {
    steps = findSource(op, Form::Centered) ? getCentered(op) : getDifference(op, e.getI32Type());
  }
  steps = e.convert(steps, op.getType().getElementType());
  return op.getScale() ? e.multiply(steps, op.getScale()) : steps;
}

Value Integers::lower(QuantizeOp op) {
  Value input = getRounded(op);
  EmitterAt e(op);
  return holdsI8(op) ? e.shiftI8(getI8(op), getShift(op.getIsUnsigned()))
                     : e.narrow(input, e.getZero(e.getI32Type()), e.getI16Type());
}

} // namespace inlay::quantization
