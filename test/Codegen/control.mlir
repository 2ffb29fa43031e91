// RUN: inlay-opt %s --inlay-form-kernels --inlay-plan-arena | FileCheck %s

!t = tensor<4x16xf32>

// %a is last read early in the body, and must survive the back edge: %c cannot take its place.
// The last step writes the carried tensor's other half itself.
// CHECK-LABEL: @back_edge() attributes {kernel.arena_bytes = #inlay.dim<1280>}
// CHECK: kernel.buffer arena at 0 bytes <256>
// CHECK: %[[BOTH:.*]] = kernel.buffer arena at 256 bytes <512>
// CHECK: kernel.loop <i[0 to 2]> parity <"parity#0"[0 to 1]> to <3> {
// CHECK: kernel.buffer arena at 768 bytes <256>
// CHECK: kernel.buffer arena at 1024 bytes <256>
// CHECK: kernel.view %[[BOTH]] offset <-64 * "parity#0"[0 to 1] + 64>
// CHECK-NEXT: kernel.dispatch @softmax
// CHECK-NEXT: }
func.func @back_edge(%x: !t) -> !t {
  %a = inlay.softmax %x axis 1 : !t
  %r = inlay.loop <i[0 to 2]> to <3> carry (%x : !t) capture (%a : !t) -> !t {
  ^bb0(%h: !t, %outer: !t):
    %b = inlay.softmax %outer axis 1 : !t
    %c = inlay.softmax %b axis 1 : !t
    %d = inlay.softmax %c axis 1 : !t
    inlay.end %d : !t
  }
  return %r : !t
}

!past = tensor<2x?x4xf32, #inlay.dims<past[0 to 7]>>
!present = tensor<2x?x4xf32, #inlay.dims<past[0 to 7] + 1>>

// Only the new row is written, into storage for eight.
// CHECK-LABEL: @cache()
// CHECK: %[[STATE:.*]] = kernel.buffer state at 0
// CHECK: kernel.buffer input at 0
// CHECK: kernel.view %[[STATE]] offset <4 * past[0 to 7]> : {{.*}}[2, 4] by [32, 1]>
// CHECK-NEXT: kernel.dispatch
// CHECK-NEXT: return
func.func @cache(%past: !past {inlay.state = 0}, %new: tensor<2x1x4xf32>) -> !present {
  %all = inlay.concat %past, %new axis 1 : !past, tensor<2x1x4xf32> -> !present
  return %all : !present
}
