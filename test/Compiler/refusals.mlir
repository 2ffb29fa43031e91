// A refusal is one line and status 1. It leaves no output, and harms no file.
// RUN: rm -rf %t && split-file %s %t && cd %t && mkdir out && echo old > out/model.inlay
// DEFINE: %{status} = sh -c 'inlay-compile "$@" 2>&1; echo status $?' --
// DEFINE: %{refuse} = %{status} -o out/model.inlay
// CHECK: inlay-compile: error: {{.*}}[[TEXT]]
// CHECK-NEXT: status 1

// RUN: %{refuse} absent.onnx | FileCheck %s -DTEXT=absent.onnx
// RUN: %{refuse} lite.onnx | FileCheck %s -DTEXT="'lite.onnx' is not a valid TFLite model"
// RUN: %{refuse} empty.mlir | FileCheck %s -DTEXT="'empty.mlir' holds no graph"
// RUN: %{refuse} syntax.mlir | FileCheck %s -DTEXT="syntax.mlir:1:14: expected"
// RUN: %{refuse} node.mlir | FileCheck %s -DTEXT="node '/fc/T' (Transpose): 'inlay.transpose' op"
// RUN: %{refuse} scalar.mlir | FileCheck %s -DTEXT="must be tensors that the inlay dialect takes, but one is 'f32'"
// RUN: %{refuse} declaration.mlir | FileCheck %s -DTEXT="is not a graph"
// RUN: %{refuse} stored.mlir | FileCheck %s -DTEXT="'inlay.stored' op cannot be part of a model's graph"
// RUN: %{refuse} names.mlir | FileCheck %s -DTEXT="two inputs are named 'input1'"
// RUN: %{refuse} short.mlir other/short.mlir | FileCheck %s -DTEXT="'short.mlir' and 'other/short.mlir' would both be the graph 'short'"
// RUN: %{refuse} short.mlir --dim seq=3 | FileCheck %s -DTEXT=seq

// This one fails after the output has been opened.
// RUN: %{refuse} short.mlir | FileCheck %s -DTEXT="cannot read weight 'w' from 'weights.bin': the file ends before byte 402"
// RUN: ls -A out | count 1
// RUN: grep -x old out/model.inlay

// RUN: %{status} short.mlir -o absent/model.inlay | FileCheck %s -DTEXT=absent/model.inlay
// RUN: %{status} short.mlir -o ./short.mlir | FileCheck %s -DTEXT="the output './short.mlir' is the input 'short.mlir'"
// RUN: ln -s weights.bin link
// RUN: %{status} short.mlir --stop-after import -o link | FileCheck %s -DTEXT="the output 'link' is the input 'weights.bin'"
// RUN: grep -x precious weights.bin

//--- lite.onnx
0000TFL3
//--- empty.mlir
module {}
//--- syntax.mlir
func.func @f(, ) {}
//--- node.mlir
func.func @f(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = inlay.transpose %x [1, 0] : tensor<2x3xf32> -> tensor<2x3xf32> loc("/fc/T"("Transpose"))
  return %y : tensor<2x3xf32>
}
//--- scalar.mlir
func.func @f(%x: f32) -> f32 {
  return %x : f32
}
//--- declaration.mlir
func.func private @f()
//--- stored.mlir
func.func @f() -> tensor<4xf32> {
  %w = inlay.stored at 64 : tensor<4xf32>
  return %w : tensor<4xf32>
}
//--- names.mlir
func.func @f(%x: tensor<4xf32> {inlay.name = "input1"}, %y: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
//--- short.mlir
func.func @f() -> tensor<100xf32> {
  %w = inlay.weight "w" from "weights.bin" at 2 : tensor<100xf32>
  return %w : tensor<100xf32>
}
//--- other/short.mlir
func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  return %x : tensor<4xf32>
}
//--- weights.bin
precious
