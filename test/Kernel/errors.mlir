// RUN: inlay-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{a view must have a stride for each of its 2 sizes, but has 1}}
func.func private @strides(!kernel.view<f32 [2, 3] by [1]>)

// -----

!v = !kernel.view<f32 [4] by [1]>
func.func @rank(%y: !v) {
  // expected-error @+1 {{output must have rank 2 or more, but has 1}}
  kernel.map ins (%y : !v) into %y : !v {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

!v = !kernel.view<f32 [2, 4] by [4, 1]>
!row = !kernel.view<f32 [1, 4] by [0, 1]>
func.func @input(%x: !row, %y: !v) {
  // expected-error @+1 {{inputs must have the output's sizes, [2, 4], but one has [1, 4]}}
  kernel.map ins (%x : !row) into %y : !v {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

!v = !kernel.view<f32 [2, 4] by [4, 1]>
func.func @sources(%y: !v) {
  // expected-error @+1 {{must have 1 sources, with ranks that fit the output}}
  kernel.softmax into %y : !v {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

!v = !kernel.view<f32 [2, 4] by [4, 1]>
func.func @tile(%y: !v) {
  // expected-error @+1 {{offsets, sizes, block and tile must have the domain's rank, 1, but one has 2}}
  kernel.softmax of (%y : !v) into %y : !v attributes {tile = array<i64: 1, 4>} {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

!v = !kernel.view<f32 [2, 4] by [4, 1]>
func.func @region(%y: !v) {
  // expected-error @+1 {{region must take 2 arguments and yield 'f32'}}
  kernel.softmax of (%y : !v) ins (%y : !v) into %y : !v {
  ^bb0(%a: f32):
    inlay.yield %a : f32
  }
  return
}

// -----

!v = !kernel.view<f32 [4] by [1]>
func.func @callee(%y: !v) {
  // expected-error @+1 {{@missing must be a function that takes these views}}
  kernel.dispatch @missing(%y) : !v
  return
}
