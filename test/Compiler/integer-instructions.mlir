// Each level multiplies bytes with the fastest instruction that is exact for the weights.
// DEFINE: %{asm} = inlay-compile %s --verify-each --stop-after asm --target
// RUN: %{asm} x86-64-v3 | FileCheck %s --check-prefix=AVX2
// RUN: sed s/-64/-65/ %s > %t.mlir
// RUN: inlay-compile %t.mlir --stop-after asm --target x86-64-v3 | FileCheck %s --check-prefix=WIDE --implicit-check-not=vpmaddubsw
// RUN: %{asm} x86-64-v3-vnni | FileCheck %s --check-prefix=VNNI256 --implicit-check-not=vpmadd
// RUN: %{asm} x86-64-v4-vnni | FileCheck %s --check-prefix=VNNI512 --implicit-check-not=vpmadd

// AVX2: vpmaddubsw {{.*}}%ymm
// WIDE: vpmaddwd {{.*}}%ymm
// VNNI256: {vex} vpdpbusd {{.*}}%ymm
// VNNI512: vpdpbusd {{.*}}%zmm

func.func @product(%x: tensor<24x256xi8>) -> tensor<24x64xi32> {
  %w = inlay.weight "w" = (dense<-64> : tensor<256x64xi8>) : tensor<256x64xi8>
  %a = inlay.dequantize unsigned %x : (tensor<24x256xi8>) -> tensor<24x256xi32>
  %b = inlay.dequantize %w : (tensor<256x64xi8>) -> tensor<256x64xi32>
  %y = inlay.matmul %a, %b : tensor<24x256xi32>, tensor<256x64xi32> -> tensor<24x64xi32>
  return %y : tensor<24x64xi32>
}
