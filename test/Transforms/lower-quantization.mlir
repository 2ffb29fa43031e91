// Products and pools read integers, in the form that the target multiplies exactly.
// DEFINE: %{lower} = inlay-opt %s --canonicalize --cse --inlay-lower-quantization
// RUN: %{lower}=byte-dots=saturating --canonicalize | FileCheck %s --check-prefixes=CHECK,SATURATING --implicit-check-not=quantize
// RUN: %{lower}=byte-dots=exact --canonicalize | FileCheck %s --check-prefixes=CHECK,EXACT
// RUN: %{lower}=byte-dots=signed --canonicalize | FileCheck %s --check-prefixes=SIGNED
// RUN: %{lower}=byte-dots=none --canonicalize | FileCheck %s --check-prefixes=NONE

// NONE-NOT: i8> -> tensor<4x6xi32>

// The zero point leaves the sum as its product with the weights' column sums.
// CHECK-LABEL: @seven_bits
// CHECK: inlay.matmul %arg0, %{{.*}} bytes seven_bit : tensor<4x8xi8>, tensor<8x6xi8> -> tensor<4x6xi32>
// CHECK: inlay.reduce sum
// CHECK: arith.subi
// CHECK: arith.sitofp
func.func @seven_bits(%x: tensor<4x8xi8>, %s: tensor<1x1xf32>, %z: tensor<1x1xi8>) -> tensor<4x6xf32> {
  %w = inlay.weight "w" from "model" {inlay.range = array<i64: -64, 64, 0, 255>} : tensor<6x8xi8>
  %a = inlay.dequantize unsigned %x scale %s zero %z : (tensor<4x8xi8>, tensor<1x1xf32>, tensor<1x1xi8>) -> tensor<4x8xf32>
  %b = inlay.dequantize %w scale %s : (tensor<6x8xi8>, tensor<1x1xf32>) -> tensor<6x8xf32>
  %t = inlay.transpose %b [1, 0] : tensor<6x8xf32> -> tensor<8x6xf32>
  %y = inlay.matmul %a, %t : tensor<4x8xf32>, tensor<8x6xf32> -> tensor<4x6xf32>
  return %y : tensor<4x6xf32>
}

// Nothing is known of these weights. The quantize op stores what the product reads.
// CHECK-LABEL: @eight_bits
// CHECK: arith.divf
// SATURATING: arith.trunci %{{.*}} : i32 to i16
// SATURATING: inlay.matmul {{.*}} : tensor<4x8xi16>, tensor<8x6xi16> -> tensor<4x6xi32>
// EXACT: arith.trunci %{{.*}} : i32 to i8
// EXACT: inlay.matmul %{{[0-9]+}}, %{{[0-9]+}} : tensor<4x8xi8>, tensor<8x6xi8> -> tensor<4x6xi32>
// SIGNED-LABEL: @eight_bits
// SIGNED: inlay.matmul {{.*}} bytes signed : tensor<4x8xi8>, tensor<8x6xi8> -> tensor<4x6xi32>
func.func @eight_bits(%x: tensor<4x8xf32>, %s: tensor<1x1xf32>, %z: tensor<1x1xi8>) -> tensor<4x6xf32> {
  %w = inlay.weight updatable "w" from "model" : tensor<8x6xi8>
  %q = inlay.quantize %x scale %s zero %z : (tensor<4x8xf32>, tensor<1x1xf32>, tensor<1x1xi8>) -> tensor<4x8xi8>
  %a = inlay.dequantize %q scale %s zero %z : (tensor<4x8xi8>, tensor<1x1xf32>, tensor<1x1xi8>) -> tensor<4x8xf32>
  %b = inlay.dequantize %w scale %s : (tensor<8x6xi8>, tensor<1x1xf32>) -> tensor<8x6xf32>
  %y = inlay.matmul %a, %b : tensor<4x8xf32>, tensor<8x6xf32> -> tensor<4x6xf32>
  return %y : tensor<4x6xf32>
}

// CHECK-LABEL: @scale_along_the_sum
// CHECK: inlay.matmul {{.*}} -> tensor<4x4xf32>
func.func @scale_along_the_sum(%x: tensor<4x4xi8>, %s: tensor<1x4xf32>) -> tensor<4x4xf32> {
  %a = inlay.dequantize %x scale %s : (tensor<4x4xi8>, tensor<1x4xf32>) -> tensor<4x4xf32>
  %y = inlay.matmul %a, %a : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: @pools
// CHECK: inlay.pool max {{.*}} -> tensor<1x4x8xi16>
// CHECK: inlay.reduce sum {{.*}} -> tensor<1x1x8xi32>
func.func @pools(%x: tensor<1x8x8xi8>, %s: tensor<1x1x1xf32>) -> (tensor<1x4x8xf32>, tensor<1x1x8xf32>) {
  %a = inlay.dequantize %x scale %s : (tensor<1x8x8xi8>, tensor<1x1x1xf32>) -> tensor<1x8x8xf32>
  %p = inlay.pool max %a window <[2] strides [2] dilations [1] low [0] high [0]> : tensor<1x8x8xf32> -> tensor<1x4x8xf32>
  %m = inlay.reduce mean %a axes [1] : tensor<1x8x8xf32> -> tensor<1x1x8xf32>
  return %p, %m : tensor<1x4x8xf32>, tensor<1x1x8xf32>
}
