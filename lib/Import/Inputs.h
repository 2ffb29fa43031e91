// Gives a model's inputs their shapes, from what the file declares and what the options say.
#pragma once

#include "inlay/Dialect/Inlay/Ops.h"
#include "inlay/Import/Import.h"
#include "inlay/Model/Onnx/Model.h"

namespace inlay {

/// A flag such as `--dim seq=1:512`, quoted as a shell must be given it.
std::string spellFlag(StringRef flag, StringRef name, StringRef value);

/// What an open dimension is called if the model gives it no name: `ids.1`.
std::string getAxisName(StringRef input, size_t axis);

/// A shape for each input. A failure has a line for each problem, with the flag that solves it.
llvm::Expected<SmallVector<Shape>> bindInputShapes(ArrayRef<const onnx::ValueInfo *> inputs,
                                                   const ImportOptions &options,
                                                   ImportedNames &names);

} // namespace inlay
