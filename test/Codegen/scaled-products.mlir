// DEFINE: %{level} = x86-64-v3
// DEFINE: %{choose} = inlay-opt %s --inlay-set-target=level=%{level} --inlay-choose-encodings=activations=int16
// RUN: %{choose} | FileCheck %s
// RUN: %{choose} --inlay-select-kernels | FileCheck %s --check-prefix=SELECTED
// REDEFINE: %{level} = aarch64-i8mm
// RUN: %{choose} | FileCheck %s --check-prefix=NEON

// NEON-NOT: {{block|scaled}}

#same = #inlay.window<[3, 3] strides [1, 1] dilations [1, 1] low [1, 1] high [1, 1]>

// CHECK-LABEL: @deep
// CHECK: inlay.matmul {{.*}} encoding <i16 x i16 group 2 block 384>
// SELECTED-LABEL: @deep
// SELECTED: %[[W:.*]] = inlay.round_columns %{{.*}} blocks 2 : tensor<768x100xf32> -> tensor<7x386x16xi32>
// SELECTED: %[[X:.*]] = inlay.round_rows %arg0 blocks 2 : tensor<40x768xf32> -> tensor<40x386xi32>
// SELECTED: inlay.contract %[[X]], %[[W]] {{.*}} -> tensor<40x100xf32>
func.func @deep(%x: tensor<40x768xf32>) -> tensor<40x100xf32> {
  %w = inlay.weight "w" from "model" {magnitudes = array<f64: 0.5, 2.0>} : tensor<768x100xf32>
  %y = inlay.matmul %x, %w : tensor<40x768xf32>, tensor<768x100xf32> -> tensor<40x100xf32>
  return %y : tensor<40x100xf32>
}

// CHECK-LABEL: @too_narrow
// CHECK: encoding <f32 x f32 group 1>
func.func @too_narrow(%x: tensor<400x768xf32>) -> tensor<400x4xf32> {
  %w = inlay.weight "w" from "model" {magnitudes = array<f64: 0.5, 2.0>} : tensor<768x4xf32>
  %y = inlay.matmul %x, %w : tensor<400x768xf32>, tensor<768x4xf32> -> tensor<400x4xf32>
  return %y : tensor<400x4xf32>
}

// Winograd's kernel takes the floats themselves.
// CHECK-LABEL: @winograd
// CHECK: encoding <i16 x i16 group 2 block 64> winograd <points = 6>
// SELECTED-LABEL: @winograd
// SELECTED: inlay.round_columns %{{.*}} blocks 36
// SELECTED: inlay.contract %arg0,
func.func @winograd(%x: tensor<1x56x56x64xf32>) -> tensor<1x56x56x64xf32> {
  %w = inlay.weight "w" from "model" {magnitudes = array<f64: 0.5, 2.0>} : tensor<3x3x64x64xf32>
  %y = inlay.conv %x, %w window #same groups 1 : tensor<1x56x56x64xf32>, tensor<3x3x64x64xf32> -> tensor<1x56x56x64xf32>
  return %y : tensor<1x56x56x64xf32>
}

// CHECK-LABEL: @attention
// CHECK: inlay.attention {{.*}} scaled
func.func @attention(%q: tensor<50x32xf32>, %k: tensor<41x32xf32>) -> tensor<50x32xf32> {
  %y = inlay.attention %q, %k, %k scale 0.5 : (tensor<50x32xf32>, tensor<41x32xf32>, tensor<41x32xf32>) -> tensor<50x32xf32>
  return %y : tensor<50x32xf32>
}
