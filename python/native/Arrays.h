// NumPy arrays as the runtime's tensors. What is not ready as it is goes through inlay._tensors.
#pragma once

#include "Binding.h"

#include <nanobind/ndarray.h>

namespace inlay::python {

/// An input, an output or a tensor of the state.
struct Slot {
  explicit Slot(const InlayTensorInfo &info);

  /// Holds the elements of `value` in `buffer`, and returns their shape. They are those of a copy
  /// if they are not dense, unless `isWritten`, which refuses that.
  Shape take(nb::handle value, bool isWritten, Buffer &buffer) const;
  /// A new array, for the runtime to fill.
  nb::object allocate(const Shape &shape) const;
  /// Such an array as a caller gets it.
  nb::object finish(nb::object array) const;

  InlayElementType type;
  nb::object name, alias;

private:
  bool isReady(const Py_buffer &view) const;

  nb::object tensors, empty, arrayType, dtype;
};

/// The bits of a bfloat16 tensor, for which NumPy has no type. None for a tensor of another type.
nb::object viewBfloat16(const nb::ndarray<nb::ro, nb::device::cpu> &tensor);

} // namespace inlay::python
