// Binds executions. A run is one call from Python, so that a small model pays little for it.
#include "Arrays.h"
#include "Interrupt.h"

#include <cstring>
#include <memory>

namespace inlay::python {
namespace {

using namespace nb::literals;

[[noreturn]] void refuse(const nb::handle &message) {
  throw Error(INLAY_ERROR_INVALID_ARGUMENT,
              toString(nb::bytes(message.attr("encode")("utf-8", "backslashreplace"))));
}

/// The value under either of the slot's names, or null.
nb::object find(const nb::dict &values, const Slot &slot) {
  PyObject *value = PyDict_GetItem(values.ptr(), slot.name.ptr());
  if (!value && slot.alias)
    value = PyDict_GetItem(values.ptr(), slot.alias.ptr());
  return nb::borrow(value);
}

class Runner {
public:
  Runner(nb::pointer_and_handle<Context> context, size_t graphIndex)
      : owner(nb::borrow(context.h)), graph(getGraph(*context.p, graphIndex)), execution(graph) {
    InlayGraphInfo info = graph.getInfo();
    for (size_t i = 0; i < info.inputCount; ++i)
      inputs.emplace_back(graph.getInput(i));
    for (size_t i = 0; i < info.outputCount; ++i)
      outputs.emplace_back(graph.getOutput(i));
    for (size_t i = 0; i < info.stateCount; ++i)
      states.emplace_back(graph.getState(i));
  }

  nb::list run(const nb::dict &feeds, const nb::int_ &seed, nb::handle out, nb::handle sections,
               nb::handle options, nb::handle steps) {
    Turn turn(isBusy);
    execution.setSeed(PyLong_AsUnsignedLongLongMask(seed.ptr()));
    // The last run's arrays may be gone, and the new ones in their place.
    for (size_t i = 0; i < outputs.size(); ++i)
      check(inlayExecutionSetOutput(execution, i, nullptr, 0));
    auto buffers = std::make_unique<Buffer[]>(inputs.size() + outputs.size());
    setInputs(feeds, buffers.get());
    std::vector<Result> results = setOutputs(out, buffers.get() + inputs.size());
    execute({chooseSections(sections), steps.is_none() ? nullptr : InlayProfile(profile), signal},
            options);
    if (!steps.is_none())
      describeSteps(nb::cast<nb::list>(steps));
    nb::list values;
    for (size_t i = 0; i < outputs.size(); ++i)
      values.append(finish(i, results[i], buffers[inputs.size() + i]));
    return values;
  }

  /// Makes a run look at its options.
  void wake() const { signal.trigger(); }

  nb::object getFailedGuard() {
    Turn turn(isBusy);
    auto guard = query<InlayGuardInfo>(inlayExecutionGetFailedGuard, execution);
    if (!guard.node)
      return nb::none();
    // In the order of InlayRelation.
    constexpr std::array relations = {"equal",    "equal_or_one", "broadcast",
                                      "multiple", "at_least",     "at_most"};
    return nb::make_tuple(toName(guard.node), relations.at(guard.relation), guard.lhs, guard.rhs);
  }

  nb::object readState(size_t index) {
    Turn turn(isBusy);
    Shape shape;
    check(inlayExecutionGetStateShape(execution, index, &shape, nullptr));
    nb::object array = states[index].allocate(shape);
    Buffer buffer(array, PyBUF_WRITABLE);
    check(inlayExecutionReadState(execution, index, buffer.view.buf, buffer.view.len));
    return states[index].finish(array);
  }

  void writeState(size_t index, nb::handle value) {
    Turn turn(isBusy);
    Buffer buffer;
    Shape shape = states.at(index).take(value, false, buffer);
    check(inlayExecutionWriteState(execution, index, states[index].type, &shape, buffer.view.buf,
                                   buffer.view.len));
  }

  Execution &getIdle() {
    Turn turn(isBusy);
    return execution;
  }

private:
  /// A run is many calls of the C API, and no other thread's may come between them. The GIL guards
  /// the flag.
  class Turn {
  public:
    explicit Turn(bool &flag) : flag(flag) {
      if (std::exchange(flag, true))
        throw Error(INLAY_ERROR_IN_USE,
                    "another call is using this execution; make one for each thread");
    }
    Turn(const Turn &) = delete;
    ~Turn() { flag = false; }

  private:
    bool &flag;
  };

  struct Result {
    nb::object array;
    Shape room;
    bool isCallers = false;
  };

  [[noreturn]] static void refuseNames(const char *kind, const nb::dict &given,
                                       const std::vector<Slot> &slots) {
    nb::list names;
    for (const Slot &slot : slots)
      names.append(nb::make_tuple(slot.name, slot.alias ? slot.alias : nb::none()));
    refuse(nb::module_::import_("inlay._values").attr("explain_names")(kind, given, names));
  }

  /// Takes None, a section, or a list with either for each row. Returns that of the whole run.
  InlaySection chooseSections(nb::handle given) {
    auto get = [](nb::handle one) {
      return one.is_none() ? nullptr : InlaySection(nb::cast<const Section &>(one));
    };
    std::vector<InlaySection> rows;
    bool isList = nb::isinstance<nb::list>(given);
    if (isList)
      for (nb::handle row : given)
        rows.push_back(get(row));
    if (isList || hasRows)
      execution.setRowSections(rows);
    hasRows = isList;
    return isList ? nullptr : get(given);
  }

  void setInputs(const nb::dict &feeds, Buffer *buffers) {
    if (feeds.size() > inputs.size())
      refuseNames("input", feeds, inputs);
    for (size_t i = 0; i < inputs.size(); ++i) {
      nb::object value = find(feeds, inputs[i]);
      if (!value)
        refuseNames("input", feeds, inputs);
      Shape shape = inputs[i].take(value, false, buffers[i]);
      check(inlayExecutionSetInput(execution, i, inputs[i].type, &shape, buffers[i].view.buf,
                                   buffers[i].view.len));
    }
  }

  std::vector<Result> setOutputs(nb::handle out, Buffer *buffers) {
    std::vector<Result> results(outputs.size());
    size_t taken = 0;
    for (size_t i = 0; i < outputs.size(); ++i) {
      auto &[array, room, isCallers] = results[i];
      room = execution.getOutputShape(i);
      if (!out.is_none())
        array = find(nb::cast<nb::dict>(out), outputs[i]);
      if ((isCallers = array.is_valid())) {
        ++taken;
        Shape shape = outputs[i].take(array, true, buffers[i]);
        if (!std::ranges::equal(shape, room))
          refuse(nb::str("the output '{}' needs an array of shape {}, and is given {}")
                     .format(outputs[i].name, toTuple(room), toTuple(shape)));
      } else if (!buffers[i].take(array = outputs[i].allocate(room), PyBUF_WRITABLE)) {
        throw nb::python_error();
      }
      check(inlayExecutionSetOutput(execution, i, buffers[i].view.buf, buffers[i].view.len));
    }
    if (!out.is_none() && taken < nb::len(out))
      refuseNames("output", nb::cast<nb::dict>(out), outputs);
    return results;
  }

  /// An aborted run changes nothing. So one is run again if no exception is due: the program's
  /// handler of SIGINT may raise none, and a trigger may have been meant for an earlier run.
  void execute(const RunOptions &run, nb::handle options) {
    InlayExecuteOptions all = {sizeof(all), run.profile, run.signal, run.section};
    InlayStatus status = INLAY_ERROR_ABORTED;
    while (status == INLAY_ERROR_ABORTED) {
      if (!options.is_none() && nb::bool_(options.attr("terminate")))
        throw Error(status, "the run was ended, since `terminate` is set in its options");
      if (PyErr_CheckSignals() != 0)
        throw nb::python_error();
      withoutGil([&] {
        InterruptScope scope(signal);
        status = inlayExecute(execution, &all);
      });
    }
    check(status);
  }

  /// A size that depends on data leaves a part of the room unused.
  nb::object finish(size_t index, const Result &result, const Buffer &buffer) const {
    Shape shape = execution.getOutputShape(index);
    if (std::ranges::equal(shape, result.room))
      return result.isCallers ? result.array : outputs[index].finish(result.array);
    if (result.isCallers)
      return nb::borrow(buffer.view.obj)
          .attr("reshape")(-1)[nb::slice(shape.countElements())]
          .attr("reshape")(toTuple(shape));
    nb::object array = outputs[index].allocate(shape);
    Buffer copy(array, PyBUF_WRITABLE);
    std::memcpy(copy.view.buf, buffer.view.buf, copy.view.len);
    return outputs[index].finish(array);
  }

  void describeSteps(nb::list steps) const {
    for (const InlayProfileEvent &event : profile.getEvents()) {
      auto step = query<InlayStepInfo>(inlayGraphGetStep, graph, event.step);
      nb::list nodes;
      for (size_t i = 0; i < step.nodeCount; ++i) {
        const char *node = nullptr;
        check(inlayGraphGetStepNode(graph, event.step, i, &node));
        nodes.append(toName(node));
      }
      steps.append(nb::make_tuple(nb::tuple(nodes), toName(step.operators), toName(step.kernel),
                                  double(event.nanoseconds) / 1e9, event.flops, event.bytes));
    }
  }

  /// The context, with which the graph's handle would end.
  nb::object owner;
  Graph graph;
  Execution execution;
  Signal signal;
  Profile profile;
  std::vector<Slot> inputs, outputs, states;
  bool isBusy = false, hasRows = false;
};

} // namespace

void bindExecutions(nb::module_ &module) {
  module.def("set_main_thread", InterruptScope::setMainThread);
  module.def("view_bfloat16", viewBfloat16);
  nb::class_<Runner>(module, "Execution")
      .def(nb::init<nb::pointer_and_handle<Context>, size_t>())
      .def("run", &Runner::run, "feeds"_a, "seed"_a, "out"_a.none(), "section"_a.none(),
           "options"_a.none(), "steps"_a.none())
      .def("wake", &Runner::wake)
      .def("get_failed_guard", &Runner::getFailedGuard)
      .def("read_state", &Runner::readState)
      .def("write_state", &Runner::writeState, "index"_a, "value"_a.none())
      .def("reset_state", [](Runner &self) { self.getIdle().resetState(); })
      .def("truncate_state",
           [](Runner &self, int64_t length) { self.getIdle().truncateState(length); })
      .def("get_state_length", [](Runner &self) { return self.getIdle().getStateLength(); });
}

} // namespace inlay::python
