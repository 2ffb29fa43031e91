// As in registers.mlir: the loop over the chunks of a block-quantized product spills nothing, and
// multiplies by the level's instruction.
// DEFINE: %{level} =
// DEFINE: %{name} =
// DEFINE: %{check} = inlay-compile %s --weights int4 --activations int8 --stop-after asm --target %{level} | \
// DEFINE:   awk '/%{name}/ { seen = 1 } seen == 1 && !ended; seen && /^\t(j|b\.)/ { ended = 1 }' | \
// DEFINE:   FileCheck %s -DNAME=%{name} --implicit-check-not='{{%%rsp|\[sp}}'

// CHECK-COUNT-48: [[NAME]]

// REDEFINE: %{level} = x86-64-v3
// REDEFINE: %{name} = vpmaddubsw
// RUN: %{check}
// REDEFINE: %{level} = x86-64-v4
// RUN: %{check}
// REDEFINE: %{level} = x86-64-v3-vnni
// REDEFINE: %{name} = vpdpbusd
// RUN: %{check}
// REDEFINE: %{level} = x86-64-v4-vnni
// RUN: %{check}
// REDEFINE: %{level} = aarch64-dotprod
// REDEFINE: %{name} = sdot
// RUN: %{check}
// REDEFINE: %{level} = aarch64-i8mm
// REDEFINE: %{name} = usmmla
// RUN: %{check}
func.func @layer(%x: tensor<120x1024xf32>) -> tensor<120x64xf32> {
  %w = inlay.constant dense<0.5> : tensor<1024x64xf32>
  %y = inlay.matmul %x, %w : tensor<120x1024xf32>, tensor<1024x64xf32> -> tensor<120x64xf32>
  return %y : tensor<120x64xf32>
}
