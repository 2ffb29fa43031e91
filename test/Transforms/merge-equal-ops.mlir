// RUN: inlay-opt %s --inlay-merge-equal-ops | FileCheck %s --implicit-check-not=region_hash

!t = tensor<4xf32>

// The second map equals the first, and the third has only the same ops.
// CHECK: %[[FIRST:.*]] = inlay.map
// CHECK: %[[THIRD:.*]] = inlay.map
// CHECK: return %[[FIRST]], %[[FIRST]], %[[THIRD]]
func.func @maps(%x: !t) -> (!t, !t, !t) {
  %a = inlay.map (%x : !t) -> !t {
  ^bb0(%e: f32):
    %p = math.exp %e : f32
    %r = arith.subf %p, %p : f32
    inlay.yield %r : f32
  }
  %b = inlay.map (%x : !t) -> !t {
  ^bb0(%e: f32):
    %p = math.exp %e : f32
    %r = arith.subf %p, %p : f32
    inlay.yield %r : f32
  }
  %c = inlay.map (%x : !t) -> !t {
  ^bb0(%e: f32):
    %p = math.exp %e : f32
    %r = arith.subf %p, %e : f32
    inlay.yield %r : f32
  }
  return %a, %b, %c : !t, !t, !t
}
