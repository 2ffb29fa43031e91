// What the verifiers of matrix products, convolution and attention refuse.
// RUN: inlay-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{operands must have rank 2 or more, but one has 1}}
  %0 = inlay.matmul %x, %y : tensor<4xf32>, tensor<4xf32> -> tensor<1xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<1x4x3xf32>) {
  // expected-error @below {{each operand must have rank 2, but has 3}}
  %0 = inlay.matmul %x, %y : tensor<2x4xf32>, tensor<1x4x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<5x3xf32>) {
  // expected-error @below {{rhs must have shape [4, 3], but has [5, 3]}}
  %0 = inlay.matmul %x, %y : tensor<2x4xf32>, tensor<5x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2x4xf32>, %y: tensor<3x4x3xf32>) {
  // expected-error @below {{batch sizes must be equal or 1}}
  %0 = inlay.matmul %x, %y : tensor<2x2x4xf32>, tensor<3x4x3xf32> -> tensor<3x2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<4x3xf32>) {
  // expected-error @below {{result must have shape [2, 3], but has [2, 4]}}
  %0 = inlay.matmul %x, %y : tensor<2x4xf32>, tensor<4x3xf32> -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%x: tensor<8x4xf32>, %y: tensor<3x4x2xf32>) {
  // expected-error @below {{input must have rank 3, but has 2}}
  %0 = inlay.conv %x, %y window <[3] strides[1] dilations[1] low[0] high[0]> groups 1 : tensor<8x4xf32>, tensor<3x4x2xf32> -> tensor<6x2xf32>
  return
}

// -----

func.func @f(%x: tensor<1x8x4xf32>, %y: tensor<4x2xf32>) {
  // expected-error @below {{filter must have rank 3, but has 2}}
  %0 = inlay.conv %x, %y window <[3] strides[1] dilations[1] low[0] high[0]> groups 1 : tensor<1x8x4xf32>, tensor<4x2xf32> -> tensor<1x6x2xf32>
  return
}

// -----

func.func @f(%x: tensor<1x8x4xf32>, %y: tensor<3x1x2xf32>) {
  // expected-error @below {{3 groups must divide the channels, which are 4 and 2}}
  %0 = inlay.conv %x, %y window <[3] strides[1] dilations[1] low[0] high[0]> groups 3 : tensor<1x8x4xf32>, tensor<3x1x2xf32> -> tensor<1x6x2xf32>
  return
}

// -----

func.func @f(%x: tensor<1x8x4xf32>, %y: tensor<3x4x2xf32>) {
  // expected-error @below {{filter must have shape [3, 2, 2], but has [3, 4, 2]}}
  %0 = inlay.conv %x, %y window <[3] strides[1] dilations[1] low[0] high[0]> groups 2 : tensor<1x8x4xf32>, tensor<3x4x2xf32> -> tensor<1x6x2xf32>
  return
}

// -----

func.func @f(%x: tensor<1x8x4xf32>, %y: tensor<3x4x2xf32>) {
  // expected-error @below {{result must have shape [1, 6, 2], but has [1, 8, 2]}}
  %0 = inlay.conv %x, %y window <[3] strides[1] dilations[1] low[0] high[0]> groups 1 : tensor<1x8x4xf32>, tensor<3x4x2xf32> -> tensor<1x8x2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<4x3xf32>, %z: tensor<3x5xf32>, %w: tensor<2x3xf32>) {
  // expected-error @below {{key must have shape [3, 4], but has [4, 3]}}
  %0 = inlay.attention %x, %y, %z bias %w scale 1.0 : (tensor<2x4xf32>, tensor<4x3xf32>, tensor<3x5xf32>, tensor<2x3xf32>) -> tensor<2x5xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<3x4xf32>, %z: tensor<3x5xf32>, %w: tensor<2x2xf32>) {
  // expected-error @below {{bias must broadcast to [2, 3], but has shape [2, 2]}}
  %0 = inlay.attention %x, %y, %z bias %w scale 1.0 : (tensor<2x4xf32>, tensor<3x4xf32>, tensor<3x5xf32>, tensor<2x2xf32>) -> tensor<2x5xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<3x4xf32>, %z: tensor<3x5xf32>, %w: tensor<1x3xf32>) {
  // expected-error @below {{result must have shape [2, 5], but has [2, 4]}}
  %0 = inlay.attention %x, %y, %z bias %w scale 1.0 : (tensor<2x4xf32>, tensor<3x4xf32>, tensor<3x5xf32>, tensor<1x3xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%x: tensor<4x17xf32>) {
  // expected-error @below {{result must have shape [2, 4, 16], but has [1, 4, 16]}}
  %0 = inlay.pack %x : tensor<4x17xf32> -> tensor<1x4x16xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>, %y: tensor<1x4x16xf32>) {
  // expected-error @below {{input must have the window's 1 axes and one more, but has rank 1}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> : tensor<4xf32>, tensor<1x4x16xf32> -> tensor<3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<4x16xf32>) {
  // expected-error @below {{panels must have rank 3, but has 2}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> : tensor<2x4xf32>, tensor<4x16xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<1x4x16xf32>) {
  // expected-error @below {{result must have rank 2, but has 1}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> : tensor<2x4xf32>, tensor<1x4x16xf32> -> tensor<6xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<1x4x16xf32>) {
  // expected-error @below {{panels must have shape [2, 4, 16], but has [1, 4, 16]}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> : tensor<2x4xf32>, tensor<1x4x16xf32> -> tensor<2x17xf32>
  return
}
