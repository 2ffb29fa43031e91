// State that a branch gives loses its padding, and guards make the two bodies agree.
// RUN: inlay-opt %s --inlay-tie-state='states=past.*=present.*' | FileCheck %s

!past = tensor<?xf32, #inlay.dims<past[0 to 7]>>
!longer = tensor<?xf32, #inlay.dims<past[0 to 7] + 2>>
!found = tensor<?xf32, #inlay.dims<found[2 to 9]>>
!kept = tensor<?xf32, #inlay.dims<kept[0 to 2]>>

// CHECK: func.func @step(
// CHECK-SAME: {inlay.filled_at_zero = {{.*}}past[0 to 7]>, inlay.name = "past.0", inlay.state = 0 : i64}
// CHECK-SAME: {inlay.name = "past.1", inlay.state = 1 : i64}
// CHECK-NEXT: %[[NEXT:.*]]:2 = inlay.if
// CHECK-NEXT: ^bb0(%{{[a-z0-9]+}}: {{.*}}, %[[CACHE:[a-z0-9]+]]: {{.*}}, %[[ONCE:[a-z0-9]+]]: tensor<2xf32>):
// CHECK-NEXT: inlay.guard at_least <past[0 to 7]>, <1>
// CHECK-NEXT: %[[LONGER:.*]] = inlay.concat %[[CACHE]],
// CHECK-NEXT: inlay.end %[[ONCE]], %[[LONGER]] :
// CHECK-NEXT: } else {
// CHECK-NEXT: ^bb0(%[[X:[a-z0-9]+]]: {{.*}}, %[[CACHE:[a-z0-9]+]]: {{.*}}, %{{[a-z0-9]+}}: tensor<2xf32>):
// CHECK-NEXT: inlay.guard at_most <past[0 to 7]>, <0>
// CHECK-NEXT: %[[LONGER:.*]] = inlay.concat %[[CACHE]], %[[X]]
// CHECK-NEXT: inlay.end %[[X]], %[[LONGER]] :
// CHECK-NEXT: }
// CHECK-NEXT: return %[[NEXT]]#0, %[[NEXT]]#1
func.func @step(%x: tensor<2xf32>, %cached: tensor<i1>,
                %once: tensor<2xf32> {inlay.name = "past.0"}, %cache: !past {inlay.name = "past.1"})
    -> (!kept {inlay.name = "present.0"}, !found {inlay.name = "present.1"}) {
  %padded:4 = inlay.if (%cached : tensor<i1>) capture (%x, %cache : tensor<2xf32>, !past)
      -> tensor<2xf32>, tensor<i64>, tensor<9xf32>, tensor<i64> {
  ^bb0(%new: tensor<2xf32>, %old: !past):
    %empty = inlay.constant dense<> : tensor<0xf32>
    %zeros = inlay.map tables(%empty : tensor<0xf32>) -> tensor<2xf32> {
    ^bb0(%table: tensor<0xf32>):
      %i = inlay.index 0
      %zero = arith.constant 0.0 : f32
      %element = inlay.extract %table[%i] else (%zero : f32) : tensor<0xf32> -> f32
      inlay.yield %element : f32
    }
    %none = inlay.constant dense<0> : tensor<i64>
    %longer = inlay.concat %old, %new axis 0 : !past, tensor<2xf32> -> !longer
    %whole = inlay.map tables(%longer : !longer) -> tensor<9xf32> {
    ^bb0(%table: !longer):
      %i = inlay.index 0
      %zero = arith.constant 0.0 : f32
      %element = inlay.extract %table[%i] else (%zero : f32) : !longer -> f32
      inlay.yield %element : f32
    }
    %count = inlay.map -> tensor<i64> {
      %size = inlay.dim <past[0 to 7] + 2>
      %number = arith.index_cast %size : index to i64
      inlay.yield %number : i64
    }
    inlay.end %zeros, %none, %whole, %count : tensor<2xf32>, tensor<i64>, tensor<9xf32>, tensor<i64>
  } else {
  ^bb0(%new: tensor<2xf32>, %old: !past):
    %whole = inlay.map tables(%new : tensor<2xf32>) -> tensor<9xf32> {
    ^bb0(%table: tensor<2xf32>):
      %i = inlay.index 0
      %zero = arith.constant 0.0 : f32
      %element = inlay.extract %table[%i] else (%zero : f32) : tensor<2xf32> -> f32
      inlay.yield %element : f32
    }
    %two = inlay.constant dense<2> : tensor<i64>
    inlay.end %new, %two, %whole, %two : tensor<2xf32>, tensor<i64>, tensor<9xf32>, tensor<i64>
  }
  inlay.bind <kept[0 to 2]> to %padded#1 : tensor<i64>
  %first = inlay.slice %padded#0 from <0> by [1] : tensor<2xf32> -> !kept
  inlay.bind <found[2 to 9]> to %padded#3 : tensor<i64>
  %second = inlay.slice %padded#2 from <0> by [1] : tensor<9xf32> -> !found
  return %first, %second : !kept, !found
}
