// Follows shape arithmetic back to the data that it starts from, and gives its results symbols.
#include "DataOperands.h"

#include "DataSizes.h"
#include "Formulas.h"
#include "Inputs.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay {

constexpr llvm::StringLiteral placeholderPrefix = "data#";

std::optional<SizeRange> UserBounds::find(const std::string &node) const {
  auto given = options->dims.find(node);
  if (given == options->dims.end())
    return std::nullopt;
  names->dims.insert(node);
  return given->second;
}

std::optional<SizeRange> UserBounds::findDefault() const {
  std::optional<SizeRange> range = find("*");
  return range ? std::optional(SizeRange{0, range->upper}) : std::nullopt;
}

/// The number of the source that a token stands for.
static std::optional<size_t> getSourceNumber(const DimToken &token) {
  StringRef name = token.name;
  size_t number = 0;
  // No dimension of a model can be negative, whatever its name is.
  if (token.kind != DimToken::Kind::Symbol || token.lower >= 0 ||
      !name.consume_front(placeholderPrefix) || !llvm::to_integer(name, number, 10))
    return std::nullopt;
  return number;
}

bool DataOperands::isFromData(const Dim &formula) {
  return !formula.isConstant() && llvm::any_of(formula.postfix(), [](const DimToken &token) {
    return getSourceNumber(token).has_value();
  });
}

const Elements *DataOperands::trace(Value tensor) {
  auto nameSource = [this](Value list, int64_t element) {
    for (const Source &source : sources)
      if (source.element == element && areComputedAlike(source.tensor, list))
        return source.value;
    int64_t bits = getElementTypeOrSelf(list).getIntOrFloatBitWidth();
    sources.push_back({list, element,
                       Dim::symbol((placeholderPrefix + Twine(sources.size())).str(),
                                   llvm::minIntN(bits), llvm::maxIntN(bits))});
    return sources.back().value;
  };
  if (!tracer)
    tracer = parameters.withPlaceholders(nameSource);
  return tracer->evaluate(tensor);
}

void DataOperands::learnBinds() {
  if (std::exchange(knowsBinds, true))
    return;
  SmallVector<BindOp> binds;
  for (Block *block = node.builder.getBlock(); block; block = block->getParentOp()->getBlock()) {
    auto ofBlock = block->getOps<BindOp>();
    binds.insert(binds.begin(), ofBlock.begin(), ofBlock.end());
  }
  for (BindOp bind : binds) {
    const Elements *traced = trace(bind.getValue());
    if (!traced)
      continue;
    Dim formula = getDim(traced->front()), symbol = bind.getSymbol().getValue();
    Source *named = llvm::find_if(sources, [&](const Source &source) {
      return isFromData(source.value) &&
             (!isFromData(formula - source.value) ||
              (symbol.lowerBound() > 0 && formula == Dim::max(source.value, 0)));
    });
    if (named == sources.end()) {
      earlier.emplace_back(formula, symbol);
      continue;
    }
    Dim offset = formula - named->value;
    named->value = isFromData(offset) ? symbol : symbol - offset;
    tracer.reset();
  }
}

FailureOr<Shape> DataOperands::read(Value list, StringRef what) {
  if (!getElementTypeOrSelf(list).isInteger())
    return node.refuse("'{0}' must hold integers", what);
  const Elements *elements = parameters.evaluate(list);
  if (!elements) {
    learnBinds();
    elements = trace(list);
  }
  if (!elements)
    return node.refuse(
        "'{0}' must be a list of at most {1} integers of 32 or 64 bits, whose length "
        "is known when compiling, but has the shape {2}",
        what, maxSymbolicElements, toString(getShape(list)));
  return Shape(llvm::map_range(*elements, getDim));
}

Value DataOperands::compute(const Dim &formula) {
  using Kind = DimToken::Kind;
  Type i64 = node.builder.getI64Type();
  std::vector<DimToken> tokens = formula.postfix();
  SmallVector<size_t> used;
  SmallVector<Value> inputs;
  for (const DimToken &token : tokens) {
    std::optional<size_t> number = getSourceNumber(token);
    if (!number || llvm::is_contained(used, *number))
      continue;
    used.push_back(*number);
    const Source &source = sources[*number];
    Value list = node.reshape(source.tensor, product(getShape(source.tensor)));
    inputs.push_back(node.reshape(node.slice(list, 0, source.element, 1), {}));
  }
  return node.map(Shape(), inputs, {}, [&](const MapScope &x) {
    SmallVector<Scalar> stack;
    for (const DimToken &token : tokens) {
      if (std::optional<size_t> number = getSourceNumber(token)) {
        stack.push_back(convert(x[llvm::find(used, *number) - used.begin()], i64));
      } else if (token.kind == Kind::Symbol) {
        stack.push_back(convert(x.dim(Dim::symbol(token.name, token.lower, token.upper)), i64));
      } else if (token.kind == Kind::Constant) {
        stack.push_back(x.constant(i64, 0).create<arith::ConstantIntOp>(i64, token.value));
      } else {
        Scalar b = stack.pop_back_val(), a = stack.pop_back_val();
        stack.push_back(token.kind == Kind::Add   ? a + b
                        : token.kind == Kind::Mul ? a * b
                        : token.kind == Kind::Min ? minimum(a, b)
                        : token.kind == Kind::Max ? maximum(a, b)
                                                  : floorDivide(a, maximum(b, b.constant(1))));
      }
    }
    return stack.back();
  });
}

std::string DataOperands::getNodeName() const { return getNodes(node.loc).front().name.str(); }

bool DataOperands::hasBound() const { return bounds.find(getNodeName()).has_value(); }

std::string DataOperands::getRemedy() const {
  return "if the model should take that, compile it with a wider " +
         spellFlag("--dim", getNodeName(), "LEAST:MOST");
}

FailureOr<SizeRange> DataOperands::requireBound(StringRef subject) {
  std::optional<SizeRange> range = bounds.find(getNodeName());
  if (range || (range = bounds.findDefault()))
    return *range;
  return node.refuse("it takes {0} from data; bound that with {1}", subject,
                     spellFlag("--dim", getNodeName(), "0:MOST"));
}

std::optional<Dim> DataOperands::findBound(const Dim &formula) {
  if (!isFromData(formula))
    return formula;
  for (const auto &[known, symbol] : earlier)
    if (Dim offset = formula - known; !isFromData(offset))
      return symbol + offset;
  return std::nullopt;
}

FailureOr<Dim> DataOperands::bindIn(const Dim &formula, SizeRange range, StringRef subject,
                                    StringRef remedy) {
  // A symbol has at least two values.
  Dim symbol =
      bindSize(node, compute(formula), std::max(range.upper, range.lower + 1), range.lower, remedy);
  earlier.emplace_back(formula, symbol);
  if (range.lower != range.upper)
    return symbol;
  if (!node.assume({Relation::AtMost, symbol, range.upper}, subject, remedy))
    return node.requireAtLeast(range.upper, symbol, subject);
  return Dim(range.upper);
}

FailureOr<Dim> DataOperands::bindWithin(const Dim &formula, const Dim &most, StringRef subject,
                                        StringRef remedy) {
  FailureOr<Dim> size = failure();
  if (std::optional<Dim> known = findBound(formula))
    size = *known;
  else
    size = bindIn(
        formula,
        {0, std::clamp<int64_t>(formula.upperBound(), 0, std::max<int64_t>(most.upperBound(), 0))},
        subject, remedy);
  if (failed(size) || failed(node.requireAtLeast(*size, 0, subject)))
    return failure();
  if (!node.assume({Relation::AtMost, *size, most}, subject, remedy))
    return node.refuseImpossible("it needs {0} of at most {1}, but has {2}", subject, most, *size);
  return size;
}

FailureOr<Dim> DataOperands::bind(const Dim &formula, StringRef subject,
                                  const std::optional<Dim> &evident) {
  if (!isFromData(formula))
    return formula;
  std::optional<SizeRange> range = bounds.find(getNodeName());
  if (!range) {
    if (std::optional<Dim> known = findBound(formula))
      return failed(node.requireAtLeast(*known, 0, subject)) ? FailureOr<Dim>() : *known;
    // A Range has bound this number, but would have taken a negative one for 0.
    if (std::optional<Dim> known = findBound(Dim::max(formula, 0)))
      return failed(bindIn(Dim::min(formula, 0), {0, 1}, subject, "")) ? FailureOr<Dim>() : *known;
    // The graph itself may have clipped it. A 32-bit integer's own range is no use as a bound.
    if (evident || formula.upperBound() < maxSize / 2) {
      FailureOr<Dim> size = bindWithin(formula, evident.value_or(formula.upperBound()), subject);
      // The minimum tells a caller that a small input needs little room for its outputs.
      return failed(size) || !evident ? size : Dim::min(*size, *evident);
    }
    FailureOr<SizeRange> fallback = requireBound(subject);
    if (failed(fallback))
      return failure();
    range = *fallback;
  }
  int64_t most = std::min(formula.upperBound(), evident ? evident->upperBound() : maxSize);
  if (most < range->lower)
    return node.refuse("it takes {0} of at most {1} from data, but --dim asks for at least {2}",
                       subject, most, range->lower);
  FailureOr<Dim> size = bindIn(formula, {range->lower, std::min(range->upper, most)}, subject,
                               range->upper < most || range->lower > 0 ? getRemedy() : "");
  return failed(size) || !evident ? size : bindWithin(*size, *evident, subject);
}

} // namespace inlay
