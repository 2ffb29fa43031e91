// The pass that expands math functions, and the forms of them that kernels ask for directly.
#pragma once

#include "inlay/Target/Target.h"

#include "mlir/IR/Builders.h"
#include "mlir/Pass/Pass.h"

#include <memory>
#include <string>

namespace inlay {

#define GEN_PASS_DECL
#include "inlay/Math/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "inlay/Math/Passes.h.inc"

/// A cheaper exp for an `x` that is at most 0, -inf or NaN: a scalar or 1-D vector of f32 or f64.
/// exp(0) is exactly 1, NaN stays NaN, and a result below the smallest normal number is exactly 0.
/// The arith, math and LLVM dialects must be loaded.
mlir::Value buildExpOfNonPositive(mlir::OpBuilder &builder, mlir::Location loc, mlir::Value x,
                                  const Target &target);

} // namespace inlay
