// What the files of the extension module share.
#pragma once

#include "inlay/Support/Result.h"
#include "inlay/inlay.hpp"

#include <nanobind/nanobind.h>

#include <exception>

namespace inlay::python {

namespace nb = nanobind;

void bindContexts(nb::module_ &module);
void bindExecutions(nb::module_ &module);
void bindFiles(nb::module_ &module);

/// A name from a model, which need not be UTF-8.
inline nb::object toName(std::string_view text) {
  PyObject *name =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "surrogateescape");
  if (!name)
    throw nb::python_error();
  return nb::steal(name);
}

inline Graph getGraph(const Context &context, size_t index) {
  InlayGraph graph = nullptr;
  check(inlayContextGetGraph(context, index, &graph));
  return graph;
}

inline std::string toString(const nb::bytes &bytes) { return {bytes.c_str(), bytes.size()}; }

inline nb::tuple toTuple(const Shape &shape) {
  nb::list dims;
  for (int64_t dim : shape)
    dims.append(dim);
  return nb::tuple(dims);
}

template <typename T>
T valueOf(support::Result<T> result, InlayStatus status) {
  if (!result)
    throw Error(status, result.error().message);
  return std::move(*result);
}

/// Takes the GIL back. In a daemon thread of an interpreter that is ending, it never returns.
void restoreThread(PyThreadState *state);

template <typename Work>
void withoutGil(Work work) {
  std::exception_ptr failure;
  PyThreadState *state = PyEval_SaveThread();
  try {
    work();
  } catch (const std::exception &) {
    failure = std::current_exception();
  }
  restoreThread(state);
  if (failure)
    std::rethrow_exception(failure);
}

/// An object's bytes, which it cannot free or move meanwhile.
class Buffer {
public:
  Buffer() = default;
  Buffer(nb::handle object, int flags) {
    if (!take(object, flags))
      throw nb::python_error();
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { PyBuffer_Release(&view); }

  /// If it fails, a Python error is set.
  bool take(nb::handle object, int flags) {
    PyBuffer_Release(&view);
    return PyObject_GetBuffer(object.ptr(), &view, flags) == 0;
  }
  std::span<std::byte> getBytes() const {
    return {static_cast<std::byte *>(view.buf), static_cast<size_t>(view.len)};
  }

  Py_buffer view = {};
};

} // namespace inlay::python
