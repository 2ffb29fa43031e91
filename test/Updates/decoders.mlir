// RUN: inlay-opt %s --inlay-narrow-cache | FileCheck %s --check-prefix=CACHE
// RUN: inlay-opt %s --inlay-take-last-token=outputs=all | FileCheck %s --check-prefix=LAST
// RUN: not inlay-opt %s --inlay-take-last-token=outputs=present 2>&1 | FileCheck %s --check-prefix=STATE
// RUN: not inlay-opt %s --inlay-take-last-token=outputs=logits 2>&1 | FileCheck %s --check-prefix=NONE

// STATE: --last-token 'present': it is state
// NONE: --last-token 'logits': there is no such output

!past = tensor<?x4xf32, #inlay.dims<past[0 to 7]>>
!present = tensor<?x4xf32, #inlay.dims<past[0 to 7] + 2>>

// CACHE: func.func @step(%arg0: tensor<2x4xf32>, %arg1: tensor<?x4xf16,
// CACHE: inlay.require {{.*}}too large for a cache of f16
// CACHE: arith.truncf
// CACHE: %[[PRESENT:.*]] = inlay.concat %arg1, {{.*}} -> tensor<?x4xf16,
// CACHE: %[[WIDE:.*]] = inlay.map (%[[PRESENT]] :
// CACHE: return %[[WIDE]], %[[PRESENT]]

// LAST: %[[ROW:.*]] = inlay.slice %[[PRESENT:.*]] from <past[0 to 7] + 1, 0> {{.*}} -> tensor<1x4xf32>
// LAST: return %[[ROW]], %[[PRESENT]]
func.func @step(%x: tensor<2x4xf32>, %past: !past {inlay.state = 1 : i64})
    -> (!present {inlay.name = "all"}, !present {inlay.name = "present"}) {
  %present = inlay.concat %past, %x axis 0 : !past, tensor<2x4xf32> -> !present
  return %present, %present : !present, !present
}
