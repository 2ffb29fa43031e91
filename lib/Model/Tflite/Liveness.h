// Finds the operators that need not run.
#pragma once

#include "inlay/Model/Tflite/File.h"

namespace inlay::tflite {

/// Sets `isUnused` on each operator that has no part in its subgraph's outputs, or in state.
void markUnusedOperators(Model &model);

} // namespace inlay::tflite
