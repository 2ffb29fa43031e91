// Checks buffers against the graph's types, and makes arrays for results.
#include "Arrays.h"

#include <cstring>

namespace inlay::python {

Slot::Slot(const InlayTensorInfo &info)
    : type(info.type), name(toName(info.name)),
      alias(info.alias ? toName(info.alias) : nb::object()),
      tensors(nb::module_::import_("inlay._tensors")) {
  nb::object numpy = tensors.attr("np");
  empty = numpy.attr("empty");
  arrayType = numpy.attr("ndarray");
  dtype = tensors.attr("get_storage")(inlayGetElementName(type));
}

/// The codes of Python's struct module that an element may have, given that its size is right.
static const char *getFormatCodes(InlayElementType type) {
  if (type == INLAY_BOOL)
    return "?";
  if (type == INLAY_BFLOAT16)
    return "";
  return type >= INLAY_UINT8 ? "BHILQ" : type >= INLAY_INT8 ? "bhilq" : "efd";
}

bool Slot::isReady(const Py_buffer &view) const {
  size_t bytes = inlayGetElementBytes(type);
  return view.format[0] != 0 && view.format[1] == 0 &&
         std::strchr(getFormatCodes(type), view.format[0]) && size_t(view.itemsize) == bytes &&
         reinterpret_cast<uintptr_t>(view.buf) % bytes == 0;
}

Shape Slot::take(nb::handle value, bool isWritten, Buffer &buffer) const {
  int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (isWritten ? PyBUF_WRITABLE : 0);
  if (!value.type().is(arrayType) || !buffer.take(value, flags) || !isReady(buffer.view)) {
    PyErr_Clear();
    nb::object array =
        tensors.attr(isWritten ? "as_output" : "as_input")(value, name, inlayGetElementName(type));
    if (!buffer.take(array, flags))
      throw nb::python_error();
  }
  Shape shape;
  shape.rank = buffer.view.ndim;
  std::copy_n(buffer.view.shape, shape.size(), shape.dims);
  return shape;
}

nb::object Slot::allocate(const Shape &shape) const { return empty(toTuple(shape), dtype); }

nb::object Slot::finish(nb::object array) const {
  return type == INLAY_BFLOAT16 ? tensors.attr("widen_bfloat16")(array) : std::move(array);
}

nb::object viewBfloat16(const nb::ndarray<nb::ro, nb::device::cpu> &tensor) {
  if (tensor.dtype() != nb::dlpack::dtype{uint8_t(nb::dlpack::dtype_code::Bfloat), 16, 1})
    return nb::none();
  using Source = std::remove_cvref_t<decltype(tensor)>;
  nb::capsule owner(new Source(tensor),
                    [](void *held) noexcept { delete static_cast<Source *>(held); });
  std::vector<size_t> shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  return nb::ndarray<nb::numpy, const uint16_t>(tensor.data(), shape.size(), shape.data(), owner,
                                                tensor.stride_ptr())
      .cast();
}

} // namespace inlay::python
