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
  %0 = inlay.pack %x encoding <f32 x f32 group 1> : tensor<4x17xf32> -> tensor<1x4x16xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>, %y: tensor<1x4x16xf32>) {
  // expected-error @below {{input must have the window's 1 axes and one more, but has rank 1}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<4xf32>, tensor<1x4x16xf32> -> tensor<3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<4x16xf32>) {
  // expected-error @below {{panels must have rank 3, but has 2}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<2x4xf32>, tensor<4x16xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<1x4x16xf32>) {
  // expected-error @below {{result must have rank 2, but has 1}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<2x4xf32>, tensor<1x4x16xf32> -> tensor<6xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<1x4x16xf32>) {
  // expected-error @below {{panels must have shape [2, 4, 16], but has [1, 4, 16]}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<2x4xf32>, tensor<1x4x16xf32> -> tensor<2x17xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xi8>, %y: tensor<4x3xi8>) {
  // expected-error @below {{must have one element type, or else an encoding}}
  %0 = inlay.matmul %x, %y : tensor<2x4xi8>, tensor<4x3xi8> -> tensor<2x3xi32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<4x3xf32>) {
  // expected-error @below {{its encoding takes 'i8' and 'i8', and gives 'i32'}}
  %0 = inlay.matmul %x, %y encoding <u8 x i8 group 4> : tensor<2x4xf32>, tensor<4x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<1x4x16xbf16>) {
  // expected-error @below {{its encoding takes 'f32' and 'f16', and gives 'f32'}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f16 group 1> : tensor<2x4xf32>, tensor<1x4x16xbf16> -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<4x16xf32>) {
  // expected-error @below {{its encoding takes 'i8'}}
  %0 = inlay.pack %x encoding <u8 x i8 group 4> : tensor<4x16xf32> -> tensor<1x1x64xf32>
  return
}

// -----

func.func @f(%x: tensor<6x16xi8>) {
  // expected-error @below {{a group of 4 must divide K}}
  %0 = inlay.pack %x encoding <u8 x i8 group 4> : tensor<6x16xi8> -> tensor<1x1x64xi8>
  return
}

// -----

func.func @f(%x: tensor<2x6xi8>, %y: tensor<1x1x64xi8>) {
  // expected-error @below {{a group of 4 must divide the channels}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <u8 x i8 group 4> : tensor<2x6xi8>, tensor<1x1x64xi8> -> tensor<2x3xi32>
  return
}

// -----

func.func @f(%x: tensor<1x8x8x4xf32>, %y: tensor<3x3x4x16xf32>) {
  // expected-error @below {{Winograd's method needs one group, and an encoding}}
  %0 = inlay.conv %x, %y window <[3, 3] strides[1, 1] dilations[1, 1] low[1, 1] high[1, 1]> groups 1 winograd <points = 4> : tensor<1x8x8x4xf32>, tensor<3x3x4x16xf32> -> tensor<1x8x8x16xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>, %y: tensor<1x16x16xf32>) {
  // expected-error @below {{cannot take 4 points for this encoding and window}}
  %0 = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> winograd <points = 4> : tensor<2x4xf32>, tensor<1x16x16xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%x: tensor<1x8x8x4xi16>, %y: tensor<1x72x32xi16>) {
  // expected-error @below {{cannot take 6 points for this encoding and window}}
  %0 = inlay.contract %x, %y window <[1, 3, 3] strides[1, 1, 1] dilations[1, 1, 1] low[0, 1, 1] high[0, 1, 1]> encoding <i9 x i9 group 2> winograd <points = 6> : tensor<1x8x8x4xi16>, tensor<1x72x32xi16> -> tensor<1x8x8x16xi32>
  return
}

// -----

func.func @f(%x: tensor<1x8x8x4xf32>, %y: tensor<1x36x16xf32>) {
  // expected-error @below {{panels must have shape [1, 64, 16], but has [1, 36, 16]}}
  %0 = inlay.contract %x, %y window <[1, 3, 3] strides[1, 1, 1] dilations[1, 1, 1] low[0, 1, 1] high[0, 1, 1]> encoding <f32 x f32 group 1> winograd <points = 4> : tensor<1x8x8x4xf32>, tensor<1x36x16xf32> -> tensor<1x8x8x16xf32>
  return
}

// -----

func.func @f(%x: tensor<4x4xf32>) {
  // expected-error @below {{can hide keys only beside a visible range}}
  %0 = inlay.attention %x, %x, %x hidden -1.0e9 scale 1.0 : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>) {
  // expected-error @below {{result must have shape [2, 1, 6], but has [2, 4]}}
  %0 = inlay.attention_parts %x, %x, %x scale 1.0 : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @f(%codes: tensor<40x8xi8>, %scales: tensor<1x8xf32>) {
  // expected-error @below {{scales must have shape [2, 8], but has [1, 8]}}
  %0 = inlay.dequantize_blocks %codes scales %scales bits 4 block 32 : (tensor<40x8xi8>, tensor<1x8xf32>) -> tensor<40x8xf32>
  return
}

// -----

func.func @f(%x: tensor<2x40xf32>) {
  // expected-error @below {{a fixed last axis of whole chunks}}
  %0 = inlay.quantize_rows %x encoding <i8 x u4 group 4 block 32> : tensor<2x40xf32> -> tensor<2x10xi32>
  return
}

// -----

func.func @f(%x: tensor<2x32xf32>, %codes: tensor<1x4x16xi32>, %scales: tensor<1x1x16xf16>) {
  // expected-error @below {{codes must have shape [1, 6, 16], but has [1, 4, 16]}}
  %0 = inlay.block_contract %x, %codes scales %scales encoding <f32 x u6 group 4 block 32> : (tensor<2x32xf32>, tensor<1x4x16xi32>, tensor<1x1x16xf16>) -> tensor<2x16xf32>
  return
}

// -----

func.func @f(%x: tensor<3x20xf32>, %y: tensor<3x2xf32>, %z: tensor<2x2x16xf32>) {
  // expected-error @below {{base must come from a direct inlay.contract with no other user}}
  %0 = inlay.low_rank %x add %y, %z : (tensor<3x20xf32>, tensor<3x2xf32>, tensor<2x2x16xf32>) -> tensor<3x20xf32>
  return
}

// -----

func.func @f(%x: tensor<3x8xf32>, %y: tensor<2x8x16xf32>, %z: tensor<3x2xf32>, %w: tensor<2x2x16xf32>) {
  %base = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<3x8xf32>, tensor<2x8x16xf32> -> tensor<3x20xf32>
  // expected-error @below {{base must come from a direct inlay.contract with no other user}}
  %0 = inlay.low_rank %base add %z, %w : (tensor<3x20xf32>, tensor<3x2xf32>, tensor<2x2x16xf32>) -> tensor<3x20xf32>
  %1 = inlay.reshape %base : tensor<3x20xf32> -> tensor<60xf32>
  return
}

// -----

func.func @f(%x: tensor<3x8xf32>, %y: tensor<2x8x16xf32>, %z: tensor<2xf32>, %w: tensor<2x2x16xf32>) {
  %base = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<3x8xf32>, tensor<2x8x16xf32> -> tensor<3x20xf32>
  // expected-error @below {{input must have rank 2, but has 1}}
  %0 = inlay.low_rank %base add %z, %w : (tensor<3x20xf32>, tensor<2xf32>, tensor<2x2x16xf32>) -> tensor<3x20xf32>
  return
}

// -----

func.func @f(%x: tensor<3x8xf32>, %y: tensor<2x8x16xf32>, %z: tensor<3x2xf32>, %w: tensor<2x4x16xf32>) {
  %base = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<3x8xf32>, tensor<2x8x16xf32> -> tensor<3x20xf32>
  // expected-error @below {{panels must have shape [2, 2, 16], but has [2, 4, 16]}}
  %0 = inlay.low_rank %base add %z, %w : (tensor<3x20xf32>, tensor<3x2xf32>, tensor<2x4x16xf32>) -> tensor<3x20xf32>
  return
}

// -----

func.func @f(%x: tensor<3x8xf32>, %y: tensor<2x8x16xf32>, %z: tensor<3x2xf32>, %w: tensor<2x2x16xf32>) {
  %base = inlay.contract %x, %y window <[1] strides[1] dilations[1] low[0] high[0]> encoding <f32 x f32 group 1> : tensor<3x8xf32>, tensor<2x8x16xf32> -> tensor<3x20xf32>
  // expected-error @below {{result must have shape [3, 20], but has [3, 32]}}
  %0 = inlay.low_rank %base add %z, %w : (tensor<3x20xf32>, tensor<3x2xf32>, tensor<2x2x16xf32>) -> tensor<3x32xf32>
  return
}
