// RUN: inlay-opt %s --split-input-file --inlay-set-target=level=x86-64-v2 --inlay-tile \
// RUN:   | FileCheck %s --check-prefixes=CHECK,V2
// RUN: inlay-opt %s --split-input-file --inlay-set-target=level=x86-64-v3 --inlay-tile \
// RUN:   | FileCheck %s --check-prefixes=CHECK,V3
// RUN: inlay-opt %s --split-input-file --inlay-set-target=level=x86-64-v4 --inlay-tile \
// RUN:   | FileCheck %s --check-prefixes=CHECK,V4

// Each level fills its own registers with its own instruction, and a large K is taken in parts.
// CHECK-LABEL: @product
// CHECK: scf.forall
// CHECK: scf.for
// CHECK: scf.for
// CHECK: kernel.contract at
// V2-SAME: instruction = "mulps", streams_weights, tile = array<i64: 1, 6, 8,
// V3-SAME: instruction = "vfmadd", streams_weights, tile = array<i64: 1, 6, 16,
// V4-SAME: instruction = "vfmadd", streams_weights, tile = array<i64: 1, 6, 64,
// CHECK-NOT: 8192>
// CHECK-SAME: total_of_parts = f32
!input = !kernel.view<f32 [132, 8192] by [8192, 1]>
!panels = !kernel.view<f32 [64, 8192, 16] by [131072, 16, 1]>
!output = !kernel.view<f32 [132, 1024] by [1024, 1]>
func.func private @product(%input: !input, %panels: !panels, %output: !output) {
  kernel.contract input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<f32 x f32 group 1>} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// CHECK-LABEL: @seven_bits
// CHECK: instruction = "pmaddubsw"
!input = !kernel.view<i8 [12, 64] by [64, 1]>
!panels = !kernel.view<i8 [1, 16, 64] by [0, 64, 1]>
!output = !kernel.view<i32 [12, 16] by [16, 1]>
func.func private @seven_bits(%input: !input, %panels: !panels, %output: !output) {
  kernel.contract input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<u8 x i7 group 4>} {
  ^bb0(%a: i32):
    inlay.yield %a : i32
  }
  return
}

// -----

// Eight columns would leave half of a 512-bit register empty.
// CHECK-LABEL: @narrow
// V3: tile = array<i64: 1, {{[0-9]+}}, 8, 24>, vector_bytes = 32
// V4: tile = array<i64: 1, {{[0-9]+}}, 8, 24>, vector_bytes = 32
!input = !kernel.view<f32 [132, 24] by [24, 1]>
!panels = !kernel.view<f32 [1, 24, 16] by [0, 16, 1]>
!output = !kernel.view<f32 [132, 8] by [8, 1]>
func.func private @narrow(%input: !input, %panels: !panels, %output: !output) {
  kernel.contract input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1] strides [1] dilations [1] low [0] high [0]>,
      encoding = #inlay.encoding<f32 x f32 group 1>} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// Small images take the taps that the panels begin with.
// CHECK-LABEL: @crossover
// CHECK: scf.if
// CHECK: kernel.winograd at{{.*}} registers = array<i64:
// CHECK: kernel.contract at
!input = !kernel.view<f32 [1, n[1 to 64], n[1 to 64], 64] by [0, 64 * n[1 to 64], 64, 1]>
!panels = !kernel.view<f32 [4, 2880, 16] by [46080, 16, 1]>
!output = !kernel.view<f32 [1, n[1 to 64], n[1 to 64], 64] by [0, 64 * n[1 to 64], 64, 1]>
func.func private @crossover(%input: !input, %panels: !panels, %output: !output) {
  kernel.winograd input (%input : !input) panels (%panels : !panels) into %output : !output attributes {
      window = #inlay.window<[1, 3, 3] strides [1, 1, 1] dilations [1, 1, 1] low [0, 1, 1] high [0, 1, 1]>,
      encoding = #inlay.encoding<f32 x f32 group 1>,
      winograd = #inlay.winograd<points = 6, fewest_pixels = 20, fewest_in_tiles = 70>} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// CHECK-LABEL: @attention
// V3: kernel.attention at{{.*}} registers = array<i64: 6, 16>
// V4: kernel.attention at{{.*}} registers = array<i64: 12, 32>
!query = !kernel.view<f32 [48, 16] by [16, 1]>
!key = !kernel.view<f32 [48, 16] by [16, 1]>
!value = !kernel.view<f32 [48, 16] by [16, 1]>
!output = !kernel.view<f32 [48, 16] by [16, 1]>
func.func private @attention(%query: !query, %key: !key, %value: !value, %output: !output) {
  kernel.attention query (%query : !query) key (%key : !key) value (%value : !value) into %output : !output attributes {
      scale = 0.25, heads = 1} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// A small step is one task.
// CHECK-LABEL: @small
// CHECK-NOT: scf.forall
// CHECK: scf.for
// CHECK: kernel.softmax at
!input = !kernel.view<f32 [4, 32] by [32, 1]>
!output = !kernel.view<f32 [4, 32] by [32, 1]>
func.func private @small(%input: !input, %output: !output) {
  kernel.softmax input (%input : !input) into %output : !output {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// CHECK-LABEL: @transpose
// V2: tile = array<i64: 4, 4>
// V3: tile = array<i64: 8, 8>
// V4: tile = array<i64: 16, 16>
!ins = !kernel.view<f32 [200, 100] by [1, 200]>
!output = !kernel.view<f32 [200, 100] by [100, 1]>
func.func private @transpose(%ins: !ins, %output: !output) {
  kernel.map ins (%ins : !ins) into %output : !output {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

// The lanes of a running sum would each need a loop of their own length.
// CHECK-LABEL: @running_sum
// CHECK: tile = array<i64: 1, 1>
!tables = !kernel.view<f32 [64] by [1]>
!output = !kernel.view<f32 [1, 64] by [0, 1]>
func.func private @running_sum(%tables: !tables, %output: !output) {
  kernel.map tables (%tables : !tables) into %output : !output {
  ^bb0(%t: tensor<64xf32>):
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %none = arith.constant 0.0 : f32
    %end = inlay.index 1
    %sum = scf.for %i = %zero to %end step %one iter_args(%s = %none) -> f32 {
      %e = inlay.extract %t[%i] : tensor<64xf32> -> f32
      %next = arith.addf %s, %e : f32
      scf.yield %next : f32
    }
    inlay.yield %sum : f32
  }
  return
}
