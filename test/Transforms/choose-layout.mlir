// Transposes cancel across the ops between convolutions, and never grow in number.
// RUN: inlay-opt %s --inlay-choose-layout --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @residual(
// CHECK-NOT: inlay.transpose
func.func @residual(%x: tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> {
  %2 = inlay.weight "w2" from "model" : tensor<1x1x8x8xf32>
  %3 = inlay.conv %x, %2 window <[1, 1] strides[1, 1] dilations[1, 1] low[0, 0] high[0, 0]> groups 1 : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>, tensor<1x1x8x8xf32> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  %4 = inlay.transpose %3 [0, 3, 1, 2] : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>
  %5 = inlay.weight "w5" from "model" : tensor<1x8x1x1xf32>
  %6 = inlay.map (%4, %5 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>, tensor<1x8x1x1xf32>) -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %7 = inlay.map (%6 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  %8 = inlay.transpose %7 [0, 2, 3, 1] : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  %9 = inlay.weight "w9" from "model" : tensor<1x1x8x8xf32>
  %10 = inlay.conv %8, %9 window <[1, 1] strides[1, 1] dilations[1, 1] low[0, 0] high[0, 0]> groups 1 : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>, tensor<1x1x8x8xf32> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  %11 = inlay.transpose %10 [0, 3, 1, 2] : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>
  %12 = inlay.map (%11, %7 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>, tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %13 = inlay.map (%12 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  %14 = inlay.transpose %13 [0, 2, 3, 1] : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  return %14 : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @squeeze_and_excite(
// CHECK-NOT: inlay.transpose
// CHECK-NOT: inlay.reshape
// CHECK: inlay.reduce mean {{.*}} axes [1, 2]
// CHECK-NOT: inlay.transpose
// CHECK-NOT: inlay.reshape
func.func @squeeze_and_excite(%x: tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> {
  %2 = inlay.weight "w2" from "model" : tensor<1x1x8x8xf32>
  %3 = inlay.conv %x, %2 window <[1, 1] strides[1, 1] dilations[1, 1] low[0, 0] high[0, 0]> groups 1 : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>, tensor<1x1x8x8xf32> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  %4 = inlay.transpose %3 [0, 3, 1, 2] : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>
  %5 = inlay.map (%4 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  %6 = inlay.reduce mean %5 axes [2, 3] : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x8x1x1xf32, #inlay.dims<n[1 to 8]>>
  %7 = inlay.reshape %6 : tensor<?x8x1x1xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x1x1x8xf32, #inlay.dims<n[1 to 8]>>
  %8 = inlay.weight "w8" from "model" : tensor<1x1x8x2xf32>
  %9 = inlay.conv %7, %8 window <[1, 1] strides[1, 1] dilations[1, 1] low[0, 0] high[0, 0]> groups 1 : tensor<?x1x1x8xf32, #inlay.dims<n[1 to 8]>>, tensor<1x1x8x2xf32> -> tensor<?x1x1x2xf32, #inlay.dims<n[1 to 8]>>
  %10 = inlay.reshape %9 : tensor<?x1x1x2xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x2x1x1xf32, #inlay.dims<n[1 to 8]>>
  %11 = inlay.map (%10 : tensor<?x2x1x1xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x2x1x1xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  %12 = inlay.reshape %11 : tensor<?x2x1x1xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x1x1x2xf32, #inlay.dims<n[1 to 8]>>
  %13 = inlay.weight "w13" from "model" : tensor<1x1x2x8xf32>
  %14 = inlay.conv %12, %13 window <[1, 1] strides[1, 1] dilations[1, 1] low[0, 0] high[0, 0]> groups 1 : tensor<?x1x1x2xf32, #inlay.dims<n[1 to 8]>>, tensor<1x1x2x8xf32> -> tensor<?x1x1x8xf32, #inlay.dims<n[1 to 8]>>
  %15 = inlay.reshape %14 : tensor<?x1x1x8xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x8x1x1xf32, #inlay.dims<n[1 to 8]>>
  %16 = inlay.map (%15 : tensor<?x8x1x1xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8x1x1xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    inlay.yield %r : f32
  }
  %17 = inlay.map (%5, %16 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>, tensor<?x8x1x1xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    inlay.yield %r : f32
  }
  %18 = inlay.transpose %17 [0, 2, 3, 1] : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  return %18 : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @dense_block(
// CHECK-NOT: inlay.transpose
// CHECK: inlay.concat {{.*}} axis 3
// CHECK-NOT: inlay.transpose
func.func @dense_block(%x: tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x5x7x12xf32, #inlay.dims<n[1 to 8]>> {
  %2 = inlay.weight "w2" from "model" : tensor<1x1x8x8xf32>
  %3 = inlay.conv %x, %2 window <[1, 1] strides[1, 1] dilations[1, 1] low[0, 0] high[0, 0]> groups 1 : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>, tensor<1x1x8x8xf32> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  %4 = inlay.transpose %3 [0, 3, 1, 2] : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>
  %5 = inlay.map (%4 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  %6 = inlay.transpose %5 [0, 2, 3, 1] : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  %7 = inlay.weight "w7" from "model" : tensor<1x1x8x4xf32>
  %8 = inlay.conv %6, %7 window <[1, 1] strides[1, 1] dilations[1, 1] low[0, 0] high[0, 0]> groups 1 : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>, tensor<1x1x8x4xf32> -> tensor<?x5x7x4xf32, #inlay.dims<n[1 to 8]>>
  %9 = inlay.transpose %8 [0, 3, 1, 2] : tensor<?x5x7x4xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x4x5x7xf32, #inlay.dims<n[1 to 8]>>
  %10 = inlay.concat %4, %9 axis 1 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>, tensor<?x4x5x7xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x12x5x7xf32, #inlay.dims<n[1 to 8]>>
  %11 = inlay.transpose %10 [0, 2, 3, 1] : tensor<?x12x5x7xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x5x7x12xf32, #inlay.dims<n[1 to 8]>>
  return %11 : tensor<?x5x7x12xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @slice_and_pad(
// CHECK-NOT: inlay.transpose
// CHECK: inlay.slice %arg0 from <0, 0, 0, 1> by [1, 1, 1, 2]
// CHECK-NEXT: low <0, 1, 2, 0>
// CHECK-NEXT: return
func.func @slice_and_pad(%x: tensor<2x5x7x8xf32>) -> tensor<2x6x9x4xf32> {
  %0 = inlay.transpose %x [0, 3, 1, 2] : tensor<2x5x7x8xf32> -> tensor<2x8x5x7xf32>
  %1 = inlay.slice %0 from <0, 1, 0, 0> by [1, 2, 1, 1] : tensor<2x8x5x7xf32> -> tensor<2x4x5x7xf32>
  %2 = inlay.constant dense<0.0> : tensor<f32>
  %3 = inlay.pad constant %1, %2 low <0, 0, 1, 2> : tensor<2x4x5x7xf32>, tensor<f32> -> tensor<2x4x6x9xf32>
  %4 = inlay.transpose %3 [0, 2, 3, 1] : tensor<2x4x6x9xf32> -> tensor<2x6x9x4xf32>
  return %4 : tensor<2x6x9x4xf32>
}

// CHECK-LABEL: func.func @rowwise(
// CHECK-NEXT: inlay.norm centered %arg0 axis 3
// CHECK-NEXT: inlay.softmax %0 axis 3
// CHECK-NEXT: return
func.func @rowwise(%x: tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> {
  %0 = inlay.transpose %x [0, 3, 1, 2] : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>
  %1 = inlay.norm centered %0 axis 1 epsilon 1.0e-5 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>
  %2 = inlay.softmax %1 axis 1 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>
  %3 = inlay.transpose %2 [0, 2, 3, 1] : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  return %3 : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @index(
// CHECK-NOT: inlay.transpose
// CHECK: inlay.index 3
// CHECK-NOT: inlay.transpose
func.func @index(%x: tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> {
  %0 = inlay.transpose %x [0, 3, 1, 2] : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>
  %1 = inlay.map (%0 : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32):
    %p = inlay.index 1
    %q = arith.index_cast %p : index to i32
    %s = arith.sitofp %q : i32 to f32
    %r = arith.addf %a, %s : f32
    inlay.yield %r : f32
  }
  %2 = inlay.transpose %1 [0, 2, 3, 1] : tensor<?x8x5x7xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
  return %2 : tensor<?x5x7x8xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @unit_axes(
// CHECK-NOT: inlay.transpose
func.func @unit_axes(%x: tensor<2x1x7x8xf32>) -> tensor<2x1x7x8xf32> {
  %0 = inlay.reshape %x : tensor<2x1x7x8xf32> -> tensor<2x7x8xf32>
  %1 = inlay.transpose %0 [0, 2, 1] : tensor<2x7x8xf32> -> tensor<2x8x7xf32>
  %2 = inlay.map (%1 : tensor<2x8x7xf32>) -> tensor<2x8x7xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  %3 = inlay.reshape %2 : tensor<2x8x7xf32> -> tensor<2x8x1x7xf32>
  %4 = inlay.transpose %3 [0, 2, 3, 1] : tensor<2x8x1x7xf32> -> tensor<2x1x7x8xf32>
  return %4 : tensor<2x1x7x8xf32>
}

// CHECK-LABEL: func.func @weight_takes_transpose(
// CHECK-NEXT: inlay.weight
// CHECK-NEXT: inlay.transpose %0 [0, 2, 3, 1]
// CHECK-NEXT: inlay.map (%arg0, %1
// CHECK-NOT: inlay.transpose
func.func @weight_takes_transpose(%x: tensor<1x5x7x8xf32>) -> tensor<1x5x7x8xf32> {
  %0 = inlay.transpose %x [0, 3, 1, 2] : tensor<1x5x7x8xf32> -> tensor<1x8x5x7xf32>
  %1 = inlay.weight "w1" from "model" : tensor<1x8x5x7xf32>
  %2 = inlay.map (%0, %1 : tensor<1x8x5x7xf32>, tensor<1x8x5x7xf32>) -> tensor<1x8x5x7xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %3 = inlay.transpose %2 [0, 2, 3, 1] : tensor<1x8x5x7xf32> -> tensor<1x5x7x8xf32>
  return %3 : tensor<1x5x7x8xf32>
}

// CHECK-LABEL: func.func @padded_input(
// CHECK: inlay.pad constant %arg0, {{.*}} low <0, 0, 1, 1>
// CHECK-NEXT: inlay.transpose
func.func @padded_input(%x: tensor<2x3x8x8xf32>) -> tensor<2x10x10x3xf32> {
  %0 = inlay.transpose %x [0, 2, 3, 1] : tensor<2x3x8x8xf32> -> tensor<2x8x8x3xf32>
  %1 = inlay.constant dense<0.0> : tensor<f32>
  %2 = inlay.pad constant %0, %1 low <0, 1, 1, 0> : tensor<2x8x8x3xf32>, tensor<f32> -> tensor<2x10x10x3xf32>
  return %2 : tensor<2x10x10x3xf32>
}

// CHECK-LABEL: func.func @copies_do_not_multiply(
// CHECK-NEXT: inlay.transpose %arg0
// CHECK-NOT: inlay.transpose
func.func @copies_do_not_multiply(%x: tensor<4x8xf32>) -> (tensor<8x4xf32>, tensor<8x4xf32>) {
  %0 = inlay.transpose %x [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  %1 = inlay.map (%0 : tensor<8x4xf32>) -> tensor<8x4xf32> {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    inlay.yield %r : f32
  }
  %2 = inlay.map (%0 : tensor<8x4xf32>) -> tensor<8x4xf32> {
  ^bb0(%a: f32):
    %r = math.sin %a : f32
    inlay.yield %r : f32
  }
  return %1, %2 : tensor<8x4xf32>, tensor<8x4xf32>
}

// CHECK-LABEL: func.func @outnumbered(
// CHECK-NEXT: inlay.transpose %arg0
// CHECK-NOT: inlay.transpose
func.func @outnumbered(%x: tensor<4x8xf32>, %y: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %0 = inlay.transpose %x [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  %1 = inlay.map (%0, %y : tensor<8x4xf32>, tensor<8x4xf32>) -> tensor<8x4xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  return %1 : tensor<8x4xf32>
}

// CHECK-LABEL: func.func @rows_stay_together(
// CHECK-NEXT: inlay.transpose %arg0
// CHECK-NEXT: inlay.softmax %0 axis 1
func.func @rows_stay_together(%x: tensor<4x8xf32>) -> tensor<8x4xf32> {
  %0 = inlay.transpose %x [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  %1 = inlay.softmax %0 axis 1 : tensor<8x4xf32>
  return %1 : tensor<8x4xf32>
}

// CHECK-LABEL: func.func @resize(
// CHECK-NEXT: inlay.gather %arg0[%arg1] axis 1
// CHECK-NEXT: return
func.func @resize(%x: tensor<2x5x7x6xf32>, %rows: tensor<10xi64>) -> tensor<2x10x7x6xf32> {
  %0 = inlay.transpose %x [0, 3, 1, 2] : tensor<2x5x7x6xf32> -> tensor<2x6x5x7xf32>
  %1 = inlay.gather %0[%rows] axis 2 : tensor<2x6x5x7xf32>, tensor<10xi64> -> tensor<2x6x10x7xf32>
  %2 = inlay.transpose %1 [0, 2, 3, 1] : tensor<2x6x10x7xf32> -> tensor<2x10x7x6xf32>
  return %2 : tensor<2x10x7x6xf32>
}
