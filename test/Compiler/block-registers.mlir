// The loop over the chunks of a block-quantized product multiplies by the level's instruction. With
// the 32 registers of AVX-512 it holds the totals beside a chunk's sums, and spills nothing.
// DEFINE: %{level} =
// DEFINE: %{name} =
// DEFINE: %{check} = inlay-compile %s --weights int4 --activations int8 --stop-after asm --target %{level} | \
// DEFINE:   awk '/%{name}/ { seen = 1 } seen == 1 && !ended; seen && /^\t(j|b\.)/ { ended = 1 }' | \
// DEFINE:   FileCheck %s -DNAME=%{name}

// CHECK-COUNT-48: [[NAME]]

// REDEFINE: %{name} = vpmaddubsw
// REDEFINE: %{level} = x86-64-v3
// RUN: %{check}
// REDEFINE: %{level} = x86-64-v4
// RUN: %{check} --implicit-check-not=%%rsp
// REDEFINE: %{name} = vpdpbusd
// REDEFINE: %{level} = x86-64-v3-vnni
// RUN: %{check}
// REDEFINE: %{level} = x86-64-v4-vnni
// RUN: %{check} --implicit-check-not=%%rsp
// REDEFINE: %{name} = sdot
// REDEFINE: %{level} = aarch64-dotprod
// RUN: %{check}
// REDEFINE: %{name} = usmmla
// REDEFINE: %{level} = aarch64-i8mm
// RUN: %{check}
func.func @layer(%x: tensor<120x1024xf32>) -> tensor<120x64xf32> {
  %w = inlay.constant dense<0.5> : tensor<1024x64xf32>
  %y = inlay.matmul %x, %w : tensor<120x1024xf32>, tensor<1024x64xf32> -> tensor<120x64xf32>
  return %y : tensor<120x64xf32>
}
