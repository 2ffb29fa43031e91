// RUN: inlay-opt %s --inlay-raise-masks --canonicalize | FileCheck %s

!x = tensor<2x300x8xf32>
!mask = tensor<1x300x300xf32>

// CHECK-LABEL: @causal
// CHECK-NOT: 300x300
// CHECK: %[[RANGE:.*]] = inlay.concat {{.*}} -> tensor<1x300x2xi32>
// CHECK: inlay.attention %arg0, %arg0, %arg0 visible %[[RANGE]] hidden -1.000000e+09
func.func @causal(%x: !x) -> !x {
  %mask = inlay.map -> !mask {
    %query = inlay.index 1
    %key = inlay.index 2
    %q = arith.index_cast %query : index to i64
    %k = arith.index_cast %key : index to i64
    %seen = arith.cmpi sle, %k, %q : i64
    %zero = arith.constant 0.0 : f32
    %low = arith.constant -1.0e9 : f32
    %bias = arith.select %seen, %zero, %low : f32
    inlay.yield %bias : f32
  }
  %y = inlay.attention %x, %x, %x bias %mask scale 0.5 : (!x, !x, !x, !mask) -> !x
  return %y : !x
}

// CHECK-LABEL: @given
// CHECK-COUNT-2: inlay.reduce
// CHECK: inlay.attention %arg0, %arg0, %arg0 bias %arg1 visible %{{[0-9]+}} scale
func.func @given(%x: !x, %mask: !mask) -> !x {
  %y = inlay.attention %x, %x, %x bias %mask scale 0.5 : (!x, !x, !x, !mask) -> !x
  return %y : !x
}

// Measuring would read as much as the kernel does.
// CHECK-LABEL: @one_for_each_head
// CHECK-NOT: visible
func.func @one_for_each_head(%x: !x, %mask: tensor<2x300x300xf32>) -> !x {
  %y = inlay.attention %x, %x, %x bias %mask scale 0.5 : (!x, !x, !x, tensor<2x300x300xf32>) -> !x
  return %y : !x
}
