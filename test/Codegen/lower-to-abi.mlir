// DEFINE: %{form} = inlay-opt %s --split-input-file --inlay-form-kernels
// RUN: %{form} --inlay-plan-arena --inlay-tile --inlay-vectorize --inlay-lower-to-abi \
// RUN:   --verify-diagnostics | FileCheck %s --implicit-check-not=kernel.
// RUN: not %{form} --inlay-lower-to-abi 2>&1 | FileCheck %s --check-prefix=EARLY

// EARLY: must be vectorized before it is lowered

// CHECK-LABEL: llvm.func internal @inlay.step
// CHECK: llvm.load %{{.*}} atomic monotonic

// The number of tasks comes from the symbol.
// CHECK-LABEL: llvm.func @inlay_entry_0(%arg0: !llvm.ptr) -> i32
// CHECK: %[[KERNEL:.*]] = llvm.mlir.addressof @softmax_0
// CHECK: arith.floordivsi
// CHECK: llvm.call @inlay.step(%arg0, %[[KERNEL]],

// CHECK-LABEL: llvm.func internal @softmax_0
// CHECK-SAME: (%arg0: !llvm.ptr, %arg1: i64, %arg2: i64, %arg3: !llvm.ptr)
// CHECK-DAG: %[[BEGIN:.*]] = arith.index_cast %arg1
// CHECK-DAG: %[[END:.*]] = arith.index_cast %arg2
// CHECK: scf.for %{{.*}} = %[[BEGIN]] to %[[END]]
// CHECK-NOT: scf.forall
!t = tensor<?x256xf32, #inlay.dims<n[1 to 4096]>>
func.func @graph(%x: !t) -> !t {
  %y = inlay.softmax %x axis 1 : !t
  return %y : !t
}

// -----

!t = tensor<?xf32, #inlay.dims<n[1 to 8]>>
// expected-error @+1 {{the symbol 'n' is in no input's shape}}
func.func @free_symbol(%x: tensor<1xf32>) -> !t {
  %y = inlay.broadcast %x : tensor<1xf32> -> !t
  return %y : !t
}
