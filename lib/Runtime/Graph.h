// One graph of a loaded binary, with all that its executions need.
#pragma once

#include "Image.h"
#include "ThreadPool.h"

namespace inlay::runtime {

using format::Range;
using Tensors = flatbuffers::Vector<flatbuffers::Offset<fb::Tensor>>;

struct Graph : Object {
  static constexpr Kind objectKind = Kind::Graph;

  Ref<Image> image;
  Ref<ThreadPool> pool;
  const fb::Graph *signature = nullptr;
  const fb::Entry *entry = nullptr;
  /// Of each symbol.
  Array<Range> bounds;

  const char *getSymbolName(size_t index) const {
    return signature->symbols()->Get(index)->name()->c_str();
  }
  /// Refuses a value outside the symbol's bounds.
  InlayStatus checkSymbol(size_t index, int64_t value) const;
};

/// The symbols must be within their bounds, where the reader has shown that nothing overflows.
Range evaluateSize(const fb::Expression &size, std::span<const Range> symbols);
/// The largest shape for these symbols, which is the shape itself if they are single values.
InlayShape evaluateShape(const fb::Tensor &tensor, std::span<const Range> symbols);
size_t getBytes(const fb::Tensor &tensor, const InlayShape &shape);

} // namespace inlay::runtime
