// DEFINE: %{form} = inlay-opt %s --split-input-file --inlay-expand-ops --canonicalize --inlay-form-kernels
// RUN: %{form} --inlay-tile=target=x86-64-v3 --inlay-vectorize=target=x86-64-v3 | FileCheck %s
// RUN: %{form} --inlay-tile='strategy=loops' --inlay-vectorize | FileCheck %s --check-prefix=LOOPS
// RUN: not %{form} --inlay-vectorize 2>&1 | FileCheck %s --check-prefix=UNTILED

// UNTILED: must be tiled before it is vectorized

// The sums stay in registers from the first step to the epilogue.
// CHECK-LABEL: func.func private @contract_0
// CHECK: %[[SUMS:[0-9]+]]:12 = scf.for {{.*}} -> (vector<8xf32>,
// CHECK-NOT: llvm.store
// CHECK: vector.fma
// CHECK-NOT: llvm.store
// CHECK: scf.yield
// CHECK: %[[ROW:.*]] = vector.shuffle %[[SUMS]]#0, %[[SUMS]]#1
// CHECK: %[[NEGATED:.*]] = arith.negf %[[ROW]] : vector<16xf32>
// CHECK: llvm.store %[[NEGATED]]
func.func @product(%x: tensor<12x64xf32>, %p: tensor<1x64x16xf32>) -> tensor<12x16xf32> {
  %c = inlay.contract %x, %p window <[1] strides [1] dilations [1] low [0] high [0]>
      : tensor<12x64xf32>, tensor<1x64x16xf32> -> tensor<12x16xf32>
  %y = inlay.map (%c : tensor<12x16xf32>) -> tensor<12x16xf32> {
  ^bb0(%a: f32):
    %n = arith.negf %a : f32
    inlay.yield %n : f32
  }
  return %y : tensor<12x16xf32>
}

// -----

// A tap outside the input reads zeros.
// CHECK-LABEL: func.func private @contract_0
// CHECK: %[[ZEROS:.*]] = kernel.zeros 128
// CHECK: arith.select %{{.*}}, %{{.*}}, %[[ZEROS]] : !llvm.ptr
// CHECK: vector.fma
func.func @borders(%x: tensor<12x32xf32>, %p: tensor<1x96x16xf32>) -> tensor<12x16xf32> {
  %y = inlay.contract %x, %p window <[3] strides [1] dilations [1] low [1] high [1]>
      : tensor<12x32xf32>, tensor<1x96x16xf32> -> tensor<12x16xf32>
  return %y : tensor<12x16xf32>
}

// -----

// Three weights and six pixels are each loaded once for a row of the window.
// CHECK-LABEL: func.func private @depthwise_0
// CHECK: :4 = scf.for
// CHECK-COUNT-9: llvm.load {{.*}} -> vector<8xf32>
// CHECK-NOT: llvm.load
// CHECK: scf.yield
func.func @depthwise(%x: tensor<1x3x6x8xf32>, %w: tensor<3x3x1x8xf32>) -> tensor<1x1x4x8xf32> {
  %y = inlay.conv %x, %w window <[3, 3] strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0]> groups 8
      : tensor<1x3x6x8xf32>, tensor<3x3x1x8xf32> -> tensor<1x1x4x8xf32>
  return %y : tensor<1x1x4x8xf32>
}

// -----

// Scores live in scratch memory, never in the arena.
// CHECK-LABEL: func.func private @attention_
// CHECK: kernel.scratch
// CHECK: vector.fma
// CHECK: arith.divf {{.*}} : f32
// CHECK: vector.fma
!t = tensor<48x16xf32>
func.func @attention(%x: !t) -> !t {
  %y = inlay.attention %x, %x, %x scale 0.25 : (!t, !t, !t) -> !t
  return %y : !t
}

// -----

// The rest of a row reads exactly its own elements.
// CHECK-LABEL: func.func private @reduce_0
// CHECK: llvm.load {{.*}} -> vector<8xf32>
// CHECK: llvm.load {{.*}} -> vector<3xf32>
// CHECK: vector.shuffle
// CHECK: llvm.store {{.*}} : f32
func.func @reduce(%x: tensor<2x19xf32>) -> tensor<2x1xf32> {
  %y = inlay.reduce sum %x axes [1] : tensor<2x19xf32> -> tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}

// -----

// CHECK-LABEL: func.func private @map_0
// CHECK-COUNT-8: llvm.load {{.*}} -> vector<8xf32>
// CHECK-COUNT-24: vector.shuffle
// CHECK-COUNT-8: llvm.store {{.*}} : vector<8xf32>
func.func @transpose(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %y = inlay.transpose %x [1, 0] : tensor<8x8xf32> -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

// -----

// An index is loaded once and checked, and the row that it names is read as vectors.
// CHECK-LABEL: func.func private @map_0
// CHECK-SAME: kernel.check = "an index is out of range for an axis of size 100"
// CHECK: llvm.load {{.*}} -> i32
// CHECK: kernel.fail
// CHECK: scf.if
// CHECK: llvm.load {{.*}} -> vector<16xf32>
// LOOPS: kernel.check
// LOOPS-NOT: vector<
// LOOPS: llvm.store {{.*}} : f32
func.func @embedding(%x: tensor<100x32xf32>, %i: tensor<5xi32>) -> tensor<5x32xf32> {
  %y = inlay.gather %x[%i] axis 0 : tensor<100x32xf32>, tensor<5xi32> -> tensor<5x32xf32>
  return %y : tensor<5x32xf32>
}

// -----

// A size that is known only at run time masks the last vector.
// CHECK-LABEL: func.func private @map_0
// CHECK: scf.if
// CHECK: llvm.store
// CHECK: else
// CHECK: llvm.intr.masked.load
// CHECK: llvm.intr.masked.store
!t = tensor<?xf32, #inlay.dims<n[0 to 100]>>
func.func @masked(%x: !t) -> !t {
  return %x : !t
}

// -----

// The position of lane 0 is the constant 0 here, and yet the lanes differ.
// CHECK-LABEL: func.func private @map_0
// CHECK: arith.muli {{.*}} : vector<4xindex>
func.func @squares() -> tensor<4xi64> {
  %y = inlay.map -> tensor<4xi64> {
    %i = inlay.index 0
    %square = arith.muli %i, %i : index
    %element = arith.index_cast %square : index to i64
    inlay.yield %element : i64
  }
  return %y : tensor<4xi64>
}
