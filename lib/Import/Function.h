// What the importers of all formats do around a graph's nodes.
#pragma once

#include "inlay/Dialect/Emitter.h"
#include "inlay/Import/Import.h"

namespace inlay {

template <typename... Args>
llvm::Error refuse(const char *format, Args &&...args) {
  return llvm::createStringError(llvm::formatv(format, std::forward<Args>(args)...));
}

/// The attributes of an argument or result.
DictionaryAttr describe(Builder &builder, StringRef name, bool isUnsigned);
void removeDeadOps(Block &block);
/// The importers check what they build; this stops what they missed from reaching a pass.
llvm::Error verifyGraph(func::FuncOp function);

DenseElementsAttr getElements(RankedTensorType type, StringRef bytes);
/// Names the range of the file that holds the elements, if there is one.
WeightOp buildWeight(Emitter &emitter, StringRef name, RankedTensorType type,
                     const onnx::TensorData &data);

/// A line for each operator, with the names of its first nodes.
SmallVector<std::string>
listByOperator(const std::map<std::string, SmallVector<StringRef>> &nodesByOperator);

} // namespace inlay
