// Evaluates the sizes in metadata, which are postfix expressions of a graph's symbols.
#pragma once

#include "inlay/Format/Metadata_generated.h"

#include <optional>
#include <span>

namespace inlay::format {

inline constexpr size_t maxSymbols = 256, maxRank = 16, maxExpressionDepth = 512;
/// No tensor, arena or scratch space is larger, so sums of a few of them cannot overflow.
inline constexpr int64_t maxBytes = int64_t(1) << 48;

/// Inclusive.
struct Range {
  int64_t lower, upper;
};

/// Holds the expression's value for all values of the symbols, and is exact if those are single
/// values. Nothing if the expression is malformed or may overflow.
std::optional<Range> evaluate(const fb::Expression &expression, std::span<const Range> symbols);

/// The symbol's index, if the expression is one symbol and no more.
std::optional<size_t> getSoleSymbol(const fb::Expression &expression);

/// 0 and "invalid" for what is no element type.
size_t getElementBytes(fb::ElementType type);
const char *getElementName(fb::ElementType type);

} // namespace inlay::format
