// What the C API does not tell of a graph's sizes: its guards, and the formulas of its state.
#pragma once

#include "Run.h"

namespace inlay::tool {

class Sizes {
public:
  /// For a graph that the runtime has loaded from this file.
  Sizes(const std::string &binary, InlayGraph loaded);

  tensorio::Shape getStateShape(size_t index, const std::vector<int64_t> &values) const;
  /// Lowers the values of the symbols that are free, as little as the guards on the inputs need.
  /// Where no values meet them, it leaves the runtime to say why.
  void meetGuards(std::vector<int64_t> &values, const std::vector<bool> &isFree) const;

private:
  support::MappedFile file;
  const format::fb::Graph *graph = nullptr;
};

} // namespace inlay::tool
