// RUN: inlay-opt %s --inlay-fuse-halves | FileCheck %s

!x = tensor<5x32xf32>
!codes = tensor<4x4x16xi32>
!scales = tensor<4x1x16xf32>

// CHECK-LABEL: @gated
// CHECK: %[[BOTH:.*]] = inlay.block_contract
// CHECK-NEXT: %[[GATE:.*]], %[[UP:.*]] = inlay.halves %[[BOTH]]
// CHECK-NEXT: inlay.map (%[[UP]], %[[GATE]] :
func.func @gated(%x: !x, %codes: !codes, %scales: !scales) -> !x {
  %both = inlay.block_contract %x, %codes scales %scales encoding <f32 x u4 group 4 block 32>
      : (!x, !codes, !scales) -> tensor<5x64xf32>
  %gate = inlay.slice %both from <0, 0> by [1, 1] : tensor<5x64xf32> -> !x
  %up = inlay.slice %both from <0, 32> by [1, 1] : tensor<5x64xf32> -> !x
  %y = inlay.map (%up, %gate : !x, !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %c = arith.divf %a, %b : f32
    inlay.yield %c : f32
  }
  return %y : !x
}

// CHECK-LABEL: @a_half_is_needed
// CHECK-NOT: inlay.halves
func.func @a_half_is_needed(%x: !x, %codes: !codes, %scales: !scales) -> (!x, !x) {
  %both = inlay.block_contract %x, %codes scales %scales encoding <f32 x u4 group 4 block 32>
      : (!x, !codes, !scales) -> tensor<5x64xf32>
  %gate = inlay.slice %both from <0, 0> by [1, 1] : tensor<5x64xf32> -> !x
  %up = inlay.slice %both from <0, 32> by [1, 1] : tensor<5x64xf32> -> !x
  %y = inlay.map (%up, %gate : !x, !x) -> !x {
  ^bb0(%a: f32, %b: f32):
    %c = arith.divf %a, %b : f32
    inlay.yield %c : f32
  }
  return %y, %up : !x, !x
}
