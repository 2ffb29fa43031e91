// Moves an execution's state from and to files.
#include "Run.h"

#include <filesystem>

namespace inlay::tool {

std::string getStateFile(const std::string &folder, std::string_view name) {
  std::string file;
  for (char letter : name)
    file += letter == '/' ? "%2F" : letter == '%' ? "%25" : std::string(1, letter);
  return std::filesystem::path(folder) / (file + ".npy");
}

void startState(InlayExecution execution, const GivenData &given) {
  check(inlayExecutionResetState(execution));
  for (const auto &[index, data] : given.states) {
    auto mapped =
        data.tensor ? InlayMemoryInfo() : query<InlayMemoryInfo>(inlayMemoryGetInfo, data.memory);
    support::Bytes bytes = data.tensor
                               ? data.tensor->getBytes()
                               : support::Bytes(static_cast<uint8_t *>(mapped.data), mapped.bytes);
    InlayShape shape = toApi(data.shape);
    check(inlayExecutionWriteState(execution, index, InlayElementType(data.type), &shape,
                                   bytes.data(), bytes.size()));
  }
}

Tensor readState(InlayGraph graph, InlayExecution execution, size_t index) {
  auto info = query<InlayTensorInfo>(inlayGraphGetState, graph, index);
  InlayShape shape;
  check(inlayExecutionGetStateShape(execution, index, &shape, nullptr));
  Tensor tensor = valueOf(Tensor::create(tensorio::ElementType(info.type), toVector(shape)),
                          "the state '" + std::string(info.name) + "' ");
  check(inlayExecutionReadState(execution, index, tensor.getBytes().data(),
                                tensor.getBytes().size()));
  return tensor;
}

} // namespace inlay::tool
