// RUN: inlay-opt %s --inlay-select-kernels | FileCheck %s
// RUN: inlay-opt %s --inlay-select-kernels=winograd=false | FileCheck %s --check-prefix=DIRECT

#same = #inlay.window<[3, 3] strides [1, 1] dilations [1, 1] low [1, 1] high [1, 1]>

// With one matrix on the right, the batch is rows.
// CHECK-LABEL: @shared_right
// CHECK: %[[P:.*]] = inlay.pack %{{.*}} : tensor<8x20xf32> -> tensor<2x8x16xf32>
// CHECK: inlay.contract %arg0, %[[P]] window <[1, 1] strides
func.func @shared_right(%x: tensor<2x5x8xf32>, %w: tensor<1x8x20xf32>) -> tensor<2x5x20xf32> {
  %y = inlay.matmul %x, %w : tensor<2x5x8xf32>, tensor<1x8x20xf32> -> tensor<2x5x20xf32>
  return %y : tensor<2x5x20xf32>
}

// CHECK-LABEL: @batched
// CHECK: inlay.pack %{{.*}} : tensor<2x8x20xf32> -> tensor<2x2x8x16xf32>
// CHECK: inlay.contract %{{.*}} window <[1] strides
func.func @batched(%x: tensor<2x5x8xf32>, %w: tensor<2x8x20xf32>) -> tensor<2x5x20xf32> {
  %y = inlay.matmul %x, %w : tensor<2x5x8xf32>, tensor<2x8x20xf32> -> tensor<2x5x20xf32>
  return %y : tensor<2x5x20xf32>
}

// CHECK-LABEL: @integers_stay
// CHECK: inlay.matmul
func.func @integers_stay(%x: tensor<4x4xi32>) -> tensor<4x4xi32> {
  %y = inlay.matmul %x, %x : tensor<4x4xi32>, tensor<4x4xi32> -> tensor<4x4xi32>
  return %y : tensor<4x4xi32>
}

// CHECK-LABEL: @borders_in_place
// CHECK-NOT: inlay.pad
// CHECK: inlay.contract %arg0, %{{.*}} low[0, 1, 1] high[0, 1, 1]> : tensor<1x7x7x32xf32>, tensor<1x288x16xf32>
func.func @borders_in_place(%x: tensor<1x7x7x32xf32>, %w: tensor<3x3x32x8xf32>) -> tensor<1x7x7x8xf32> {
  %y = inlay.conv %x, %w window #same groups 1 : tensor<1x7x7x32xf32>, tensor<3x3x32x8xf32> -> tensor<1x7x7x8xf32>
  return %y : tensor<1x7x7x8xf32>
}

// Few channels are padded by a copy, in the layout that they come in.
// CHECK-LABEL: @few_channels
// CHECK: inlay.pad constant %arg0{{.*}} -> tensor<1x3x9x9xf32>
// CHECK: inlay.contract %{{.*}} low[0, 0, 0] high[0, 0, 0]> : tensor<1x9x9x3xf32>
func.func @few_channels(%image: tensor<1x3x7x7xf32>, %w: tensor<3x3x3x8xf32>) -> tensor<1x7x7x8xf32> {
  %x = inlay.transpose %image [0, 2, 3, 1] : tensor<1x3x7x7xf32> -> tensor<1x7x7x3xf32>
  %y = inlay.conv %x, %w window #same groups 1 : tensor<1x7x7x3xf32>, tensor<3x3x3x8xf32> -> tensor<1x7x7x8xf32>
  return %y : tensor<1x7x7x8xf32>
}

// CHECK-LABEL: @few_channels_last
// CHECK: inlay.pad constant {{.*}} low <0, 1, 3> {{.*}} -> tensor<1x9x27xf32>
// CHECK: inlay.contract {{.*}} : tensor<1x9x9x3xf32>
func.func @few_channels_last(%x: tensor<1x7x7x3xf32>, %w: tensor<3x3x3x8xf32>) -> tensor<1x7x7x8xf32> {
  %y = inlay.conv %x, %w window #same groups 1 : tensor<1x7x7x3xf32>, tensor<3x3x3x8xf32> -> tensor<1x7x7x8xf32>
  return %y : tensor<1x7x7x8xf32>
}

// CHECK-LABEL: @groups_are_a_batch
// CHECK: inlay.contract {{.*}} : tensor<2x1x7x7x16xf32>, tensor<2x1x144x16xf32> -> tensor<2x1x7x7x4xf32>
func.func @groups_are_a_batch(%x: tensor<1x7x7x32xf32>, %w: tensor<3x3x16x8xf32>) -> tensor<1x7x7x8xf32> {
  %y = inlay.conv %x, %w window #same groups 2 : tensor<1x7x7x32xf32>, tensor<3x3x16x8xf32> -> tensor<1x7x7x8xf32>
  return %y : tensor<1x7x7x8xf32>
}

// CHECK-LABEL: @depthwise_1d
// CHECK: inlay.conv {{.*}} window <[1, 3] {{.*}} groups 8 : tensor<1x1x9x8xf32>, tensor<1x3x1x8xf32>
func.func @depthwise_1d(%x: tensor<1x9x8xf32>, %w: tensor<3x1x8xf32>) -> tensor<1x7x8xf32> {
  %y = inlay.conv %x, %w window <[3] strides [1] dilations [1] low [0] high [0]> groups 8
      : tensor<1x9x8xf32>, tensor<3x1x8xf32> -> tensor<1x7x8xf32>
  return %y : tensor<1x7x8xf32>
}

// Zeros fill the last group of four bytes, on both sides.
// CHECK-LABEL: @bytes
// CHECK: %[[X:.*]] = inlay.pad {{.*}} -> tensor<5x8xi8>
// CHECK: %[[P:.*]] = inlay.pack %{{.*}} {group = 4 : i64} : tensor<8x20xi8> -> tensor<2x2x64xi8>
// CHECK: inlay.contract %[[X]], %[[P]] {{.*}} bytes seven_bit {{.*}} -> tensor<5x20xi32>
func.func @bytes(%x: tensor<5x7xi8>, %w: tensor<7x20xi8>) -> tensor<5x20xi32> {
  %y = inlay.matmul %x, %w bytes seven_bit : tensor<5x7xi8>, tensor<7x20xi8> -> tensor<5x20xi32>
  return %y : tensor<5x20xi32>
}

// Many channels on a large map pay for 36 points, in the place of 9 taps.
// CHECK-LABEL: @winograd
// CHECK: inlay.pack {{.*}} -> tensor<4x2304x16xf32>
// CHECK: inlay.contract {{.*}} {winograd = 6 : i64}
// DIRECT-LABEL: @winograd
// DIRECT: inlay.pack {{.*}} -> tensor<4x576x16xf32>
// DIRECT-NOT: winograd =
func.func @winograd(%x: tensor<1x32x32x64xf32>, %w: tensor<3x3x64x64xf32>) -> tensor<1x32x32x64xf32> {
  %y = inlay.conv %x, %w window #same groups 1 : tensor<1x32x32x64xf32>, tensor<3x3x64x64xf32> -> tensor<1x32x32x64xf32>
  return %y : tensor<1x32x32x64xf32>
}

// A row of three pixels is five pairs, and the stride is three.
// CHECK-LABEL: @three_channels_of_words
// CHECK: inlay.contract {{.*}} window <[1, 3, 5] strides[1, 2, 3] {{.*}} : tensor<1x9x14x2xi16>
func.func @three_channels_of_words(%x: tensor<1x9x9x3xi16>, %w: tensor<3x3x3x8xi16>) -> tensor<1x4x4x8xi32> {
  %y = inlay.conv %x, %w window <[3, 3] strides [2, 2] dilations [1, 1] low [0, 0] high [0, 0]> groups 1
      : tensor<1x9x9x3xi16>, tensor<3x3x3x8xi16> -> tensor<1x4x4x8xi32>
  return %y : tensor<1x4x4x8xi32>
}

// CHECK-LABEL: @widened
// CHECK: inlay.pack %{{.*}} {group = 2 : i64} : tensor<8x16xbf16> -> tensor<1x4x32xbf16>
func.func @widened(%x: tensor<5x8xf32>, %w: tensor<8x16xbf16>) -> tensor<5x16xf32> {
  %wide = inlay.map (%w : tensor<8x16xbf16>) -> tensor<8x16xf32> {
  ^bb0(%a: bf16):
    %r = arith.extf %a : bf16 to f32
    inlay.yield %r : f32
  }
  %y = inlay.matmul %x, %wide : tensor<5x8xf32>, tensor<8x16xf32> -> tensor<5x16xf32>
  return %y : tensor<5x16xf32>
}

// CHECK-LABEL: @grouped_queries
// CHECK: inlay.attention %{{.*}}, %arg1, %arg1 {{.*}} (tensor<2x3x5x8xf32>, tensor<2x1x7x8xf32>,
func.func @grouped_queries(%q: tensor<6x5x8xf32>, %k: tensor<2x1x7x8xf32>) -> tensor<6x5x8xf32> {
  %b = inlay.broadcast %k : tensor<2x1x7x8xf32> -> tensor<2x3x7x8xf32>
  %r = inlay.reshape %b : tensor<2x3x7x8xf32> -> tensor<6x7x8xf32>
  %y = inlay.attention %q, %r, %r scale 0.5 : (tensor<6x5x8xf32>, tensor<6x7x8xf32>, tensor<6x7x8xf32>) -> tensor<6x5x8xf32>
  return %y : tensor<6x5x8xf32>
}
