// The compiler stops after each phase, and prints the IR of that point.
// DEFINE: %{stop} = inlay-compile %s --verify-each --target x86-64-v3 --stop-after
// RUN: %{stop} import | FileCheck %s --check-prefix=IMPORT
// RUN: %{stop} optimize | FileCheck %s --check-prefix=IMPORT
// RUN: %{stop} prepare | FileCheck %s --check-prefix=PREPARE
// RUN: %{stop} bake | FileCheck %s --check-prefix=BAKED --implicit-check-not=prepare --implicit-check-not=inlay.weight
// RUN: %{stop} kernels | inlay-opt | FileCheck %s --check-prefix=GRAPH
// RUN: %{stop} tile | inlay-opt | FileCheck %s --check-prefix=GRAPH
// RUN: %{stop} vectorize | FileCheck %s --check-prefix=VECTOR
// RUN: %{stop} llvm-dialect | FileCheck %s --check-prefix=DIALECT --implicit-check-not=func.func
// RUN: %{stop} llvm | FileCheck %s --check-prefix=LLVM
// RUN: %{stop} asm -o %t.s | count 0
// RUN: FileCheck %s --check-prefix=ASM < %t.s

// IMPORT: func.func @phases(
// IMPORT: inlay.weight "w"
// IMPORT: inlay.transpose
// PREPARE-DAG: inlay.prepare @prepare::
// PREPARE-DAG: module @prepare
// BAKED: inlay.stored at 0
// GRAPH: @phases
// VECTOR: arith.addf {{.*}} : vector<
// DIALECT: llvm.func
// LLVM: target triple = "x86_64-unknown-linux-gnu"
// LLVM: fadd <
// ASM: vaddps {{.*}}%ymm

func.func @any_name(%x: tensor<2x64xf32>) -> tensor<2x64xf32> {
  %w = inlay.weight "w" = (dense<1.5> : tensor<64x2xf32>) : tensor<64x2xf32>
  %t = inlay.transpose %w [1, 0] : tensor<64x2xf32> -> tensor<2x64xf32>
  %y = inlay.map (%x, %t : tensor<2x64xf32>, tensor<2x64xf32>) -> tensor<2x64xf32> {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    inlay.yield %sum : f32
  }
  return %y : tensor<2x64xf32>
}
