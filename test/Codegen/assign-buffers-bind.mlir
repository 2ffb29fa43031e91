// RUN: inlay-opt %s --inlay-assign-buffers | FileCheck %s

!some = tensor<2x?xf32, #inlay.dims<k[0 to 4]>>
!all = tensor<2x?xf32, #inlay.dims<k[0 to 4] + 4>>

// The second softmax needs the symbol, and moves after the bind. The first does not, so it cannot
// write into the output, whose rows have no length yet.
// CHECK-LABEL: @early() attributes {kernel.output_sizes = #inlay.dims<k[0 to 4]>}
// CHECK-NOT: kernel.buffer output
// CHECK: kernel.softmax
// CHECK: kernel.map {{.*}} {kernel.binds = #inlay.dim<k[0 to 4]>}
// CHECK: inlay.guard at_least <k[0 to 4]>, <0>
// CHECK-NEXT: inlay.guard at_most <k[0 to 4]>, <4>
// CHECK: kernel.buffer output
// CHECK: kernel.softmax
// CHECK: kernel.map
func.func @early(%x: tensor<2x4xf32>, %count: tensor<i64>) -> !all {
  %a = kernel.group "softmax" : tensor<2x4xf32> {
    %member = inlay.softmax %x axis 1 : tensor<2x4xf32>
    kernel.result %member : tensor<2x4xf32>
  }
  %cut = inlay.slice %x from <0, 0> by [1, 1] : tensor<2x4xf32> -> !some
  %b = kernel.group "softmax" : !some {
    %member = inlay.softmax %cut axis 1 : !some
    kernel.result %member : !some
  }
  inlay.bind <k[0 to 4]> to %count : tensor<i64>
  %both = inlay.concat %a, %b axis 1 : tensor<2x4xf32>, !some -> !all
  return %both : !all
}
