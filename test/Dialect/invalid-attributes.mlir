// What the parsers and verifiers of dimensions and windows refuse.
// RUN: inlay-opt %s --split-input-file --verify-diagnostics

func.func @f() {
  // expected-error @below {{expected floordiv, min or max, but got mod}}
  %0 = arith.constant {a = #inlay.dim<mod(3, 2)>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{bounds must ascend from 0 or more, but those of n are 4 and 2}}
  %0 = arith.constant {a = #inlay.dim<n[4 to 2]>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{a window's five lists must have one length}}
  %0 = arith.constant {a = #inlay.window<[3, 3] strides[1] dilations[1] low[0] high[0]>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{must be positive, but one is 0}}
  %0 = arith.constant {a = #inlay.window<[3] strides[0] dilations[1] low[0] high[0]>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{a window's padding must not be negative, but it is -1}}
  %0 = arith.constant {a = #inlay.window<[3] strides[1] dilations[1] low[-1] high[0]>} 0 : i32
  return
}
