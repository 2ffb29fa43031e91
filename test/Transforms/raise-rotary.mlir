// RUN: inlay-opt %s --inlay-raise | FileCheck %s --implicit-check-not=inlay.concat
// RUN: sed 's/concat %%negated, %%lower/concat %%lower, %%negated/' %s | inlay-opt --inlay-raise | FileCheck %s --check-prefix=OTHER

// CHECK: inlay.slice %{{.*}} from <0, 1, 0> by [1, -1, 1] : tensor<3x2x4xf32>
// CHECK: inlay.map {{.*}} -> tensor<3x2x4xf32>
// CHECK-NOT: inlay.map
// OTHER: inlay.concat
!t = tensor<3x8xf32>
!half = tensor<3x4xf32>
func.func @rotary(%x: !t, %cos: !t, %sin: !t) -> !t {
  %lower = inlay.slice %x from <0, 0> by [1, 1] : !t -> !half
  %upper = inlay.slice %x from <0, 4> by [1, 1] : !t -> !half
  %negated = inlay.map (%upper : !half) -> !half {
  ^bb0(%a: f32):
    %r = arith.negf %a : f32
    inlay.yield %r : f32
  }
  %rotated = inlay.concat %negated, %lower axis 1 : !half, !half -> !t
  %y = inlay.map (%x, %cos, %rotated, %sin : !t, !t, !t, !t) -> !t {
  ^bb0(%a: f32, %c: f32, %b: f32, %s: f32):
    %plain = arith.mulf %a, %c : f32
    %turned = arith.mulf %s, %b : f32
    %r = arith.addf %turned, %plain : f32
    inlay.yield %r : f32
  }
  return %y : !t
}
