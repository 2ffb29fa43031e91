// DEFINE: %{level} = x86-64-v3
// DEFINE: %{choose} = inlay-opt %s --inlay-set-target=level=%{level} \
// DEFINE:   --inlay-choose-encodings='weights=int4 activations=int8'
// RUN: %{choose} | FileCheck %s
// RUN: %{choose} --inlay-select-kernels --cse | FileCheck %s --check-prefix=SELECTED
// REDEFINE: %{level} = aarch64
// RUN: %{choose} | FileCheck %s --check-prefix=NEON

// NEON-NOT: <i8 x
// NEON: <f32 x u4 group 4 block 32>
// NEON-NOT: <i8 x

// CHECK-LABEL: @one_left_side
// CHECK: inlay.concat {{.*}} -> tensor<64x96xf32>
// CHECK: inlay.dequantize_blocks {{.*}} bits 4 block 32
// CHECK: %[[BOTH:.*]] = inlay.matmul {{.*}} encoding <i8 x u4 group 4 block 32> {{.*}} -> tensor<5x96xf32>
// CHECK-NEXT: inlay.slice %[[BOTH]] from <0, 0>
// CHECK-NEXT: inlay.slice %[[BOTH]] from <0, 64>
// SELECTED-LABEL: @one_left_side
// SELECTED: %[[X:.*]] = inlay.quantize_rows {{.*}} : tensor<5x64xf32> -> tensor<5x20xi32>
// SELECTED: inlay.block_contract %[[X]], {{.*}}tensor<6x8x16xi32>, tensor<6x2x16xf16>) -> tensor<5x96xf32>
// SELECTED-NOT: inlay.block_contract
func.func @one_left_side(%x: tensor<5x64xf32>) -> (tensor<5x64xf32>, tensor<5x32xf32>) {
  %u = inlay.weight "u" from "model" {magnitudes = array<f64: 0.5, 2.0>} : tensor<64x64xf32>
  %v = inlay.weight "v" from "model" {magnitudes = array<f64: 0.5, 2.0>} : tensor<64x32xf32>
  %0 = inlay.matmul %x, %u : tensor<5x64xf32>, tensor<64x64xf32> -> tensor<5x64xf32>
  %1 = inlay.matmul %x, %v : tensor<5x64xf32>, tensor<64x32xf32> -> tensor<5x32xf32>
  return %0, %1 : tensor<5x64xf32>, tensor<5x32xf32>
}

// CHECK-LABEL: @too_narrow
// CHECK-NOT: u4
// CHECK: return
// SELECTED-LABEL: @too_narrow
func.func @too_narrow(%x: tensor<5x64xf32>) -> tensor<5x8xf32> {
  %w = inlay.weight "w" from "model" {magnitudes = array<f64: 0.5, 2.0>} : tensor<64x8xf32>
  %y = inlay.matmul %x, %w : tensor<5x64xf32>, tensor<64x8xf32> -> tensor<5x8xf32>
  return %y : tensor<5x8xf32>
}

// The model's own codes are not rounded again.
// CHECK-LABEL: @own_blocks
// CHECK-NOT: inlay.map
// CHECK: inlay.matmul %arg0, {{.*}} encoding <i8 x u6 group 4 block 16>
func.func @own_blocks(%x: tensor<5x64xf32>) -> tensor<5x8xf32> {
  %codes = inlay.weight "codes" from "model" : tensor<64x8xi8>
  %scales = inlay.weight "scales" from "model" : tensor<4x8xf32>
  %w = inlay.dequantize_blocks %codes scales %scales bits 5 block 16
      : (tensor<64x8xi8>, tensor<4x8xf32>) -> tensor<64x8xf32>
  %y = inlay.matmul %x, %w : tensor<5x64xf32>, tensor<64x8xf32> -> tensor<5x8xf32>
  return %y : tensor<5x8xf32>
}
