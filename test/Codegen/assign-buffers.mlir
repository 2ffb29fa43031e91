// RUN: inlay-opt %s --split-input-file --inlay-assign-buffers --verify-diagnostics | FileCheck %s

// The map becomes the epilogue, through the reshape, and its bias is broadcast by a stride of 0.
// CHECK-LABEL: func.func @epilogue()
// CHECK: kernel.buffer frozen at 0 bytes <1024>
// CHECK: kernel.buffer updatable part 0 at 3 bytes <128>
// CHECK-NOT: arena
// CHECK: kernel.contract {{.*}} ins(%{{.*}} : !kernel.view<f32 [6, 32] by [0, 1]>)
// CHECK: ^bb0(%[[SUM:.*]]: f32, %[[BIAS:.*]]: f32)
// CHECK: arith.subf %[[BIAS]], %[[SUM]]
// CHECK-NOT: kernel.map
func.func @epilogue(%x: tensor<6x8xf32>) -> tensor<2x3x32xf32> {
  %p = inlay.stored at 0 : tensor<2x8x16xf32>
  %bias = inlay.stored part 0 at 3 : tensor<1x1x32xf32>
  %y = kernel.group "contract" : tensor<2x3x32xf32> {
    %c = inlay.contract %x, %p window <[1] strides [1] dilations [1] low [0] high [0]>
        encoding <f32 x f32 group 1> : tensor<6x8xf32>, tensor<2x8x16xf32> -> tensor<6x32xf32>
    %r = inlay.reshape %c : tensor<6x32xf32> -> tensor<2x3x32xf32>
    %m = inlay.map (%bias, %r : tensor<1x1x32xf32>, tensor<2x3x32xf32>) -> tensor<2x3x32xf32> {
    ^bb0(%b: f32, %a: f32):
      %d = arith.subf %b, %a : f32
      inlay.yield %d : f32
    }
    kernel.result %m : tensor<2x3x32xf32>
  }
  return %y : tensor<2x3x32xf32>
}

// -----

// The softmax writes into its part of the output. Only the graph's input is copied.
// CHECK-LABEL: func.func @concat_in_place()
// CHECK: %[[OUT:.*]] = kernel.buffer output at 0
// CHECK: kernel.view %[[OUT]] offset <8> : <f32 [4, 8] by [16, 1]>
// CHECK: kernel.softmax
// CHECK: kernel.view %[[OUT]] offset <0>
// CHECK: kernel.map
// CHECK-NOT: kernel.map
// CHECK: return
func.func @concat_in_place(%x: tensor<4x8xf32>) -> tensor<4x16xf32> {
  %s = kernel.group "softmax" : tensor<4x8xf32> {
    %member = inlay.softmax %x axis 1 : tensor<4x8xf32>
    kernel.result %member : tensor<4x8xf32>
  }
  %y = inlay.concat %x, %s axis 1 : tensor<4x8xf32>, tensor<4x8xf32> -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}

// -----

// Heads are split and merged by strides, with no copy.
// CHECK-LABEL: func.func @heads()
// CHECK-NOT: kernel.map
// CHECK: kernel.attention {{.*}} into %{{.*}} : <f32 [2, 16, 4] by [4, 8, 1]>
// CHECK-NOT: kernel.map
// CHECK: kernel.softmax
!heads = tensor<2x16x4xf32>
func.func @heads(%x: tensor<16x2x4xf32>) -> tensor<16x8xf32> {
  %h = inlay.transpose %x [1, 0, 2] : tensor<16x2x4xf32> -> !heads
  %a = kernel.group "attention" : !heads {
    %member = inlay.attention %h, %h, %h scale 0.5 : (!heads, !heads, !heads) -> !heads
    kernel.result %member : !heads
  }
  %t = inlay.transpose %a [1, 0, 2] : !heads -> tensor<16x2x4xf32>
  %r = inlay.reshape %t : tensor<16x2x4xf32> -> tensor<16x8xf32>
  %y = kernel.group "softmax" : tensor<16x8xf32> {
    %member = inlay.softmax %r axis 1 : tensor<16x8xf32>
    kernel.result %member : tensor<16x8xf32>
  }
  return %y : tensor<16x8xf32>
}

// -----

// A copy's axes are merged where both sides allow it, and a symbol stays in the strides.
// CHECK-LABEL: func.func @axes() attributes {kernel.input_sizes = #inlay.dims<n[1 to 9]>}
// CHECK: kernel.map ins(%{{.*}} : !kernel.view<f32 [20, n[1 to 9]] by [1, 20]>)
// CHECK-SAME: into %{{.*}} : <f32 [20, n[1 to 9]] by [n[1 to 9], 1]>
!before = tensor<?x4x5xf32, #inlay.dims<n[1 to 9]>>
!after = tensor<4x5x?xf32, #inlay.dims<n[1 to 9]>>
func.func @axes(%x: !before) -> !after {
  %y = inlay.transpose %x [1, 2, 0] : !before -> !after
  return %y : !after
}

// -----

func.func @not_expanded(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @+1 {{has no kernel: it must be expanded, prepared or grouped first}}
  %y = inlay.matmul %x, %x : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// -----

// CHECK-LABEL: func.func @low_rank()
// CHECK: kernel.contract input({{.*}}) panels({{.*}}) low_rank_input(%{{.*}}<f32 [6, 4] by [4, 1]>) low_rank_panels(
// CHECK-NOT: kernel.contract
#f32 = #inlay.encoding<f32 x f32 group 1>
#rows = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>
!t = tensor<6x16xf32>
func.func @low_rank(%x: tensor<6x32xf32>, %w: tensor<1x32x16xf32>, %low: tensor<6x4xf32>, %up: tensor<1x4x16xf32>) -> !t {
  %y = kernel.group "contract" : !t {
    %c = inlay.contract %x, %w window #rows encoding #f32 : tensor<6x32xf32>, tensor<1x32x16xf32> -> !t
    %s = inlay.low_rank %c add %low, %up : (!t, tensor<6x4xf32>, tensor<1x4x16xf32>) -> !t
    kernel.result %s : !t
  }
  return %y : !t
}

// -----

func.func @wrong_kernel(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  // expected-error @+1 {{holds nothing that the kernel 'attention' computes}}
  %y = kernel.group "attention" : tensor<4x8xf32> {
    %s = inlay.softmax %x axis 1 : tensor<4x8xf32>
    kernel.result %s : tensor<4x8xf32>
  }
  return %y : tensor<4x8xf32>
}
