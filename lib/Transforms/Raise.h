// The layers that inlay-raise finds. Each function gets the op that would end its layer, and says
// whether it replaced that op. It changes no later op.
#pragma once

#include "inlay/Dialect/Ops.h"

namespace inlay {

bool raiseGelu(MapOp root);
bool raiseNorm(MapOp root);
bool raiseRotary(MapOp root);
bool raiseLookup(MatmulOp root);
bool raiseAttention(MatmulOp root);

} // namespace inlay
