// RUN: inlay-opt %s --inlay-form-kernels --inlay-plan-arena | FileCheck %s

!t = tensor<4x8xf32>

// CHECK-LABEL: @reuse() attributes {kernel.arena_bytes = #inlay.dim<256>}
// CHECK: kernel.buffer arena at 0 bytes <128>
// CHECK: kernel.buffer arena at 128 bytes <128>
// CHECK: kernel.buffer arena at 0 bytes <128>
func.func @reuse(%x: !t) -> !t {
  %a = inlay.softmax %x axis 1 : !t
  %b = inlay.softmax %a axis 1 : !t
  %c = inlay.softmax %b axis 1 : !t
  %d = inlay.softmax %c axis 1 : !t
  return %d : !t
}

// The residual dies in the epilogue that adds it, so the sum takes its place.
// CHECK-LABEL: @in_place() attributes {kernel.arena_bytes = #inlay.dim<128>}
func.func @in_place(%x: !t) -> !t {
  %residual = inlay.softmax %x axis 1 : !t
  %n = inlay.norm %x axis 1 epsilon 1.0e-5 : !t
  %sum = inlay.map (%n, %residual : !t, !t) -> !t {
  ^bb0(%a: f32, %b: f32):
    %s = arith.addf %a, %b : f32
    inlay.yield %s : f32
  }
  %y = inlay.softmax %sum axis 1 : !t
  return %y : !t
}

// Here the norm reads the residual too, whole rows of it.
// CHECK-LABEL: @not_in_place() attributes {kernel.arena_bytes = #inlay.dim<256>}
func.func @not_in_place(%x: !t) -> !t {
  %residual = inlay.softmax %x axis 1 : !t
  %n = inlay.norm %residual axis 1 epsilon 1.0e-5 : !t
  %sum = inlay.map (%n, %residual : !t, !t) -> !t {
  ^bb0(%a: f32, %b: f32):
    %s = arith.addf %a, %b : f32
    inlay.yield %s : f32
  }
  %y = inlay.softmax %sum axis 1 : !t
  return %y : !t
}

// Positions are those at the upper bounds, and the region's scale shrinks them.
// CHECK-LABEL: @bounded()
// CHECK-SAME: kernel.arena_bytes = #inlay.dim<128 * n[1 to 64] + 128>
// CHECK-SAME: kernel.arena_regions = #inlay.dims<128, 1024 * n[1 to 64]>
// CHECK: kernel.buffer arena part 0 at 0 bytes <64 * n[1 to 64]>
// CHECK: kernel.buffer arena part 0 at 4096 bytes <64 * n[1 to 64]>
// CHECK: kernel.buffer arena at 0 bytes <128>
!rows = tensor<?x16xf32, #inlay.dims<n[1 to 64]>>
func.func @bounded(%x: !rows, %y: !t) -> (!rows, !t) {
  %a = inlay.softmax %x axis 1 : !rows
  %b = inlay.softmax %a axis 1 : !rows
  %c = inlay.softmax %b axis 1 : !rows
  %d = inlay.softmax %y axis 1 : !t
  %e = inlay.softmax %d axis 1 : !t
  return %c, %e : !rows, !t
}
