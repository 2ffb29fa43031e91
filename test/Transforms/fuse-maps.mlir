// Maps merge into their consumers, unless that repeats work or costs an epilogue.
// RUN: inlay-opt %s --inlay-fuse-maps --canonicalize | FileCheck %s
// RUN: inlay-opt %s --inlay-fuse-maps --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s --check-prefix=LOC

// CHECK-LABEL: func.func @diamond(
// CHECK: inlay.map (%arg0, %arg1 :
// CHECK: arith.addf
// CHECK-NEXT: math.tanh
// CHECK-NEXT: arith.mulf
// CHECK-NOT: inlay.map
func.func @diamond(%x: tensor<?x8xf32, #inlay.dims<n[1 to 8]>>, %y: tensor<1x8xf32>) -> tensor<?x8xf32, #inlay.dims<n[1 to 8]>> {
  %0 = inlay.map (%x, %y : tensor<?x8xf32, #inlay.dims<n[1 to 8]>>, tensor<1x8xf32>) -> tensor<?x8xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  } loc("add"("Add"))
  %1 = inlay.map (%0 : tensor<?x8xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    inlay.yield %r : f32
  } loc("tanh"("Tanh"))
  %2 = inlay.map (%0, %1 : tensor<?x8xf32, #inlay.dims<n[1 to 8]>>, tensor<?x8xf32, #inlay.dims<n[1 to 8]>>) -> tensor<?x8xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    inlay.yield %r : f32
  } loc("mul"("Mul"))
  return %2 : tensor<?x8xf32, #inlay.dims<n[1 to 8]>>
}

// CHECK-LABEL: func.func @tanh_gelu(
// CHECK: inlay.map (%arg0 : tensor<8xf32>)
// CHECK-NOT: inlay.map
func.func @tanh_gelu(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = inlay.map (%x : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  %1 = inlay.map (%0 : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.5 : f32
    %r = arith.mulf %a, %k : f32
    inlay.yield %r : f32
  }
  %2 = inlay.map (%0 : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 3.0 : f32
    %r = math.powf %a, %k : f32
    inlay.yield %r : f32
  }
  %3 = inlay.map (%2 : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.044715 : f32
    %r = arith.mulf %a, %k : f32
    inlay.yield %r : f32
  }
  %4 = inlay.map (%0, %3 : tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %5 = inlay.map (%4 : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.797 : f32
    %r = arith.mulf %a, %k : f32
    inlay.yield %r : f32
  }
  %6 = inlay.map (%5 : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    inlay.yield %r : f32
  }
  %7 = inlay.map (%6 : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 1.0 : f32
    %r = arith.addf %a, %k : f32
    inlay.yield %r : f32
  }
  %8 = inlay.map (%1, %7 : tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    inlay.yield %r : f32
  }
  return %8 : tensor<8xf32>
}

// CHECK-LABEL: func.func @two_users(
// CHECK: inlay.map
// CHECK: inlay.map
func.func @two_users(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = inlay.map (%x : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    inlay.yield %r : f32
  }
  %1 = inlay.map (%0 : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  return %1, %0 : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: func.func @across_views(
// CHECK: inlay.map {{.*}} tensor<2x1x3xf32>
// CHECK-NOT: inlay.map
func.func @across_views(%x: tensor<?x6xf32, #inlay.dims<n[1 to 8]>>, %y: tensor<1x6xf32>, %z: tensor<2x?x3xf32, #inlay.dims<n[1 to 8]>>) -> tensor<2x?x3xf32, #inlay.dims<n[1 to 8]>> {
  %0 = inlay.map (%x, %y : tensor<?x6xf32, #inlay.dims<n[1 to 8]>>, tensor<1x6xf32>) -> tensor<?x6xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %1 = inlay.reshape %0 : tensor<?x6xf32, #inlay.dims<n[1 to 8]>> -> tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>>
  %2 = inlay.transpose %1 [1, 0, 2] : tensor<?x2x3xf32, #inlay.dims<n[1 to 8]>> -> tensor<2x?x3xf32, #inlay.dims<n[1 to 8]>>
  %3 = inlay.map (%2, %z : tensor<2x?x3xf32, #inlay.dims<n[1 to 8]>>, tensor<2x?x3xf32, #inlay.dims<n[1 to 8]>>) -> tensor<2x?x3xf32, #inlay.dims<n[1 to 8]>> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    inlay.yield %r : f32
  }
  return %3 : tensor<2x?x3xf32, #inlay.dims<n[1 to 8]>>
}

// The bias cannot follow the reshape, so the consumer goes the other way.
// CHECK-LABEL: func.func @views_sink(
// CHECK: inlay.map (%arg0, %arg1 :
// CHECK-NOT: inlay.map
// CHECK: inlay.reshape
func.func @views_sink(%x: tensor<4x6xf32>, %y: tensor<1x6xf32>) -> tensor<24xf32> {
  %0 = inlay.map (%x, %y : tensor<4x6xf32>, tensor<1x6xf32>) -> tensor<4x6xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %1 = inlay.reshape %0 : tensor<4x6xf32> -> tensor<24xf32>
  %2 = inlay.map (%1 : tensor<24xf32>) -> tensor<24xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  return %2 : tensor<24xf32>
}

// CHECK-LABEL: func.func @views_fit_neither(
// CHECK: inlay.map
// CHECK: inlay.map
func.func @views_fit_neither(%x: tensor<4x6xf32>, %y: tensor<1x6xf32>, %z: tensor<1x4xf32>) -> tensor<6x4xf32> {
  %0 = inlay.map (%x, %y : tensor<4x6xf32>, tensor<1x6xf32>) -> tensor<4x6xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %1 = inlay.reshape %0 : tensor<4x6xf32> -> tensor<6x4xf32>
  %2 = inlay.map (%1, %z : tensor<6x4xf32>, tensor<1x4xf32>) -> tensor<6x4xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    inlay.yield %r : f32
  }
  return %2 : tensor<6x4xf32>
}

// CHECK-LABEL: func.func @index_follows_transpose(
// CHECK: inlay.map
// CHECK: inlay.index 2
// CHECK-NOT: inlay.map
func.func @index_follows_transpose(%x: tensor<2x3x4xf32>, %y: tensor<3x4x2xf32>) -> tensor<3x4x2xf32> {
  %0 = inlay.map (%x : tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  ^bb0(%a: f32):
    %p = inlay.index 0
    %q = arith.index_cast %p : index to i32
    %s = arith.sitofp %q : i32 to f32
    %r = arith.addf %a, %s : f32
    inlay.yield %r : f32
  }
  %1 = inlay.transpose %0 [1, 2, 0] : tensor<2x3x4xf32> -> tensor<3x4x2xf32>
  %2 = inlay.map (%1, %y : tensor<3x4x2xf32>, tensor<3x4x2xf32>) -> tensor<3x4x2xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    inlay.yield %r : f32
  }
  return %2 : tensor<3x4x2xf32>
}

// CHECK-LABEL: func.func @index_and_reshape(
// CHECK: inlay.map
// CHECK: inlay.map
func.func @index_and_reshape(%x: tensor<4x6xf32>) -> tensor<24xf32> {
  %0 = inlay.map (%x : tensor<4x6xf32>) -> tensor<4x6xf32> {
  ^bb0(%a: f32):
    %p = inlay.index 1
    %q = arith.index_cast %p : index to i32
    %s = arith.sitofp %q : i32 to f32
    %r = arith.addf %a, %s : f32
    inlay.yield %r : f32
  }
  %1 = inlay.reshape %0 : tensor<4x6xf32> -> tensor<24xf32>
  %2 = inlay.map (%1 : tensor<24xf32>) -> tensor<24xf32> {
  ^bb0(%a: f32):
    %p = inlay.index 0
    %q = arith.index_cast %p : index to i32
    %s = arith.sitofp %q : i32 to f32
    %r = arith.addf %a, %s : f32
    inlay.yield %r : f32
  }
  return %2 : tensor<24xf32>
}

// CHECK-LABEL: func.func @table(
// CHECK: inlay.map tables(%arg0
// CHECK: arith.maximumf
// CHECK-NOT: inlay.map
func.func @table(%x: tensor<9xf32>) -> tensor<4xf32> {
  %0 = inlay.map tables (%x : tensor<9xf32>) -> tensor<4xf32> {
  ^bb0(%table: tensor<9xf32>):
    %i = inlay.index 0
    %r = inlay.extract %table[%i] : tensor<9xf32> -> f32
    inlay.yield %r : f32
  }
  %1 = inlay.map (%0 : tensor<4xf32>) -> tensor<4xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: func.func @table_is_not_fused(
// CHECK: inlay.map
// CHECK: inlay.map
func.func @table_is_not_fused(%x: tensor<9xf32>) -> tensor<9xf32> {
  %0 = inlay.map (%x : tensor<9xf32>) -> tensor<9xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  %1 = inlay.map (%0 : tensor<9xf32>) tables (%0 : tensor<9xf32>) -> tensor<9xf32> {
  ^bb0(%a: f32, %table: tensor<9xf32>):
    %i = arith.constant 0 : index
    %e = inlay.extract %table[%i] : tensor<9xf32> -> f32
    %r = arith.addf %a, %e : f32
    inlay.yield %r : f32
  }
  return %1 : tensor<9xf32>
}

// CHECK-LABEL: func.func @cheap_under_broadcast(
// CHECK: inlay.map (%arg0, %arg1 :
// CHECK-NOT: inlay.map
func.func @cheap_under_broadcast(%x: tensor<4x8xf32>, %y: tensor<1x8xf32>) -> tensor<4x8xf32> {
  %0 = inlay.map (%y : tensor<1x8xf32>) -> tensor<1x8xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 1.0 : f32
    %r = arith.addf %a, %k : f32
    inlay.yield %r : f32
  }
  %1 = inlay.map (%x, %0 : tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    inlay.yield %r : f32
  }
  return %1 : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @slow_under_broadcast(
// CHECK: inlay.map
// CHECK: inlay.map
func.func @slow_under_broadcast(%x: tensor<4x8xf32>, %y: tensor<1x8xf32>) -> tensor<4x8xf32> {
  %0 = inlay.map (%y : tensor<1x8xf32>) -> tensor<1x8xf32> {
  ^bb0(%a: f32):
    %r = math.exp %a : f32
    inlay.yield %r : f32
  }
  %1 = inlay.map (%x, %0 : tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    inlay.yield %r : f32
  }
  return %1 : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @two_checks(
// CHECK: inlay.map
// CHECK: inlay.map
func.func @two_checks(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = inlay.map (%x : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %ok = arith.cmpf ord, %a, %a : f32
    inlay.require %ok, "not NaN"
    %r = arith.negf %a : f32
    inlay.yield %r : f32
  }
  %1 = inlay.map (%0 : tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32):
    %ok = arith.cmpf ord, %a, %a : f32
    inlay.require %ok, "not NaN"
    %r = arith.negf %a : f32
    inlay.yield %r : f32
  }
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: func.func @two_biases(
// CHECK: inlay.map
// CHECK: arith.maximumf
// CHECK-NOT: inlay.map
func.func @two_biases(%x: tensor<4x8xf32>, %y: tensor<8x8xf32>, %z: tensor<1x8xf32>, %u: tensor<8x8xf32>, %v: tensor<1x8xf32>) -> tensor<4x8xf32> {
  %0 = inlay.matmul %x, %y : tensor<4x8xf32>, tensor<8x8xf32> -> tensor<4x8xf32>
  %1 = inlay.map (%0, %z : tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %2 = inlay.matmul %x, %u : tensor<4x8xf32>, tensor<8x8xf32> -> tensor<4x8xf32>
  %3 = inlay.map (%2, %v : tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %4 = inlay.map (%1, %3 : tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %5 = inlay.map (%4 : tensor<4x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  return %5 : tensor<4x8xf32>
}

// Each product keeps an epilogue.
// CHECK-LABEL: func.func @gated(
// CHECK: inlay.map
// CHECK: inlay.map
func.func @gated(%x: tensor<4x8xf32>, %y: tensor<8x8xf32>, %z: tensor<8x8xf32>) -> tensor<4x8xf32> {
  %0 = inlay.matmul %x, %y : tensor<4x8xf32>, tensor<8x8xf32> -> tensor<4x8xf32>
  %1 = inlay.map (%0 : tensor<4x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32):
    %r = math.tanh %a : f32
    inlay.yield %r : f32
  }
  %2 = inlay.matmul %x, %z : tensor<4x8xf32>, tensor<8x8xf32> -> tensor<4x8xf32>
  %3 = inlay.map (%1, %2 : tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.mulf %a, %b : f32
    inlay.yield %r : f32
  }
  return %3 : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @epilogue_keeps_its_shape(
// CHECK: inlay.map (%0, %arg2 :
// CHECK-NOT: inlay.map
// CHECK: inlay.transpose
func.func @epilogue_keeps_its_shape(%x: tensor<4x8xf32>, %y: tensor<8x8xf32>, %z: tensor<1x8xf32>) -> tensor<8x4xf32> {
  %0 = inlay.matmul %x, %y : tensor<4x8xf32>, tensor<8x8xf32> -> tensor<4x8xf32>
  %1 = inlay.map (%0, %z : tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %2 = inlay.transpose %1 [1, 0] : tensor<4x8xf32> -> tensor<8x4xf32>
  %3 = inlay.map (%2 : tensor<8x4xf32>) -> tensor<8x4xf32> {
  ^bb0(%a: f32):
    %k = arith.constant 0.0 : f32
    %r = arith.maximumf %a, %k : f32
    inlay.yield %r : f32
  }
  return %3 : tensor<8x4xf32>
}

// CHECK-LABEL: func.func @positional_consumer(
// CHECK: inlay.map
// CHECK: inlay.map
func.func @positional_consumer(%x: tensor<4x8xf32>, %y: tensor<8x8xf32>, %z: tensor<1x8xf32>) -> tensor<4x8xf32> {
  %0 = inlay.matmul %x, %y : tensor<4x8xf32>, tensor<8x8xf32> -> tensor<4x8xf32>
  %1 = inlay.map (%0, %z : tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  %2 = inlay.map (%1 : tensor<4x8xf32>) -> tensor<4x8xf32> {
  ^bb0(%a: f32):
    %p = inlay.index 0
    %q = arith.index_cast %p : index to i32
    %s = arith.sitofp %q : i32 to f32
    %r = arith.addf %a, %s : f32
    inlay.yield %r : f32
  }
  return %2 : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @operand_cap(
// CHECK: inlay.map
// CHECK: inlay.map
func.func @operand_cap() -> tensor<8xf32> {
  %0 = inlay.weight "w0" from "model" : tensor<8xf32>
  %1 = inlay.weight "w1" from "model" : tensor<8xf32>
  %2 = inlay.weight "w2" from "model" : tensor<8xf32>
  %3 = inlay.weight "w3" from "model" : tensor<8xf32>
  %4 = inlay.weight "w4" from "model" : tensor<8xf32>
  %5 = inlay.weight "w5" from "model" : tensor<8xf32>
  %6 = inlay.map (%0, %1, %2, %3, %4, %5 : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32, %c: f32, %d: f32, %e: f32, %f: f32):
    %g = arith.addf %a, %b : f32
    %h = arith.addf %g, %c : f32
    %i = arith.addf %h, %d : f32
    %j = arith.addf %i, %e : f32
    %r = arith.addf %j, %f : f32
    inlay.yield %r : f32
  }
  %7 = inlay.weight "w7" from "model" : tensor<8xf32>
  %8 = inlay.weight "w8" from "model" : tensor<8xf32>
  %9 = inlay.weight "w9" from "model" : tensor<8xf32>
  %10 = inlay.weight "w10" from "model" : tensor<8xf32>
  %11 = inlay.weight "w11" from "model" : tensor<8xf32>
  %12 = inlay.weight "w12" from "model" : tensor<8xf32>
  %13 = inlay.map (%7, %8, %9, %10, %11, %12 : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32, %c: f32, %d: f32, %e: f32, %f: f32):
    %g = arith.addf %a, %b : f32
    %h = arith.addf %g, %c : f32
    %i = arith.addf %h, %d : f32
    %j = arith.addf %i, %e : f32
    %r = arith.addf %j, %f : f32
    inlay.yield %r : f32
  }
  %14 = inlay.map (%6, %13 : tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32> {
  ^bb0(%a: f32, %b: f32):
    %r = arith.addf %a, %b : f32
    inlay.yield %r : f32
  }
  return %14 : tensor<8xf32>
}

// LOC: } loc(fused["add"("Add"), "tanh"("Tanh"), "mul"("Mul")])
