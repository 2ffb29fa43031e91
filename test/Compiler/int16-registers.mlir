// As in registers.mlir: the inner loop of a scaled product keeps its sums in registers.
// DEFINE: %{level} =
// DEFINE: %{kind} =
// DEFINE: %{check} = inlay-compile %s --activations int16 --stop-after asm --target %{level} | \
// DEFINE:   awk '/pmaddwd|dpwssd/ { seen = 1 } seen == 1 && !ended; seen && /^\tj/ { ended = 1 }' > %t && \
// DEFINE:   FileCheck %s --check-prefix=%{kind} < %t && FileCheck %s < %t

// CHECK-NOT: %rsp

// REDEFINE: %{level} = x86-64-v3
// REDEFINE: %{kind} = PAIRS
// RUN: %{check}
// REDEFINE: %{level} = x86-64-v4
// RUN: %{check}
// PAIRS-COUNT-40: vpmaddwd

// REDEFINE: %{level} = x86-64-v3-vnni
// REDEFINE: %{kind} = VNNI
// RUN: %{check}
// REDEFINE: %{level} = x86-64-v4-vnni
// RUN: %{check}
// VNNI-NOT: vpaddd
// VNNI-COUNT-40: vpdpwssd
func.func @layer(%x: tensor<96x1024xf32>) -> tensor<96x64xf32> {
  %w = inlay.constant dense<0.5> : tensor<1024x64xf32>
  %y = inlay.matmul %x, %w : tensor<96x1024xf32>, tensor<1024x64xf32> -> tensor<96x64xf32>
  return %y : tensor<96x64xf32>
}
