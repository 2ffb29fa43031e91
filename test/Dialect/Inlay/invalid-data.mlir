// What the verifiers of weights and prepared tensors refuse.
// RUN: inlay-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{must have either a file or a value}}
  %0 = inlay.weight "w" : tensor<4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{value must have type}}
  %0 = inlay.weight "w" = (dense<1.0> : tensor<2xf32>) : tensor<4xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{must have a static shape, but has [n]}}
  %0 = inlay.weight "w" from "model" : tensor<?xf32, #inlay.dims<n[1 to 4]>>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{operand 0 must be a weight or a constant}}
  %0 = inlay.prepare @prepare::@copy(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

module @prepare {
  func.func @copy(%x: tensor<4xf32>) -> tensor<4xf32> {
    return %x : tensor<4xf32>
  }
}

// -----

func.func @f() {
  %0 = inlay.weight "w" from "model" : tensor<4xf32>
  // expected-error @below {{@prepare::@other is not a function}}
  %1 = inlay.prepare @prepare::@other(%0) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

module @prepare {
  func.func @copy(%x: tensor<4xf32>) -> tensor<4xf32> {
    return %x : tensor<4xf32>
  }
}

// -----

func.func @f() {
  %0 = inlay.weight "w" from "model" : tensor<4xf32>
  // expected-error @below {{must have the type of @prepare::@copy}}
  %1 = inlay.prepare @prepare::@copy(%0) : (tensor<4xf32>) -> tensor<8xf32>
  return
}

module @prepare {
  func.func @copy(%x: tensor<4xf32>) -> tensor<4xf32> {
    return %x : tensor<4xf32>
  }
}

// -----

func.func @f() {
  // expected-error @below {{part must be below}}
  %0 = inlay.stored part 99 at 0 : tensor<4xf32>
  return
}
