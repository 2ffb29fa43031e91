// Every op and attribute prints as it is written, also after a trip through the generic form.
// RUN: inlay-opt %s | FileCheck %s
// RUN: inlay-opt %s --mlir-print-op-generic | inlay-opt | FileCheck %s

// CHECK-LABEL: func.func @data(
// CHECK-NEXT: %0 = inlay.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %1 = inlay.weight "a" from "model.onnx" at 4096 : tensor<4xf32>
// CHECK-NEXT: %2 = inlay.weight updatable "b" = (dense<1.000000e+00> : tensor<4xf32>) : tensor<4xf32>
// CHECK-NEXT: %3 = inlay.prepare @prepare::@copy(%1) : (tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT: %4 = inlay.stored at 64 : tensor<4xf32>
// CHECK-NEXT: %5 = inlay.stored part 1 at 2 : tensor<4xf32>
func.func @data() {
  %0 = inlay.constant dense<[1, 2]> : tensor<2xi64>
  %1 = inlay.weight "a" from "model.onnx" at 4096 : tensor<4xf32>
  %2 = inlay.weight updatable "b" = (dense<1.000000e+00> : tensor<4xf32>) : tensor<4xf32>
  %3 = inlay.prepare @prepare::@copy(%1) : (tensor<4xf32>) -> tensor<4xf32>
  %4 = inlay.stored at 64 : tensor<4xf32>
  %5 = inlay.stored part 1 at 2 : tensor<4xf32>
  return
}

// CHECK-LABEL: func.func @movement(
// CHECK-NEXT: %0 = inlay.reshape %arg0 : tensor<?x4xf32, #inlay.dims<n[1 to 8]>> -> tensor<?xf32, #inlay.dims<4 * n[1 to 8]>>
// CHECK-NEXT: %1 = inlay.transpose %arg1 [1, 0] : tensor<1x4xf32> -> tensor<4x1xf32>
// CHECK-NEXT: %2 = inlay.broadcast %arg1 : tensor<1x4xf32> -> tensor<?x4xf32, #inlay.dims<n[1 to 8]>>
// CHECK-NEXT: %3 = inlay.slice %arg0 from <n[1 to 8] + -1, 3> by [1, -2] : tensor<?x4xf32, #inlay.dims<n[1 to 8]>> -> tensor<1x2xf32>
// CHECK-NEXT: %4 = inlay.concat %arg0, %arg1 axis 0 : tensor<?x4xf32, #inlay.dims<n[1 to 8]>>, tensor<1x4xf32> -> tensor<?x4xf32, #inlay.dims<n[1 to 8] + 1>>
// CHECK-NEXT: %5 = inlay.pad constant %arg1, %arg2 low <0, 1> : tensor<1x4xf32>, tensor<f32> -> tensor<1x6xf32>
// CHECK-NEXT: %6 = inlay.pad edge %arg1, %arg2 low <0, 1> : tensor<1x4xf32>, tensor<f32> -> tensor<1x6xf32>
// CHECK-NEXT: %7 = inlay.pad reflect %arg1, %arg2 low <0, 1> : tensor<1x4xf32>, tensor<f32> -> tensor<1x6xf32>
// CHECK-NEXT: %8 = inlay.pad wrap %arg1, %arg2 low <0, 1> : tensor<1x4xf32>, tensor<f32> -> tensor<1x6xf32>
// CHECK-NEXT: %9 = inlay.gather %arg1[%arg3] axis 1 : tensor<1x4xf32>, tensor<3xi32> -> tensor<1x3xf32>
func.func @movement(%arg0: tensor<?x4xf32, #inlay.dims<n[1 to 8]>>, %arg1: tensor<1x4xf32>, %arg2: tensor<f32>, %arg3: tensor<3xi32>) {
  %0 = inlay.reshape %arg0 : tensor<?x4xf32, #inlay.dims<n[1 to 8]>> -> tensor<?xf32, #inlay.dims<4 * n[1 to 8]>>
  %1 = inlay.transpose %arg1 [1, 0] : tensor<1x4xf32> -> tensor<4x1xf32>
  %2 = inlay.broadcast %arg1 : tensor<1x4xf32> -> tensor<?x4xf32, #inlay.dims<n[1 to 8]>>
  %3 = inlay.slice %arg0 from <n[1 to 8] + -1, 3> by [1, -2] : tensor<?x4xf32, #inlay.dims<n[1 to 8]>> -> tensor<1x2xf32>
  %4 = inlay.concat %arg0, %arg1 axis 0 : tensor<?x4xf32, #inlay.dims<n[1 to 8]>>, tensor<1x4xf32> -> tensor<?x4xf32, #inlay.dims<n[1 to 8] + 1>>
  %5 = inlay.pad constant %arg1, %arg2 low <0, 1> : tensor<1x4xf32>, tensor<f32> -> tensor<1x6xf32>
  %6 = inlay.pad edge %arg1, %arg2 low <0, 1> : tensor<1x4xf32>, tensor<f32> -> tensor<1x6xf32>
  %7 = inlay.pad reflect %arg1, %arg2 low <0, 1> : tensor<1x4xf32>, tensor<f32> -> tensor<1x6xf32>
  %8 = inlay.pad wrap %arg1, %arg2 low <0, 1> : tensor<1x4xf32>, tensor<f32> -> tensor<1x6xf32>
  %9 = inlay.gather %arg1[%arg3] axis 1 : tensor<1x4xf32>, tensor<3xi32> -> tensor<1x3xf32>
  return
}

// CHECK-LABEL: func.func @contraction(
// CHECK-NEXT: %0 = inlay.matmul %arg0, %arg1 : tensor<1x8x4xf32>, tensor<1x4x20xf32> -> tensor<1x8x20xf32>
// CHECK-NEXT: %1 = inlay.conv %arg0, %arg2 window <[3] strides[2] dilations[1] low[1] high[0]> groups 2 : tensor<1x8x4xf32>, tensor<3x2x6xf32> -> tensor<1x4x6xf32>
// CHECK-NEXT: %2 = inlay.attention %arg0, %arg0, %arg0 scale 5.000000e-01 : (tensor<1x8x4xf32>, tensor<1x8x4xf32>, tensor<1x8x4xf32>) -> tensor<1x8x4xf32>
// CHECK-NEXT: %3 = inlay.attention %arg0, %arg0, %arg0 bias %arg3 scale 1.000000e+00 nan_to_zero : (tensor<1x8x4xf32>, tensor<1x8x4xf32>, tensor<1x8x4xf32>, tensor<1x1x8xf32>) -> tensor<1x8x4xf32>
// CHECK-NEXT: %4 = inlay.pack %arg1 encoding <f32 x f32 group 1> : tensor<1x4x20xf32> -> tensor<1x2x4x16xf32>
// CHECK-NEXT: %5 = inlay.contract %arg0, %4 window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<1x8x4xf32>, tensor<1x2x4x16xf32> -> tensor<1x8x20xf32>
func.func @contraction(%arg0: tensor<1x8x4xf32>, %arg1: tensor<1x4x20xf32>, %arg2: tensor<3x2x6xf32>, %arg3: tensor<1x1x8xf32>) {
  %0 = inlay.matmul %arg0, %arg1 : tensor<1x8x4xf32>, tensor<1x4x20xf32> -> tensor<1x8x20xf32>
  %1 = inlay.conv %arg0, %arg2 window <[3] strides[2] dilations[1] low[1] high[0]> groups 2 : tensor<1x8x4xf32>, tensor<3x2x6xf32> -> tensor<1x4x6xf32>
  %2 = inlay.attention %arg0, %arg0, %arg0 scale 5.000000e-01 : (tensor<1x8x4xf32>, tensor<1x8x4xf32>, tensor<1x8x4xf32>) -> tensor<1x8x4xf32>
  %3 = inlay.attention %arg0, %arg0, %arg0 bias %arg3 scale 1.000000e+00 nan_to_zero : (tensor<1x8x4xf32>, tensor<1x8x4xf32>, tensor<1x8x4xf32>, tensor<1x1x8xf32>) -> tensor<1x8x4xf32>
  %4 = inlay.pack %arg1 encoding <f32 x f32 group 1> : tensor<1x4x20xf32> -> tensor<1x2x4x16xf32>
  %5 = inlay.contract %arg0, %4 window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<1x8x4xf32>, tensor<1x2x4x16xf32> -> tensor<1x8x20xf32>
  return
}

// CHECK-LABEL: func.func @encodings(
// CHECK-NEXT: %0 = inlay.matmul %arg0, %arg1 encoding <f32 x bf16 group 2> : tensor<2x8xf32>, tensor<8x20xbf16> -> tensor<2x20xf32>
// CHECK-NEXT: %1 = inlay.matmul %arg0, %arg3 encoding <f32 x i8 group 1> : tensor<2x8xf32>, tensor<8x20xi8> -> tensor<2x20xf32>
// CHECK-NEXT: %2 = inlay.matmul %arg2, %arg3 encoding <i8 x i8 group 4> : tensor<2x8xi8>, tensor<8x20xi8> -> tensor<2x20xi32>
// CHECK-NEXT: %3 = inlay.matmul %arg4, %arg5 encoding <i9 x i9 group 2> : tensor<2x8xi16>, tensor<8x20xi16> -> tensor<2x20xi32>
// CHECK-NEXT: %4 = inlay.pack %arg3 encoding <u8 x i7 group 4> : tensor<8x20xi8> -> tensor<2x2x64xi8>
// CHECK-NEXT: %5 = inlay.contract %arg2, %4 window <[1] strides[1] dilations[1] low[0] high[0]> encoding <u8 x i7 group 4> : tensor<2x8xi8>, tensor<2x2x64xi8> -> tensor<2x20xi32>
func.func @encodings(%arg0: tensor<2x8xf32>, %arg1: tensor<8x20xbf16>, %arg2: tensor<2x8xi8>, %arg3: tensor<8x20xi8>, %arg4: tensor<2x8xi16>, %arg5: tensor<8x20xi16>) {
  %0 = inlay.matmul %arg0, %arg1 encoding <f32 x bf16 group 2> : tensor<2x8xf32>, tensor<8x20xbf16> -> tensor<2x20xf32>
  %1 = inlay.matmul %arg0, %arg3 encoding <f32 x i8 group 1> : tensor<2x8xf32>, tensor<8x20xi8> -> tensor<2x20xf32>
  %2 = inlay.matmul %arg2, %arg3 encoding <i8 x i8 group 4> : tensor<2x8xi8>, tensor<8x20xi8> -> tensor<2x20xi32>
  %3 = inlay.matmul %arg4, %arg5 encoding <i9 x i9 group 2> : tensor<2x8xi16>, tensor<8x20xi16> -> tensor<2x20xi32>
  %4 = inlay.pack %arg3 encoding <u8 x i7 group 4> : tensor<8x20xi8> -> tensor<2x2x64xi8>
  %5 = inlay.contract %arg2, %4 window <[1] strides[1] dilations[1] low[0] high[0]> encoding <u8 x i7 group 4> : tensor<2x8xi8>, tensor<2x2x64xi8> -> tensor<2x20xi32>
  return
}

// The panels hold 6 * 6 points, or 9 taps and 4 * 4 points, for each of 4 channels.
// CHECK-LABEL: func.func @winograd(
// CHECK-NEXT: %0 = inlay.contract %arg0, %arg1 window <[1, 3, 3] strides[1, 1, 1] dilations[1, 1, 1] low[0, 1, 1] high[0, 1, 1]> encoding <f32 x f32 group 1> winograd <points = 6> : tensor<1x8x8x4xf32>, tensor<1x144x16xf32> -> tensor<1x8x8x16xf32>
// CHECK-NEXT: %1 = inlay.contract %arg0, %arg2 window <[1, 3, 3] strides[1, 1, 1] dilations[1, 1, 1] low[0, 1, 1] high[0, 1, 1]> encoding <f32 x f32 group 1> winograd <points = 4, fewest_pixels = 32, fewest_in_tiles = 40> : tensor<1x8x8x4xf32>, tensor<1x100x16xf32> -> tensor<1x8x8x16xf32>
// CHECK-NEXT: %2 = inlay.conv %arg3, %arg4 window <[3, 3] strides[1, 1] dilations[1, 1] low[1, 1] high[1, 1]> groups 1 encoding <f32 x f32 group 1> winograd <points = 4> : tensor<1x8x8x4xf32>, tensor<3x3x4x16xf32> -> tensor<1x8x8x16xf32>
func.func @winograd(%arg0: tensor<1x8x8x4xf32>, %arg1: tensor<1x144x16xf32>, %arg2: tensor<1x100x16xf32>, %arg3: tensor<1x8x8x4xf32>, %arg4: tensor<3x3x4x16xf32>) {
  %0 = inlay.contract %arg0, %arg1 window <[1, 3, 3] strides[1, 1, 1] dilations[1, 1, 1] low[0, 1, 1] high[0, 1, 1]> encoding <f32 x f32 group 1> winograd <points = 6> : tensor<1x8x8x4xf32>, tensor<1x144x16xf32> -> tensor<1x8x8x16xf32>
  %1 = inlay.contract %arg0, %arg2 window <[1, 3, 3] strides[1, 1, 1] dilations[1, 1, 1] low[0, 1, 1] high[0, 1, 1]> encoding <f32 x f32 group 1> winograd <points = 4, fewest_pixels = 32, fewest_in_tiles = 40> : tensor<1x8x8x4xf32>, tensor<1x100x16xf32> -> tensor<1x8x8x16xf32>
  %2 = inlay.conv %arg3, %arg4 window <[3, 3] strides[1, 1] dilations[1, 1] low[1, 1] high[1, 1]> groups 1 encoding <f32 x f32 group 1> winograd <points = 4> : tensor<1x8x8x4xf32>, tensor<3x3x4x16xf32> -> tensor<1x8x8x16xf32>
  return
}

// CHECK-LABEL: func.func @visible(
// CHECK-NEXT: %0 = inlay.attention %arg0, %arg1, %arg1 visible %arg2 hidden -1.000000e+09 scale 1.000000e+00 : (tensor<3x4xf32>, tensor<9x4xf16>, tensor<9x4xf16>, tensor<3x2xi32>) -> tensor<3x4xf32>
func.func @visible(%arg0: tensor<3x4xf32>, %arg1: tensor<9x4xf16>, %arg2: tensor<3x2xi32>) {
  %0 = inlay.attention %arg0, %arg1, %arg1 visible %arg2 hidden -1.000000e+09 scale 1.000000e+00 : (tensor<3x4xf32>, tensor<9x4xf16>, tensor<9x4xf16>, tensor<3x2xi32>) -> tensor<3x4xf32>
  return
}

// CHECK-LABEL: func.func @low_rank(
// CHECK-NEXT: %0 = inlay.contract %arg0, %arg1 window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<3x8xf32>, tensor<2x8x16xf32> -> tensor<3x20xf32>
// CHECK-NEXT: %1 = inlay.low_rank %0 add %arg2, %arg3 : (tensor<3x20xf32>, tensor<3x2xf32>, tensor<2x2x16xf32>) -> tensor<3x20xf32>
func.func @low_rank(%arg0: tensor<3x8xf32>, %arg1: tensor<2x8x16xf32>, %arg2: tensor<3x2xf32>, %arg3: tensor<2x2x16xf32>) {
  %0 = inlay.contract %arg0, %arg1 window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<3x8xf32>, tensor<2x8x16xf32> -> tensor<3x20xf32>
  %1 = inlay.low_rank %0 add %arg2, %arg3 : (tensor<3x20xf32>, tensor<3x2xf32>, tensor<2x2x16xf32>) -> tensor<3x20xf32>
  return
}

// CHECK-LABEL: func.func @reduction(
// CHECK-NEXT: %0 = inlay.reduce sum %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
// CHECK-NEXT: %1 = inlay.reduce product %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
// CHECK-NEXT: %2 = inlay.reduce max %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
// CHECK-NEXT: %3 = inlay.reduce min %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
// CHECK-NEXT: %4 = inlay.reduce umax %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
// CHECK-NEXT: %5 = inlay.reduce umin %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
// CHECK-NEXT: %6 = inlay.pool mean %arg0 window <[3] strides[2] dilations[1] low[1] high[0]> : tensor<1x8x4xf32> -> tensor<1x4x4xf32>
// CHECK-NEXT: %7 = inlay.softmax %arg0 axis 2 : tensor<1x8x4xf32>
// CHECK-NEXT: %8 = inlay.norm %arg0 axis 1 epsilon 0.000000e+00 : tensor<1x8x4xf32>
// CHECK-NEXT: %9 = inlay.norm centered %arg0 axis 2 epsilon 1.000000e-05 : tensor<1x8x4xf32>
func.func @reduction(%arg0: tensor<1x8x4xf32>, %arg1: tensor<4xi8>) {
  %0 = inlay.reduce sum %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
  %1 = inlay.reduce product %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
  %2 = inlay.reduce max %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
  %3 = inlay.reduce min %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
  %4 = inlay.reduce umax %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
  %5 = inlay.reduce umin %arg1 axes [0] : tensor<4xi8> -> tensor<1xi8>
  %6 = inlay.pool mean %arg0 window <[3] strides[2] dilations[1] low[1] high[0]> : tensor<1x8x4xf32> -> tensor<1x4x4xf32>
  %7 = inlay.softmax %arg0 axis 2 : tensor<1x8x4xf32>
  %8 = inlay.norm %arg0 axis 1 epsilon 0.000000e+00 : tensor<1x8x4xf32>
  %9 = inlay.norm centered %arg0 axis 2 epsilon 1.000000e-05 : tensor<1x8x4xf32>
  return
}

// CHECK-LABEL: func.func @map(
// CHECK-NEXT: %0 = inlay.map (%arg0 : tensor<4xf32>) tables(%arg1 : tensor<9xf32>) -> tensor<4xf32> {
// CHECK-NEXT: ^bb0(%arg2: f32, %arg3: tensor<9xf32>):
// CHECK-NEXT: %1 = inlay.index 0
// CHECK-NEXT: %2 = inlay.dim <n[1 to 8]>
// CHECK-NEXT: %3 = inlay.extract %arg3[%1] : tensor<9xf32> -> f32
// CHECK-NEXT: %4 = inlay.extract %arg3[%2] else(%arg2 : f32) : tensor<9xf32> -> f32
// CHECK-NEXT: %5 = arith.cmpf olt, %3, %4 : f32
// CHECK-NEXT: inlay.require %5, "the table ascends"
// CHECK-NEXT: %6 = inlay.gelu %4 : f32
// CHECK-NEXT: inlay.yield %6 : f32
// CHECK-NEXT: }
func.func @map(%arg0: tensor<4xf32>, %arg1: tensor<9xf32>) {
  %0 = inlay.map (%arg0 : tensor<4xf32>) tables(%arg1 : tensor<9xf32>) -> tensor<4xf32> {
  ^bb0(%arg2: f32, %arg3: tensor<9xf32>):
    %1 = inlay.index 0
    %2 = inlay.dim <n[1 to 8]>
    %3 = inlay.extract %arg3[%1] : tensor<9xf32> -> f32
    %4 = inlay.extract %arg3[%2] else(%arg2 : f32) : tensor<9xf32> -> f32
    %5 = arith.cmpf olt, %3, %4 : f32
    inlay.require %5, "the table ascends"
    %6 = inlay.gelu %4 : f32
    inlay.yield %6 : f32
  }
  return
}

// CHECK-LABEL: func.func private @dimensions(
// CHECK-SAME: a = #inlay.dims<3, a[1 to 4] * b[0 to 9] + -1, "two words"[1 to 2]>
// CHECK-SAME: b = #inlay.dim<floordiv(3 * a[1 to 9], 2)>
// CHECK-SAME: c = #inlay.dims<min(4, a[1 to 9]), max(4, a[1 to 9]), 5>
func.func private @dimensions() attributes {
  a = #inlay.dims<1 + 2, -1 + b[0 to 9] * a[1 to 4], "two words"[1 to 2]>,
  b = #inlay.dim<floordiv(3 * a[1 to 9], 2)>,
  c = #inlay.dims<min(a[1 to 9], 4), max(a[1 to 9], 4), fixed[5 to 5]>
}

module @prepare {
  func.func @copy(%x: tensor<4xf32>) -> tensor<4xf32> {
    return %x : tensor<4xf32>
  }
}
