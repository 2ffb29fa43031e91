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

/// A range that contains the expression's value for all values of the symbols. It is exact if those
/// are single values. None if the expression is malformed or may overflow.
std::optional<Range> evaluate(const fb::Expression &expression, std::span<const Range> symbols);

/// The symbol's index, if the expression is one symbol and no more.
std::optional<size_t> getSoleSymbol(const fb::Expression &expression);

/// Whether two sizes are in a guard's relation. An unknown relation is left to the graph's code.
bool holds(fb::Relation relation, int64_t lhs, int64_t rhs);

/// These return 0 and "invalid" for an unknown element type.
size_t getElementBytes(fb::ElementType type);
const char *getElementName(fb::ElementType type);

} // namespace inlay::format
