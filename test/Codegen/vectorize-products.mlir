// RUN: inlay-opt %s --split-input-file --inlay-set-target=level=x86-64-v3 --inlay-vectorize \
// RUN:   --verify-diagnostics | FileCheck %s

// The accumulators stay in registers from the first step to the epilogue.
// CHECK-LABEL: @product
// CHECK: %[[SUMS:[0-9]+]]:12 = scf.for {{.*}} -> (vector<8xf32>,
// CHECK-NOT: llvm.store
// CHECK: vector.fma
// CHECK-NOT: llvm.store
// CHECK: scf.yield
// CHECK: %[[ROW:.*]] = vector.shuffle %[[SUMS]]#0, %[[SUMS]]#1
// CHECK: %[[NEGATED:.*]] = arith.negf %[[ROW]] : vector<16xf32>
// CHECK: llvm.store %[[NEGATED]]
!input = !kernel.view<f32 [6, 64] by [64, 1]>
!panels = !kernel.view<f32 [1, 64, 16] by [0, 16, 1]>
!output = !kernel.view<f32 [6, 16] by [16, 1]>
func.func private @product(%input: !input, %panels: !panels, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  kernel.contract at [%c0, %c0, %c0, %c0] sizes [%c1, %c6, %c16, %c64]
      input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<f32 x f32 group 1>,
      tile = array<i64: 1, 6, 16, 64>, block = array<i64: 1, 6, 16, 64>, vector_bytes = 32,
      instruction = "vfmadd"} {
  ^bb0(%a: f32):
    %n = arith.negf %a : f32
    inlay.yield %n : f32
  }
  return
}

// -----

// A tap outside the input reads zeros.
// CHECK-LABEL: @padding
// CHECK: %[[ZEROS:.*]] = kernel.zeros 128
// CHECK: arith.select %{{.*}}, %{{.*}}, %[[ZEROS]] : !llvm.ptr
// CHECK: vector.fma
!input = !kernel.view<f32 [6, 32] by [32, 1]>
!panels = !kernel.view<f32 [1, 96, 16] by [0, 16, 1]>
!output = !kernel.view<f32 [6, 16] by [16, 1]>
func.func private @padding(%input: !input, %panels: !panels, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  kernel.contract at [%c0, %c0, %c0, %c0] sizes [%c1, %c6, %c16, %c32]
      input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[3] strides [1] dilations [1] low [1] high [1]>,
      encoding = #inlay.encoding<f32 x f32 group 1>,
      tile = array<i64: 1, 6, 16, 32>, block = array<i64: 1, 6, 16, 32>, vector_bytes = 32,
      instruction = "vfmadd"} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// The second product continues the first one's accumulators, with no store between them.
// CHECK-LABEL: @low_rank
// CHECK: %[[SUMS:[0-9]+]]:12 = scf.for
// CHECK-NOT: llvm.store
// CHECK: %[[BOTH:[0-9]+]]:12 = scf.for {{.*}} iter_args(%{{[a-z0-9]+}} = %[[SUMS]]#0,
// CHECK: vector.shuffle %[[BOTH]]#0, %[[BOTH]]#1
!input = !kernel.view<f32 [6, 64] by [64, 1]>
!panels = !kernel.view<f32 [1, 64, 16] by [0, 16, 1]>
!low_rank_input = !kernel.view<f32 [6, 8] by [8, 1]>
!low_rank_panels = !kernel.view<f32 [1, 8, 16] by [0, 16, 1]>
!output = !kernel.view<f32 [6, 16] by [16, 1]>
func.func private @low_rank(%input: !input, %panels: !panels, %low_rank_input: !low_rank_input, %low_rank_panels: !low_rank_panels, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  kernel.contract at [%c0, %c0, %c0, %c0] sizes [%c1, %c6, %c16, %c64]
      input (%input : !input) panels (%panels : !panels) low_rank_input (%low_rank_input : !low_rank_input) low_rank_panels (%low_rank_panels : !low_rank_panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<f32 x f32 group 1>,
      tile = array<i64: 1, 6, 16, 64>, block = array<i64: 1, 6, 16, 64>, vector_bytes = 32,
      low_rank_instruction = "vfmadd", instruction = "vfmadd"} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// Narrow panels are widened in registers: a pair of bf16 by a shift and a mask.
// CHECK-LABEL: @bf16_pairs
// CHECK: llvm.load volatile {{.*}} -> vector<8xi32>
// CHECK: arith.shli
// CHECK: vector.fma
// CHECK: arith.andi
// CHECK: vector.fma
!input = !kernel.view<f32 [6, 64] by [64, 1]>
!panels = !kernel.view<bf16 [1, 32, 32] by [0, 32, 1]>
!output = !kernel.view<f32 [6, 16] by [16, 1]>
func.func private @bf16_pairs(%input: !input, %panels: !panels, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  kernel.contract at [%c0, %c0, %c0, %c0] sizes [%c1, %c6, %c16, %c32]
      input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<f32 x bf16 group 2>,
      tile = array<i64: 1, 6, 16, 32>, block = array<i64: 1, 6, 16, 32>, vector_bytes = 32,
      instruction = "vfmadd"} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// CHECK-LABEL: @f16_panels
// CHECK: arith.extf %{{.*}} : vector<8xf16> to vector<8xf32>
// CHECK: vector.fma
!input = !kernel.view<f32 [6, 64] by [64, 1]>
!panels = !kernel.view<f16 [1, 64, 16] by [0, 16, 1]>
!output = !kernel.view<f32 [6, 16] by [16, 1]>
func.func private @f16_panels(%input: !input, %panels: !panels, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  kernel.contract at [%c0, %c0, %c0, %c0] sizes [%c1, %c6, %c16, %c64]
      input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<f32 x f16 group 1>,
      tile = array<i64: 1, 6, 16, 64>, block = array<i64: 1, 6, 16, 64>, vector_bytes = 32,
      instruction = "vfmadd"} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// CHECK-LABEL: @i8_panels
// CHECK: arith.sitofp %{{.*}} : vector<8xi8> to vector<8xf32>
// CHECK: vector.fma
!input = !kernel.view<f32 [6, 64] by [64, 1]>
!panels = !kernel.view<i8 [1, 64, 16] by [0, 16, 1]>
!output = !kernel.view<f32 [6, 16] by [16, 1]>
func.func private @i8_panels(%input: !input, %panels: !panels, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  kernel.contract at [%c0, %c0, %c0, %c0] sizes [%c1, %c6, %c16, %c64]
      input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<f32 x i8 group 1>,
      tile = array<i64: 1, 6, 16, 64>, block = array<i64: 1, 6, 16, 64>, vector_bytes = 32,
      instruction = "vfmadd"} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// The instruction is the one that the op names, though the target has a better one.
// CHECK-LABEL: @named_instruction
// CHECK-NOT: pmadd.ub.sw
// CHECK: llvm.x86.avx2.pmadd.wd
!input = !kernel.view<i8 [6, 64] by [64, 1]>
!panels = !kernel.view<i8 [1, 16, 64] by [0, 64, 1]>
!output = !kernel.view<i32 [6, 16] by [16, 1]>
func.func private @named_instruction(%input: !input, %panels: !panels, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  kernel.contract at [%c0, %c0, %c0, %c0] sizes [%c1, %c6, %c16, %c16]
      input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<u8 x i7 group 4>,
      tile = array<i64: 1, 6, 16, 16>, block = array<i64: 1, 6, 16, 16>, vector_bytes = 32,
      instruction = "pmaddwd"} {
  ^bb0(%a: i32):
    inlay.yield %a : i32
  }
  return
}

// -----

// Tiles are transformed into scratch memory, multiplied at each of 36 points, and transformed back.
// CHECK-LABEL: @winograd
// CHECK: kernel.scratch
// CHECK: kernel.zeros
// CHECK: llvm.store
// CHECK: arith.constant 36 : index
// CHECK: :8 = scf.for
// CHECK: vector.fma
// CHECK: llvm.store
// CHECK: arith.subf
// CHECK: llvm.store
!input = !kernel.view<f32 [1, 8, 8, 16] by [0, 128, 16, 1]>
!panels = !kernel.view<f32 [1, 576, 16] by [0, 16, 1]>
!output = !kernel.view<f32 [1, 8, 8, 16] by [0, 128, 16, 1]>
func.func private @winograd(%input: !input, %panels: !panels, %output: !output) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  kernel.winograd at [%c0, %c0] sizes [%c4, %c16]
      input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1, 3, 3] strides [1, 1, 1] dilations [1, 1, 1] low [0, 1, 1] high [0, 1, 1]>,
      encoding = #inlay.encoding<f32 x f32 group 1>,
      winograd = #inlay.winograd<points = 6>,
      tile = array<i64: 4, 16>, block = array<i64: 4, 16>, vector_bytes = 32,
      instruction = "vfmadd", registers = array<i64: 4, 16>} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// Three weights and six pixels are each loaded once for a row of the window.
// CHECK-LABEL: @depthwise
// CHECK: :4 = scf.for
// CHECK-COUNT-9: llvm.load {{.*}} -> vector<8xf32>
// CHECK-NOT: llvm.load
// CHECK: scf.yield
!input = !kernel.view<f32 [1, 3, 6, 8] by [0, 48, 8, 1]>
!filter = !kernel.view<f32 [3, 3, 1, 8] by [24, 8, 0, 1]>
!output = !kernel.view<f32 [1, 1, 4, 8] by [0, 0, 8, 1]>
func.func private @depthwise(%input: !input, %filter: !filter, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  kernel.depthwise at [%c0, %c0, %c0, %c0] sizes [%c1, %c1, %c4, %c8]
      input (%input : !input) filter (%filter : !filter) into %output : !output attributes {
      window = #inlay.window<[3, 3] strides [1, 1] dilations [1, 1] low [0, 0] high [0, 0]>,
      encoding = #inlay.encoding<f32 x f32 group 1>,
      tile = array<i64: 1, 1, 4, 8>, block = array<i64: 1, 1, 4, 8>, vector_bytes = 32,
      instruction = "vfmadd"} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// Scores live in scratch memory, and both products take the registers that the op records.
// CHECK-LABEL: @attention
// CHECK: kernel.scratch
// CHECK: :3 = scf.for
// CHECK: vector.fma
// CHECK: :3 = scf.for
// CHECK: vector.fma
// CHECK: arith.divf
!query = !kernel.view<f32 [6, 16] by [16, 1]>
!key = !kernel.view<f32 [48, 16] by [16, 1]>
!value = !kernel.view<f32 [48, 16] by [16, 1]>
!output = !kernel.view<f32 [6, 16] by [16, 1]>
func.func private @attention(%query: !query, %key: !key, %value: !value, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  kernel.attention at [%c0, %c0] sizes [%c1, %c6]
      query (%query : !query) key (%key : !key) value (%value : !value) into %output : !output attributes {
      scale = 0.25, heads = 1,
      tile = array<i64: 1, 6>, block = array<i64: 1, 6>, vector_bytes = 32,
      instruction = "vfmadd", registers = array<i64: 3, 16>, keys_in_block = 48} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

!input = !kernel.view<i8 [6, 64] by [64, 1]>
!panels = !kernel.view<i8 [1, 16, 64] by [0, 64, 1]>
!output = !kernel.view<i32 [6, 16] by [16, 1]>
func.func private @missing_instruction(%input: !input, %panels: !panels, %output: !output) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c16 = arith.constant 16 : index
  // expected-error @+1 {{needs "vpdpbusd" for its encoding, which x86-64-v3 lacks}}
  kernel.contract at [%c0, %c0, %c0, %c0] sizes [%c1, %c6, %c16, %c16]
      input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<u8 x i8 group 4>,
      tile = array<i64: 1, 6, 16, 16>, block = array<i64: 1, 6, 16, 16>, vector_bytes = 32,
      instruction = "vpdpbusd"} {
  ^bb0(%a: i32):
    inlay.yield %a : i32
  }
  return
}

// -----

!input = !kernel.view<f32 [6, 64] by [64, 1]>
!panels = !kernel.view<f32 [1, 64, 16] by [0, 16, 1]>
!output = !kernel.view<f32 [6, 16] by [16, 1]>
func.func private @not_tiled(%input: !input, %panels: !panels, %output: !output) {
  // expected-error @+1 {{must be tiled before it is vectorized}}
  kernel.contract input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<f32 x f32 group 1>} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}
