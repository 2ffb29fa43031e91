// Moves an execution's state from and to files.
#include "Run.h"
#include "inlay/Runtime/Platform/Tools.h"

namespace inlay::tool {

std::string getStateFile(const std::string &folder, std::string_view name) {
  std::string file;
  for (size_t at = 0; at < name.size(); ++at) {
    constexpr std::string_view digits = "0123456789ABCDEF";
    if (uint8_t letter = name[at]; letter == '%' || platform::isReservedInFileName(name, at))
      file += {'%', digits[letter / 16], digits[letter % 16]};
    else
      file += name[at];
  }
  return (platform::toPath(folder) / platform::toPath(file + ".npy")).string();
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
