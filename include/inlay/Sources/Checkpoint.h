// Files of named tensors: safetensors, whole or in shards, and NumPy's .npz.
#pragma once

#include "inlay/TensorIO/Tensor.h"

#include <map>

namespace inlay::sources {

using tensorio::ElementType;
using tensorio::Shape;

/// Dense and row-major, but not aligned.
struct Array {
  /// Invalid for one that we do not read, such as an 8-bit float.
  ElementType type = ElementType::Invalid;
  Shape shape;
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

using Checkpoint = std::map<std::string, Array>;

/// Tells the kind by content: .safetensors, the JSON index of its shards, or .npz.
support::Result<Checkpoint> readCheckpoint(const std::string &path);

} // namespace inlay::sources
