// RUN: inlay-opt %s --inlay-raise | FileCheck %s --implicit-check-not=inlay.matmul
// RUN: sed 's/0, 1, 2/0, 1, 1/' %s | inlay-opt --inlay-raise | FileCheck %s --check-prefix=REPEATED

// CHECK: inlay.map (%arg0 : tensor<5x1xi32>) tables(%arg1
// CHECK: inlay.extract {{.*}} else
// REPEATED: inlay.matmul
func.func @one_hot(%ids: tensor<5x1xi32>, %w: tensor<3x8xf32>) -> tensor<5x8xf32> {
  %classes = inlay.constant dense<[[0, 1, 2]]> : tensor<1x3xi32>
  %hot = inlay.map (%ids, %classes : tensor<5x1xi32>, tensor<1x3xi32>) -> tensor<5x3xf32> {
  ^bb0(%id: i32, %class: i32):
    %same = arith.cmpi eq, %id, %class : i32
    %r = arith.uitofp %same : i1 to f32
    inlay.yield %r : f32
  }
  %y = inlay.matmul %hot, %w : tensor<5x3xf32>, tensor<3x8xf32> -> tensor<5x8xf32>
  return %y : tensor<5x8xf32>
}
