// RUN: inlay-opt %s --inlay-split-attention | FileCheck %s

!keys = tensor<300x8xf32>
!some = tensor<?x8xf32, #inlay.dims<seq[1 to 9]>>

// CHECK-LABEL: @many_queries
// CHECK-NOT: parts
func.func @many_queries(%q: tensor<5x8xf32>, %k: !keys, %v: !keys) -> tensor<5x8xf32> {
  %y = inlay.attention %q, %k, %v scale 0.5 : (tensor<5x8xf32>, !keys, !keys) -> tensor<5x8xf32>
  return %y : tensor<5x8xf32>
}

// CHECK-LABEL: @one_query
// CHECK: %[[PARTS:.*]] = inlay.attention_parts %arg0, %arg1, %arg2 {{.*}} -> tensor<1x2x10xf32>
// CHECK: inlay.attention %arg0, %arg1, %arg2 {{.*}} parts %[[PARTS]]
func.func @one_query(%q: tensor<1x8xf32>, %k: !keys, %v: !keys) -> tensor<1x8xf32> {
  %y = inlay.attention %q, %k, %v scale 0.5 : (tensor<1x8xf32>, !keys, !keys) -> tensor<1x8xf32>
  return %y : tensor<1x8xf32>
}

// CHECK-LABEL: @few_or_many
// CHECK: inlay.attention_parts {{.*}} -> tensor<?x2x10xf32,
func.func @few_or_many(%q: !some, %k: !keys, %v: !keys) -> !some {
  %y = inlay.attention %q, %k, %v scale 0.5 : (!some, !keys, !keys) -> !some
  return %y : !some
}
