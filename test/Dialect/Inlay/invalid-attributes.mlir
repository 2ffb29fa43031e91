// What the parsers and verifiers of the dialect's attributes refuse.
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

// -----

func.func @f() {
  // expected-error @below {{no product multiplies f16 by f16 in groups of 1}}
  %0 = arith.constant {a = #inlay.encoding<f16 x f16 group 1>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{no product multiplies f32 by f16 in groups of 2}}
  %0 = arith.constant {a = #inlay.encoding<f32 x f16 group 2>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{no product multiplies i16 by i9 in groups of 2}}
  %0 = arith.constant {a = #inlay.encoding<i16 x i9 group 2>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{no product multiplies u8 by f32 in groups of 4}}
  %0 = arith.constant {a = #inlay.encoding<u8 x f32 group 4>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{no product multiplies u8 by i8 in groups of 0}}
  %0 = arith.constant {a = #inlay.encoding<u8 x i8 group 0>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{Winograd's method takes 4 or 6 points, and not 5}}
  %0 = arith.constant {a = #inlay.winograd<points = 5>} 0 : i32
  return
}

// -----

func.func @f() {
  // expected-error @below {{a count of pixels cannot be negative}}
  %0 = arith.constant {a = #inlay.winograd<points = 4, fewest_pixels = -1>} 0 : i32
  return
}
