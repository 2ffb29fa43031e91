// inlay._native: the part of the package that calls the runtime. _native.pyi describes it.
#include "Binding.h"
#include "inlay/Format/Cpu.h"

#include <unistd.h>

namespace inlay::python {

void restoreThread(PyThreadState *state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // Python ends the thread by unwinding its stack, which would free objects without the GIL.
    while (true)
      pause();
  }
}

static void translate(const std::exception_ptr &exception, void *) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error &error) {
    nb::object made = nb::module_::import_("inlay._errors")
                          .attr("from_status")(error.getStatus(), nb::bytes(error.what()));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

} // namespace inlay::python

NB_MODULE(_native, module) { // NOLINT(performance-unnecessary-value-param)
  using namespace inlay::python;
  // Daemon threads may hold objects to the end.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("VERSION") = inlayGetVersion();
  module.attr("CPU_LEVEL") = inlay::format::getHostLevel().name;
  bindContexts(module);
  bindExecutions(module);
  bindFiles(module);
}
