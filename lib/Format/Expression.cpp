// Interval arithmetic over postfix expressions, with every overflow noticed.
#include "inlay/Format/Expression.h"

#include <algorithm>
#include <array>

namespace inlay::format {

static int64_t floorDiv(int64_t value, int64_t divisor) {
  divisor = std::max<int64_t>(divisor, 1);
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

static bool apply(fb::Operation operation, int64_t lhs, int64_t rhs, int64_t &result) {
  switch (operation) {
  case fb::Operation::Add:
    return !__builtin_add_overflow(lhs, rhs, &result);
  case fb::Operation::Mul:
    return !__builtin_mul_overflow(lhs, rhs, &result);
  case fb::Operation::FloorDiv:
    result = floorDiv(lhs, rhs);
    return true;
  case fb::Operation::Min:
    result = std::min(lhs, rhs);
    return true;
  case fb::Operation::Max:
    result = std::max(lhs, rhs);
    return true;
  default:
    return false;
  }
}

/// Each operation is monotonic in one operand while the other is fixed, so corners are extremes.
static bool combine(fb::Operation operation, Range &lhs, Range rhs) {
  Range result{INT64_MAX, INT64_MIN};
  for (int64_t left : {lhs.lower, lhs.upper}) {
    for (int64_t right : {rhs.lower, rhs.upper}) {
      int64_t corner = 0;
      if (!apply(operation, left, right, corner))
        return false;
      result = {std::min(result.lower, corner), std::max(result.upper, corner)};
    }
  }
  lhs = result;
  return true;
}

std::optional<Range> evaluate(const fb::Expression &expression, std::span<const Range> symbols) {
  std::array<Range, maxExpressionDepth> stack;
  size_t depth = 0;
  for (const fb::Token *token : *expression.postfix()) {
    int64_t value = token->value();
    bool isSymbol = token->operation() == fb::Operation::Symbol;
    if (isSymbol || token->operation() == fb::Operation::Constant) {
      if (depth == stack.size() || (isSymbol && uint64_t(value) >= symbols.size()))
        return std::nullopt;
      stack[depth++] = isSymbol ? symbols[value] : Range{value, value};
    } else if (depth >= 2 && combine(token->operation(), stack[depth - 2], stack[depth - 1])) {
      --depth;
    } else {
      return std::nullopt;
    }
  }
  return depth == 1 ? std::optional(stack[0]) : std::nullopt;
}

std::optional<size_t> getSoleSymbol(const fb::Expression &expression) {
  const auto &tokens = *expression.postfix();
  if (tokens.size() != 1 || tokens[0]->operation() != fb::Operation::Symbol)
    return std::nullopt;
  return tokens[0]->value();
}

bool holds(fb::Relation relation, int64_t lhs, int64_t rhs) {
  switch (relation) {
  case fb::Relation::Equal:
    return lhs == rhs;
  case fb::Relation::EqualOrOne:
    return lhs == rhs || lhs == 1;
  case fb::Relation::Broadcast:
    return lhs == rhs || lhs == 1 || rhs == 1;
  case fb::Relation::Multiple:
    return rhs > 0 && lhs % rhs == 0;
  case fb::Relation::AtLeast:
    return lhs >= rhs;
  case fb::Relation::AtMost:
    return lhs <= rhs;
  }
  return true;
}

namespace {
struct Element {
  const char *name;
  size_t bytes;
};
} // namespace

static Element getElement(fb::ElementType type) {
  static constexpr Element elements[] = {
      {"invalid", 0}, {"float32", 4}, {"float16", 2}, {"bfloat16", 2}, {"float64", 8},
      {"int8", 1},    {"int16", 2},   {"int32", 4},   {"int64", 8},    {"uint8", 1},
      {"uint16", 2},  {"uint32", 4},  {"uint64", 8},  {"bool", 1}};
  static_assert(std::size(elements) == size_t(fb::ElementType::MAX) + 1);
  return elements[type <= fb::ElementType::MAX ? size_t(type) : 0];
}

size_t getElementBytes(fb::ElementType type) { return getElement(type).bytes; }
const char *getElementName(fb::ElementType type) { return getElement(type).name; }

} // namespace inlay::format
