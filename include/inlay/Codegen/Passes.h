// The passes of code generation, one by one. Pipeline.h puts them in order.
#pragma once

#include "inlay/Codegen/Pipeline.h"
#include "inlay/Kernel/Ops.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/Pass.h"

namespace inlay {

/// The level that a pass's option names; a failure is reported at `op`.
FailureOr<const Target *> findTarget(Operation *op, StringRef name);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "inlay/Codegen/Passes.h.inc"

} // namespace inlay
