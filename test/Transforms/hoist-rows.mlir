// RUN: inlay-opt %s --inlay-hoist-rows | FileCheck %s

!x = tensor<9x8xf32>
!row = tensor<1x8xf32>

// The keys and values stay whole.
// CHECK-LABEL: @last_token
// CHECK-NEXT: %[[QUERY:.*]] = inlay.slice %arg0 from <8, 0>
// CHECK-NEXT: %[[MIXED:.*]] = inlay.attention %[[QUERY]], %arg0, %arg0 {{.*}} -> tensor<1x8xf32>
// CHECK-NEXT: %[[Y:.*]] = inlay.matmul %[[MIXED]], %arg1 {{.*}} -> tensor<1x8xf32>
// CHECK-NEXT: return %[[Y]]
func.func @last_token(%x: !x, %w: tensor<8x8xf32>) -> !row {
  %mixed = inlay.attention %x, %x, %x scale 0.5 : (!x, !x, !x) -> !x
  %y = inlay.matmul %mixed, %w : !x, tensor<8x8xf32> -> !x
  %last = inlay.slice %y from <8, 0> by [1, 1] : !x -> !row
  return %last : !row
}

// CHECK-LABEL: @also_used_whole
// CHECK-NEXT: inlay.matmul %arg0
func.func @also_used_whole(%x: !x, %w: tensor<8x8xf32>) -> (!row, !x) {
  %y = inlay.matmul %x, %w : !x, tensor<8x8xf32> -> !x
  %last = inlay.slice %y from <8, 0> by [1, 1] : !x -> !row
  return %last, %y : !row, !x
}

// CHECK-LABEL: @reads_its_position
// CHECK-NEXT: inlay.map (%arg0 {{.*}} -> tensor<9x8xf32>
func.func @reads_its_position(%x: !x) -> !row {
  %y = inlay.map (%x : !x) -> !x {
  ^bb0(%a: f32):
    %index = inlay.index 0
    %integer = arith.index_cast %index : index to i32
    %real = arith.sitofp %integer : i32 to f32
    %sum = arith.addf %a, %real : f32
    inlay.yield %sum : f32
  }
  %last = inlay.slice %y from <8, 0> by [1, 1] : !x -> !row
  return %last : !row
}
