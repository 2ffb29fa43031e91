// RUN: inlay-opt %s --inlay-form-kernels --inlay-share-kernels | FileCheck %s

// CHECK: kernel.dispatch @norm_0
// CHECK: kernel.dispatch @norm_0
// CHECK: kernel.dispatch @norm_2
// CHECK: func.func private @norm_0
// CHECK-NOT: @norm_1
// CHECK: func.func private @norm_2
func.func @layers(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %a = inlay.norm %x axis 1 epsilon 1.0e-5 : tensor<4x8xf32> loc("first")
  %b = inlay.norm %a axis 1 epsilon 1.0e-5 : tensor<4x8xf32> loc("second")
  %c = inlay.norm %b axis 1 epsilon 1.00000001e-5 : tensor<4x8xf32>
  return %c : tensor<4x8xf32>
}
