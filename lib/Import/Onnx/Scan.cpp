// Scan: a loop over the rows of some inputs. Before opset 9 it has a batch axis in front.
#include "Subgraph.h"

namespace inlay::onnx_import {
namespace {

using Step = function_ref<FailureOr<Tensors>(ArrayRef<Tensor>)>;

Value reverse(Node &node, Value tensor) {
  Dim length = getShape(tensor).front();
  return length.upperBound() <= 1 ? tensor : node.slice(tensor, 0, length - 1, length, -1);
}

/// Runs `step` on the first `stateCount` inputs and a row of each other one. Gives the last states,
/// and the stacks of what else it gave.
FailureOr<Tensors> scanRows(const Control &control, ArrayRef<Tensor> inputs, size_t stateCount,
                            Step step) {
  Node &node = control.node;
  ArrayRef<Tensor> states = inputs.take_front(stateCount), scanned = inputs.drop_front(stateCount);
  for (const Tensor &input : scanned)
    if (input.rank() == 0 ||
        !node.assume({Relation::Equal, input.size(0), scanned.front().size(0)}))
      return node.refuseImpossible(
          "its scanned inputs must have one length, but have the shapes {0} and {1}",
          scanned.front().shape(), input.shape());
  Dim length = scanned.front().size(0);

  Tensors outputs;
  auto iterate = [&](const Dim &iteration, ValueRange carried) -> std::optional<BodyResults> {
    Tensors current;
    for (auto [state, value] : llvm::zip_equal(states, carried))
      current.push_back({value, state.type});
    for (const Tensor &input : scanned)
      current.push_back({getRow(node, input, iteration), input.type});
    FailureOr<Tensors> next = step(current);
    if (failed(next))
      return std::nullopt;
    for (auto [at, tensor] : llvm::enumerate(*next)) {
      control.importer.noteUse(tensor);
      if (at >= stateCount && length != 1 && failed(control.checkRow(tensor, iteration)))
        return std::nullopt;
      if (!isTensor(tensor) ||
          (at < stateCount &&
           (tensor.type != states[at].type || tensor.value.getType() != carried[at].getType()))) {
        (void)node.refuse("the type and shape of its output {0} must not vary in the loop", at);
        return std::nullopt;
      }
    }
    outputs = *next;
    return BodyResults{SmallVector<Value>(next->begin(), next->end())};
  };
  std::optional<SmallVector<Value>> results =
      buildLoop(node.builder, node.loc, length, {},
                SmallVector<Value>(states.begin(), states.end()), iterate);
  if (!results)
    return failure();
  for (auto [output, result] : llvm::zip_equal(outputs, *results))
    output = {result, output.type};
  return outputs;
}

/// Moves each tensor's scan axis to the front, in the order of the scan, or back from there.
LogicalResult orient(Node &node, MutableArrayRef<Tensor> tensors, StringRef axesName,
                     StringRef directionsName, bool toFront) {
  Axes zeros(tensors.size(), 0), axes = node.getInts(axesName, zeros);
  Axes directions = node.getInts(directionsName, zeros);
  if (axes.size() != tensors.size() || directions.size() != tensors.size())
    return node.refuse("'{0}' and '{1}' must have {2} elements", axesName, directionsName,
                       tensors.size());
  for (auto [tensor, given, direction] : llvm::zip_equal(tensors, axes, directions)) {
    FailureOr<int64_t> axis = node.checkAxis(given, tensor.rank());
    if (failed(axis))
      return failure();
    if (direction != 0 && direction != 1)
      return node.refuse("'{0}' must hold 0 or 1", directionsName);
    Value value = toFront ? node.moveAxis(tensor, *axis, 0) : tensor;
    value = direction == 1 ? reverse(node, value) : value;
    tensor = {toFront ? value : node.moveAxis(value, 0, *axis), tensor.type};
  }
  return success();
}

} // namespace

LogicalResult importScan(const Control &control) {
  Node &node = control.node;
  const onnx::Graph *body = control.getGraph("body");
  bool isBatched = node.opset < 9;
  if (isBatched && node.has(0))
    return node.refuse("'sequence_lens' is not supported");
  Tensors inputs(llvm::drop_begin(node.inputs, isBatched && !node.inputs.empty() ? 1 : 0));
  int64_t scanned = node.getInt("num_scan_inputs", 0);
  if (!body || scanned < 1 || scanned > std::ssize(inputs) ||
      !llvm::all_of(inputs, std::mem_fn(&Tensor::value)))
    return node.refuse("'num_scan_inputs' is {0}, which does not fit its inputs", scanned);
  size_t stateCount = inputs.size() - scanned;
  if (body->outputs.size() < stateCount)
    return node.refuse("its body must give {0} states", stateCount);

  auto scanOne = [&](ArrayRef<Tensor> given) -> FailureOr<Tensors> {
    Tensors tensors(given);
    if (failed(orient(node, MutableArrayRef(tensors).drop_front(stateCount), "scan_input_axes",
                      isBatched ? "directions" : "scan_input_directions", /*toFront=*/true)))
      return failure();
    FailureOr<Tensors> outputs = scanRows(control, tensors, stateCount, [&](ArrayRef<Tensor> now) {
      return control.call(*body, now);
    });
    if (failed(outputs) ||
        failed(orient(node, MutableArrayRef(*outputs).drop_front(stateCount), "scan_output_axes",
                      "scan_output_directions", /*toFront=*/false)))
      return failure();
    return outputs;
  };
  FailureOr<Tensors> outputs = isBatched ? scanRows(control, inputs, 0, scanOne) : scanOne(inputs);
  node.outputs = outputs.value_or(Tensors());
  return outputs;
}

} // namespace inlay::onnx_import
