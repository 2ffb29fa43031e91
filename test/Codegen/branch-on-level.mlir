// RUN: inlay-opt %s --inlay-set-target=level=x86-64-v3 \
// RUN:   --inlay-choose-encodings='products=quantized levels=x86-64-v3,x86-64-v4,x86-64-v4-vnni' | FileCheck %s

// CHECK-LABEL: @full_range
// CHECK: inlay.is_level ["x86-64-v4-vnni"]
// CHECK: inlay.if
// CHECK: encoding <u8 x i8 group 4>
// CHECK: else
// CHECK: encoding <i9 x i9 group 2>
func.func @full_range(%x: tensor<5x8xi8>, %s: tensor<1x1xf32>) -> tensor<5x4xf32> {
  %w = inlay.weight "w" from "model" {range = array<i64: -127, 127, 0, 255>} : tensor<8x4xi8>
  %a = inlay.dequantize unsigned %x scale %s : (tensor<5x8xi8>, tensor<1x1xf32>) -> tensor<5x8xf32>
  %b = inlay.dequantize %w scale %s : (tensor<8x4xi8>, tensor<1x1xf32>) -> tensor<8x4xf32>
  %y = inlay.matmul %a, %b : tensor<5x8xf32>, tensor<8x4xf32> -> tensor<5x4xf32>
  return %y : tensor<5x4xf32>
}

// All levels multiply these as bytes.
// CHECK-LABEL: @seven_bits
// CHECK-NOT: inlay.if
// CHECK: encoding <u8 x i7 group 4>
func.func @seven_bits(%x: tensor<5x8xi8>, %s: tensor<1x1xf32>) -> tensor<5x4xf32> {
  %w = inlay.weight "w" from "model" {range = array<i64: -64, 63, 0, 255>} : tensor<8x4xi8>
  %a = inlay.dequantize unsigned %x scale %s : (tensor<5x8xi8>, tensor<1x1xf32>) -> tensor<5x8xf32>
  %b = inlay.dequantize %w scale %s : (tensor<8x4xi8>, tensor<1x1xf32>) -> tensor<8x4xf32>
  %y = inlay.matmul %a, %b : tensor<5x8xf32>, tensor<8x4xf32> -> tensor<5x4xf32>
  return %y : tensor<5x4xf32>
}
