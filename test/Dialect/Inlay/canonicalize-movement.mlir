// Views compose, cancel and take one order.
// RUN: inlay-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @reshapes_compose(
// CHECK-NEXT: inlay.reshape %arg0
// CHECK-NEXT: return
func.func @reshapes_compose(%x: tensor<?x6xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?xf32, #inlay.dims<6 * n[1 to 8]>> {
  %0 = inlay.reshape %x : tensor<?x6xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>>
  %1 = inlay.reshape %0 : tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>> -> tensor<?xf32, #inlay.dims<6 * n[1 to 8]>>
  return %1 : tensor<?xf32, #inlay.dims<6 * n[1 to 8]>>
}

// CHECK-LABEL: func.func @views_cancel(
// CHECK-NEXT: return %arg0
func.func @views_cancel(%x: tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>> {
  %0 = inlay.reshape %x : tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x6xf32, #inlay.dims<n[1 to 8]>>
  %1 = inlay.reshape %0 : tensor<?x6xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>>
  %2 = inlay.transpose %1 [1, 2, 0] : tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>> -> tensor<2x3x?xf32, #inlay.dims<n[1 to 8]>>
  %3 = inlay.transpose %2 [2, 0, 1] : tensor<2x3x?xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>>
  return %3 : tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @transposes_compose(
// CHECK-NEXT: inlay.transpose %arg0 [1, 2, 0]
// CHECK-NEXT: return
func.func @transposes_compose(%x: tensor<2x3x4xf32>) -> tensor<3x4x2xf32> {
  %0 = inlay.transpose %x [1, 0, 2] : tensor<2x3x4xf32> -> tensor<3x2x4xf32>
  %1 = inlay.transpose %0 [0, 2, 1] : tensor<3x2x4xf32> -> tensor<3x4x2xf32>
  return %1 : tensor<3x4x2xf32>
}

// CHECK-LABEL: func.func @unit_transpose(
// CHECK-NEXT: inlay.reshape %arg0
// CHECK-NEXT: return
func.func @unit_transpose(%x: tensor<?x1x1x8xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8x1x1xf32, #inlay.dims<n[1 to 8]>> {
  %0 = inlay.transpose %x [0, 3, 1, 2] : tensor<?x1x1x8xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x8x1x1xf32, #inlay.dims<n[1 to 8]>>
  return %0 : tensor<?x8x1x1xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @transpose_sinks(
// CHECK-NEXT: inlay.reshape %arg0 : {{.*}} -> tensor<2x12x5xf32>
// CHECK-NEXT: inlay.transpose %0 [0, 2, 1]
func.func @transpose_sinks(%x: tensor<2x3x4x5xf32>) -> tensor<2x5x12xf32> {
  %0 = inlay.transpose %x [0, 3, 1, 2] : tensor<2x3x4x5xf32> -> tensor<2x5x3x4xf32>
  %1 = inlay.reshape %0 : tensor<2x5x3x4xf32> -> tensor<2x5x12xf32>
  return %1 : tensor<2x5x12xf32>
}

// The reshape merges axes that are not neighbours in memory.
// CHECK-LABEL: func.func @transpose_stays(
// CHECK-NEXT: inlay.transpose %arg0
// CHECK-NEXT: inlay.reshape %0
func.func @transpose_stays(%x: tensor<2x3x4x5xf32>) -> tensor<2x60xf32> {
  %0 = inlay.transpose %x [0, 3, 1, 2] : tensor<2x3x4x5xf32> -> tensor<2x5x3x4xf32>
  %1 = inlay.reshape %0 : tensor<2x5x3x4xf32> -> tensor<2x60xf32>
  return %1 : tensor<2x60xf32>
}

// CHECK-LABEL: func.func @key_transpose(
// CHECK-NEXT: inlay.transpose %arg0 [0, 2, 3, 1]
// CHECK-NEXT: return
func.func @key_transpose(%x: tensor<?x?x4x8xf32, #inlay.dims<n[1 to 8], m[1 to 8]>>) -> tensor<?x4x8x?xf32, #inlay.dims<n[1 to 8], m[1 to 8]>> {
  %0 = inlay.transpose %x [0, 2, 1, 3] : tensor<?x?x4x8xf32, #inlay.dims<n[1 to 8], m[1 to 8]>> -> tensor<?x4x?x8xf32, #inlay.dims<n[1 to 8], m[1 to 8]>>
  %1 = inlay.reshape %0 : tensor<?x4x?x8xf32, #inlay.dims<n[1 to 8], m[1 to 8]>> -> tensor<?x?x8xf32, #inlay.dims<4 * n[1 to 8], m[1 to 8]>>
  %2 = inlay.transpose %1 [0, 2, 1] : tensor<?x?x8xf32, #inlay.dims<4 * n[1 to 8], m[1 to 8]>> -> tensor<?x8x?xf32, #inlay.dims<4 * n[1 to 8], m[1 to 8]>>
  %3 = inlay.reshape %2 : tensor<?x8x?xf32, #inlay.dims<4 * n[1 to 8], m[1 to 8]>> -> tensor<?x4x8x?xf32, #inlay.dims<n[1 to 8], m[1 to 8]>>
  return %3 : tensor<?x4x8x?xf32, #inlay.dims<n[1 to 8], m[1 to 8]>>
}

// CHECK-LABEL: func.func @channel_shuffle(
// CHECK-NEXT: inlay.reshape %arg0
// CHECK-NEXT: inlay.transpose %0 [0, 1, 2, 4, 3]
// CHECK-NEXT: inlay.reshape %1
// CHECK-NEXT: return
func.func @channel_shuffle(%x: tensor<2x5x7x6xf32>) -> tensor<2x5x7x6xf32> {
  %0 = inlay.transpose %x [0, 3, 1, 2] : tensor<2x5x7x6xf32> -> tensor<2x6x5x7xf32>
  %1 = inlay.reshape %0 : tensor<2x6x5x7xf32> -> tensor<2x2x3x5x7xf32>
  %2 = inlay.transpose %1 [0, 2, 1, 3, 4] : tensor<2x2x3x5x7xf32> -> tensor<2x3x2x5x7xf32>
  %3 = inlay.reshape %2 : tensor<2x3x2x5x7xf32> -> tensor<2x6x5x7xf32>
  %4 = inlay.transpose %3 [0, 2, 3, 1] : tensor<2x6x5x7xf32> -> tensor<2x5x7x6xf32>
  return %4 : tensor<2x5x7x6xf32>
}

// CHECK-LABEL: func.func @broadcasts_compose(
// CHECK-NEXT: inlay.broadcast %arg0
// CHECK-NEXT: return
func.func @broadcasts_compose(%x: tensor<1x1xf32>) -> tensor<?x4xf32, #inlay.dims<n[1 to 8]>> {
  %0 = inlay.broadcast %x : tensor<1x1xf32> -> tensor<1x4xf32>
  %1 = inlay.broadcast %0 : tensor<1x4xf32> -> tensor<?x4xf32, #inlay.dims<n[1 to 8]>>
  return %1 : tensor<?x4xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @broadcast_sinks(
// CHECK: inlay.slice {{.*}} from <1, 0, 0> by [1, 1, 1] : tensor<6x1x1xf32> -> tensor<3x1x1xf32>
// CHECK-NEXT: inlay.broadcast
// CHECK-NEXT: return
func.func @broadcast_sinks(%x: tensor<1x6xf32>) -> tensor<3x1x2xf32> {
  %0 = inlay.broadcast %x : tensor<1x6xf32> -> tensor<4x6xf32>
  %1 = inlay.reshape %0 : tensor<4x6xf32> -> tensor<2x2x6xf32>
  %2 = inlay.transpose %1 [2, 0, 1] : tensor<2x2x6xf32> -> tensor<6x2x2xf32>
  %3 = inlay.slice %2 from <1, 1, 0> by [1, 1, 1] : tensor<6x2x2xf32> -> tensor<3x1x2xf32>
  return %3 : tensor<3x1x2xf32>
}

// CHECK-LABEL: func.func @broadcast_stays(
// CHECK-NEXT: inlay.broadcast %arg0
// CHECK-NEXT: inlay.reshape %0
func.func @broadcast_stays(%x: tensor<1x6xf32>) -> tensor<24xf32> {
  %0 = inlay.broadcast %x : tensor<1x6xf32> -> tensor<4x6xf32>
  %1 = inlay.reshape %0 : tensor<4x6xf32> -> tensor<24xf32>
  return %1 : tensor<24xf32>
}

// CHECK-LABEL: func.func @slices_compose(
// CHECK-NEXT: inlay.slice %arg0 from <12> by [-2]
// CHECK-NEXT: return
func.func @slices_compose(%x: tensor<20xf32>) -> tensor<3xf32> {
  %0 = inlay.slice %x from <2> by [2] : tensor<20xf32> -> tensor<8xf32>
  %1 = inlay.slice %0 from <5> by [-1] : tensor<8xf32> -> tensor<3xf32>
  return %1 : tensor<3xf32>
}

// CHECK-LABEL: func.func @whole_slice(
// CHECK-NEXT: return %arg0
func.func @whole_slice(%x: tensor<?x4xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x4xf32, #inlay.dims<n[1 to 8]>> {
  %0 = inlay.slice %x from <0, 0> by [1, 1] : tensor<?x4xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x4xf32, #inlay.dims<n[1 to 8]>>
  %1 = inlay.constant dense<0.0> : tensor<f32>
  %2 = inlay.pad constant %0, %1 low <0, 0> : tensor<?x4xf32, #inlay.dims<n[1 to 8]>>, tensor<f32> -> tensor<?x4xf32, #inlay.dims<n[1 to 8]>>
  return %2 : tensor<?x4xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @reversal_stays(
// CHECK-NEXT: inlay.slice %arg0 from <3> by [-1]
func.func @reversal_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = inlay.slice %x from <3> by [-1] : tensor<4xf32> -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func.func @constant_views(
// CHECK-NEXT: inlay.constant dense<{{\[}}[6.000000e+00], [4.000000e+00]]>
// CHECK-NEXT: return
func.func @constant_views() -> tensor<2x1xf32> {
  %0 = inlay.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]> : tensor<6xf32>
  %1 = inlay.reshape %0 : tensor<6xf32> -> tensor<2x3xf32>
  %2 = inlay.transpose %1 [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
  %3 = inlay.slice %2 from <2, 1> by [-2, 1] : tensor<3x2xf32> -> tensor<2x1xf32>
  return %3 : tensor<2x1xf32>
}

// CHECK-LABEL: func.func @splat_views(
// CHECK-NEXT: inlay.constant dense<2.000000e+00> : tensor<400x300xf32>
// CHECK-NEXT: return
func.func @splat_views() -> tensor<400x300xf32> {
  %0 = inlay.constant dense<2.0> : tensor<1x1xf32>
  %1 = inlay.broadcast %0 : tensor<1x1xf32> -> tensor<300x400xf32>
  %2 = inlay.transpose %1 [1, 0] : tensor<300x400xf32> -> tensor<400x300xf32>
  return %2 : tensor<400x300xf32>
}

// CHECK-LABEL: func.func @weight_views_stay(
// CHECK-NEXT: inlay.weight
// CHECK-NEXT: inlay.transpose
func.func @weight_views_stay() -> tensor<3x2xf32> {
  %0 = inlay.weight "w" = (dense<1.0> : tensor<2x3xf32>) : tensor<2x3xf32>
  %1 = inlay.transpose %0 [1, 0] : tensor<2x3xf32> -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// CHECK-LABEL: func.func @empty_concat_input(
// CHECK-NEXT: return %arg1
func.func @empty_concat_input(%x: tensor<0x4xf32>, %y: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = inlay.concat %x, %y axis 0 : tensor<0x4xf32>, tensor<3x4xf32> -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: func.func @concat_of_slices(
// CHECK-NEXT: return %arg0
func.func @concat_of_slices(%x: tensor<6xf32>) -> tensor<6xf32> {
  %0 = inlay.slice %x from <0> by [1] : tensor<6xf32> -> tensor<2xf32>
  %1 = inlay.slice %x from <2> by [1] : tensor<6xf32> -> tensor<4xf32>
  %2 = inlay.concat %0, %1 axis 0 : tensor<2xf32>, tensor<4xf32> -> tensor<6xf32>
  return %2 : tensor<6xf32>
}

// CHECK-LABEL: func.func @rotation_stays(
// CHECK: inlay.concat
func.func @rotation_stays(%x: tensor<6xf32>) -> tensor<6xf32> {
  %0 = inlay.slice %x from <2> by [1] : tensor<6xf32> -> tensor<4xf32>
  %1 = inlay.slice %x from <0> by [1] : tensor<6xf32> -> tensor<2xf32>
  %2 = inlay.concat %0, %1 axis 0 : tensor<4xf32>, tensor<2xf32> -> tensor<6xf32>
  return %2 : tensor<6xf32>
}

// CHECK-LABEL: func.func @interleaved_rows_stay_whole(
// CHECK-NEXT: inlay.transpose %arg0 [0, 2, 1, 3, 4]
// CHECK-NEXT: inlay.reshape
// CHECK-NEXT: inlay.transpose %1 [2, 0, 1]
func.func @interleaved_rows_stay_whole(%x: tensor<5x7x2x2x6xf32>) -> tensor<6x10x14xf32> {
  %0 = inlay.transpose %x [0, 2, 1, 3, 4] : tensor<5x7x2x2x6xf32> -> tensor<5x2x7x2x6xf32>
  %1 = inlay.reshape %0 : tensor<5x2x7x2x6xf32> -> tensor<10x14x6xf32>
  %2 = inlay.transpose %1 [2, 0, 1] : tensor<10x14x6xf32> -> tensor<6x10x14xf32>
  %3 = inlay.softmax %2 axis 0 : tensor<6x10x14xf32>
  return %3 : tensor<6x10x14xf32>
}

// CHECK-LABEL: func.func @respelled_gather(
// CHECK-NEXT: inlay.guard equal
// CHECK-NEXT: %0 = inlay.slice %arg1
// CHECK-NEXT: %1 = inlay.gather %arg0[%0] axis 0
// CHECK-NEXT: return %1
func.func @respelled_gather(%x: tensor<9x4xf32>, %rows: tensor<?xi64, #inlay.dims<n[1 to 8]>>)
    -> tensor<?x4xf32, #inlay.dims<m[1 to 8]>> {
  inlay.guard equal <n[1 to 8]>, <m[1 to 8]>
  %0 = inlay.gather %x[%rows] axis 0 : tensor<9x4xf32>, tensor<?xi64, #inlay.dims<n[1 to 8]>>
      -> tensor<?x4xf32, #inlay.dims<n[1 to 8]>>
  %1 = inlay.slice %0 from <0, 0> by [1, 1] : tensor<?x4xf32, #inlay.dims<n[1 to 8]>>
      -> tensor<?x4xf32, #inlay.dims<m[1 to 8]>>
  return %1 : tensor<?x4xf32, #inlay.dims<m[1 to 8]>>
}
