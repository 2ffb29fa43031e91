// Variable tensors and resource variables, which become the graph's state.
#pragma once

#include "Tensors.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace inlay::tflite_import {

class Variables {
public:
  struct Variable {
    std::string name;
    BlockArgument argument;
    /// The variable's value at the current point of the import.
    Value value;
  };

  /// The variable's number. Its first use fixes its type, and adds an argument to the graph.
  FailureOr<size_t> find(NodeBase &node, StringRef name, Type type);
  /// Null before the variable's first use.
  Value findValue(StringRef name) const;
  Value &operator[](size_t number) { return all[number].value; }

  /// Puts back the values that `save` gave, and returns the numbers of those that had changed.
  SmallVector<size_t> restore(ArrayRef<Value> saved);
  SmallVector<Value> save() const;

  /// Adds each variable's last value to the results of a graph that is complete.
  void tieResults(func::FuncOp graph);

  /// The name behind each output of a VAR_HANDLE.
  DenseMap<const tflite::Tensor *, std::string> resources;
  /// Whether the import is inside a CALL_ONCE.
  bool isInitializing = false;

private:
  std::vector<Variable> all;
  llvm::StringMap<size_t> numbers;
};

} // namespace inlay::tflite_import
