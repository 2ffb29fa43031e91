// What is prepared from an updatable weight lies in its graph's table, and graphs share it by name.
// RUN: inlay-compile %s --verify-each --updatable marked.later --stop-after bake | FileCheck %s
// RUN: inlay-compile %s --updatable marked.later -o %t | FileCheck %s --check-prefix=SUMMARY

// Three tensors of 400 bytes, since the first graph's "shared" is the second's, and not the third's.
// SUMMARY: --updatable 'marked.later' matches 1 weight: first:marked.later
// SUMMARY: 3 graphs, {{.*}} (1.2 kB updatable)

// CHECK-LABEL: @first
// CHECK-DAG: [[FROZEN:%.*]] = inlay.stored at 0
// CHECK-DAG: [[SHARED:%.*]] = inlay.stored part 0 at 0
// CHECK-DAG: [[LATER:%.*]] = inlay.stored part 0 at 1
// CHECK: return [[FROZEN]], [[SHARED]], [[LATER]]
func.func @first() -> (tensor<100xf32>, tensor<100xf32>, tensor<100xf32>) {
  %0 = inlay.weight "marked.later" = (dense<1.0> : tensor<100xf32>) : tensor<100xf32>
  %1 = inlay.weight updatable "shared" = (dense<1.0> : tensor<100xf32>) : tensor<100xf32>
  %2 = inlay.weight "frozen" = (dense<1.0> : tensor<100xf32>) : tensor<100xf32>
  return %2, %1, %0 : tensor<100xf32>, tensor<100xf32>, tensor<100xf32>
}

// CHECK-LABEL: @second
// CHECK-NEXT: inlay.stored part 0 at 0
func.func @second() -> tensor<100xf32> {
  %0 = inlay.weight updatable "shared" = (dense<1.0> : tensor<100xf32>) : tensor<100xf32>
  return %0 : tensor<100xf32>
}

func.func @third() -> tensor<100xf32> {
  %0 = inlay.weight updatable "shared" = (dense<2.0> : tensor<100xf32>) : tensor<100xf32>
  return %0 : tensor<100xf32>
}
