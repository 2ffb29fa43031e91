// The syntax of dimensions, and the rules of windows.
#include "inlay/Dialect/Inlay/Ops.h"
#include "inlay/Support/Limits.h"

#include "mlir/IR/DialectImplementation.h"

namespace inlay {

static ParseResult parseDim(AsmParser &parser, Dim &dim);

static ParseResult parseFactor(AsmParser &parser, Dim &dim) {
  int64_t value = 0;
  if (OptionalParseResult integer = parser.parseOptionalInteger(value); integer.has_value()) {
    dim = value;
    return *integer;
  }
  SMLoc start = parser.getCurrentLocation();
  std::string name;
  if (parser.parseKeywordOrString(&name))
    return failure();
  if (succeeded(parser.parseOptionalLParen())) {
    Dim lhs, rhs;
    if (parseDim(parser, lhs) || parser.parseComma() || parseDim(parser, rhs) ||
        parser.parseRParen())
      return failure();
    if (name != "floordiv" && name != "min" && name != "max")
      return parser.emitError(start) << "expected floordiv, min or max, but got " << name;
    dim = name == "min"   ? Dim::min(lhs, rhs)
          : name == "max" ? Dim::max(lhs, rhs)
                          : lhs.floorDiv(rhs);
    return success();
  }
  int64_t lower = 0, upper = 0;
  if (parser.parseLSquare() || parser.parseInteger(lower) || parser.parseKeyword("to") ||
      parser.parseInteger(upper) || parser.parseRSquare())
    return failure();
  if (lower < 0 || lower > upper)
    return parser.emitError(start) << "bounds must ascend from 0 or more, but those of " << name
                                   << " are " << lower << " and " << upper;
  dim = Dim::symbol(name, lower, upper);
  return success();
}

/// A minimum can be a sum, so a short product may have any number of terms.
static ParseResult checkLength(AsmParser &parser, const Dim &dim) {
  if (auto problem = findExcess("a size's formula has", static_cast<double>(dim.postfix().size()),
                                "parts", maxSizeTokens))
    return parser.emitError(parser.getCurrentLocation(), *problem);
  return success();
}

static ParseResult parseDim(AsmParser &parser, Dim &dim) {
  dim = 0;
  do {
    Dim term = 1;
    do {
      Dim factor;
      if (parseFactor(parser, factor))
        return failure();
      term *= factor;
      if (checkLength(parser, term))
        return failure();
    } while (succeeded(parser.parseOptionalStar()));
    dim += term;
    if (checkLength(parser, dim))
      return failure();
  } while (succeeded(parser.parseOptionalPlus()));
  return success();
}

ParseResult parseDims(AsmParser &parser, Shape &dims) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                        [&] { return parseDim(parser, dims.emplace_back()); });
}

static void printDimList(AsmPrinter &printer, ArrayRef<Dim> dims) {
  llvm::interleaveComma(dims, printer, [&](const Dim &dim) { printer << dim.str(); });
}

void printDims(AsmPrinter &printer, ArrayRef<Dim> dims) {
  printDimList(printer << '[', dims);
  printer << ']';
}

Attribute DimsAttr::parse(AsmParser &parser, Type) {
  Shape dims;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                     [&] { return parseDim(parser, dims.emplace_back()); }))
    return {};
  return get(parser.getContext(), dims);
}

void DimsAttr::print(AsmPrinter &printer) const {
  printDimList(printer << '<', getDims());
  printer << '>';
}

Attribute DimAttr::parse(AsmParser &parser, Type) {
  Dim dim;
  if (parser.parseLess() || parseDim(parser, dim) || parser.parseGreater())
    return {};
  return get(parser.getContext(), dim);
}

void DimAttr::print(AsmPrinter &printer) const { printer << '<' << getValue().str() << '>'; }

LogicalResult WindowAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides,
                                 ArrayRef<int64_t> dilations, ArrayRef<int64_t> low,
                                 ArrayRef<int64_t> high) {
  if (sizes.empty() ||
      !llvm::all_equal({sizes.size(), strides.size(), dilations.size(), low.size(), high.size()}))
    return emitError() << "a window's five lists must have one length, which is not 0";
  for (int64_t value : llvm::concat<const int64_t>(sizes, strides, dilations))
    if (value < 1)
      return emitError() << "a window's sizes, strides and dilations must be positive, but one is "
                         << value;
  for (int64_t value : llvm::concat<const int64_t>(low, high))
    if (value < 0)
      return emitError() << "a window's padding must not be negative, but it is " << value;
  return success();
}

int64_t WindowAttr::getTapCount() const { return llvm::product_of(getSizes()); }

WindowAttr WindowAttr::getUnpadded() const {
  SmallVector<int64_t> none(getRank(), 0);
  return get(getContext(), getSizes(), getStrides(), getDilations(), none, none);
}

bool WindowAttr::isPadded() const {
  auto positive = [](int64_t padding) { return padding > 0; };
  return llvm::any_of(getLow(), positive) || llvm::any_of(getHigh(), positive);
}

Dim WindowAttr::getOutputSize(size_t axis, const Dim &size) const {
  Dim span = Dim(getSizes()[axis] - 1) * getDilations()[axis] + 1;
  // Only a guard may show that a size is not negative, so one that stays keeps its spelling.
  if (span == getLow()[axis] + getHigh()[axis] + 1 && getStrides()[axis] == 1)
    return size;
  Dim room = size + getLow()[axis] + getHigh()[axis] - span;
  return Dim::max(room.floorDiv(getStrides()[axis]) + 1, 0);
}

} // namespace inlay
