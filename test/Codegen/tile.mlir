// DEFINE: %{tile} = inlay-opt %s --split-input-file --inlay-form-kernels --inlay-tile
// RUN: %{tile}=target=x86-64-v2 | FileCheck %s --check-prefixes=CHECK,V2
// RUN: %{tile}=target=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,V3
// RUN: %{tile}=target=x86-64-v4 | FileCheck %s --check-prefixes=CHECK,V4
// RUN: not %{tile}=target=z80 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: z80

#rows = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>

// Each level fills its own registers, and a deep product is taken in parts.
// CHECK-LABEL: func.func private @contract_0
// CHECK: scf.forall
// CHECK: scf.for
// CHECK: scf.for
// CHECK: kernel.contract at
// V2-SAME: tile = array<i64: 1, 6, 8,
// V3-SAME: tile = array<i64: 1, 6, 16,
// V4-SAME: tile = array<i64: 1, 6, 64,
// CHECK-NOT: 8192>
// CHECK-SAME: window
func.func @product(%x: tensor<132x8192xf32>, %p: tensor<64x8192x16xf32>) -> tensor<132x1024xf32> {
  %y = inlay.contract %x, %p window #rows : tensor<132x8192xf32>, tensor<64x8192x16xf32> -> tensor<132x1024xf32>
  return %y : tensor<132x1024xf32>
}

// -----

// A small step is one task.
// CHECK-LABEL: func.func private @softmax_0
// CHECK-NOT: scf.forall
// CHECK: scf.for
// CHECK: kernel.softmax at
func.func @small(%x: tensor<4x32xf32>) -> tensor<4x32xf32> {
  %y = inlay.softmax %x axis 1 : tensor<4x32xf32>
  return %y : tensor<4x32xf32>
}

// -----

// CHECK-LABEL: func.func private @map_0
// V2: tile = array<i64: 4, 4>
// V3: tile = array<i64: 8, 8>
// V4: tile = array<i64: 16, 16>
func.func @transpose(%x: tensor<100x200xf32>) -> tensor<200x100xf32> {
  %y = inlay.transpose %x [1, 0] : tensor<100x200xf32> -> tensor<200x100xf32>
  return %y : tensor<200x100xf32>
}

// -----

// The lanes of a running sum would each need a loop of their own length.
// CHECK-LABEL: func.func private @map_0
// CHECK: tile = array<i64: 1, 1>
func.func @running_sum(%x: tensor<64xf32>) -> tensor<64xf32> {
  %y = inlay.map tables(%x : tensor<64xf32>) -> tensor<64xf32> {
  ^bb0(%t: tensor<64xf32>):
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %end = inlay.index 0
    %sum = scf.for %i = %c0 to %end step %c1 iter_args(%s = %zero) -> f32 {
      %e = inlay.extract %t[%i] : tensor<64xf32> -> f32
      %next = arith.addf %s, %e : f32
      scf.yield %next : f32
    }
    inlay.yield %sum : f32
  }
  return %y : tensor<64xf32>
}

// -----

// Eight columns would leave half of a 512-bit register empty.
// CHECK-LABEL: func.func private @contract_0
// V3: tile = array<i64: 1, {{[0-9]+}}, 8,
// V4: tile = array<i64: 1, {{[0-9]+}}, 8,
func.func @narrow(%x: tensor<132x24xf32>, %p: tensor<1x24x16xf32>) -> tensor<132x8xf32> {
  %y = inlay.contract %x, %p window <[1] strides [1] dilations [1] low [0] high [0]>
      : tensor<132x24xf32>, tensor<1x24x16xf32> -> tensor<132x8xf32>
  return %y : tensor<132x8xf32>
}
