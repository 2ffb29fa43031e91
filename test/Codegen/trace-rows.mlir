// RUN: inlay-opt %s --inlay-trace-rows | FileCheck %s

#one = #inlay.window<[1, 1] strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0]>
#f32 = #inlay.encoding<f32 x f32 group 1>
!x = tensor<4x10x16xf32>
!a = tensor<1x16x16xf32>

// CHECK-LABEL: @batch_first
// CHECK-NOT: row_obstacle
// CHECK: inlay.contract {{.*}} {kernel.samples = #inlay.dims<4, 10>}
func.func @batch_first(%x: !x) -> !x {
  %a = inlay.stored part 2 at 0 : !a
  %low = inlay.contract %x, %a window #one encoding #f32 : !x, !a -> !x
  %y = inlay.softmax %low axis 1 : !x
  return %y : !x
}

// CHECK-LABEL: @sequence_first
// CHECK: inlay.contract {{.*}} {kernel.samples = #inlay.dims<4, 1>}
func.func @sequence_first(%x: !x) -> !x {
  %a = inlay.stored part 2 at 0 : !a
  %turned = inlay.transpose %x [1, 0, 2] : !x -> tensor<10x4x16xf32>
  %flat = inlay.reshape %turned : tensor<10x4x16xf32> -> tensor<1x40x16xf32>
  %low = inlay.contract %flat, %a window #one encoding #f32 : tensor<1x40x16xf32>, !a -> tensor<1x40x16xf32>
  %whole = inlay.reshape %low : tensor<1x40x16xf32> -> tensor<10x4x16xf32>
  %y = inlay.transpose %whole [1, 0, 2] : tensor<10x4x16xf32> -> !x
  return %y : !x
}

// CHECK-LABEL: @mixed
// CHECK-SAME: kernel.row_obstacle = "inlay.softmax is not known to keep the rows apart"
// CHECK-NOT: kernel.samples
func.func @mixed(%x: !x) -> !x {
  %a = inlay.stored part 2 at 0 : !a
  %low = inlay.contract %x, %a window #one encoding #f32 : !x, !a -> !x
  %y = inlay.softmax %low axis 0 : !x
  return %y : !x
}
