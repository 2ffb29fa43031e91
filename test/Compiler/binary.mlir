// Each model becomes a graph of the binary, whose bytes do not depend on the folder.
// RUN: rm -rf %t && split-file %s %t && cd %t
// RUN: inlay-compile one.mlir prepare.mlir --verify-each --timings -o a.inlay 2> timings | FileCheck %s
// RUN: FileCheck %s --check-prefix=TIMINGS < timings
// RUN: cd / && inlay-compile %t/one.mlir %t/prepare.mlir --quiet -o %t/b.inlay 2>&1 | count 0
// RUN: cmp %t/a.inlay %t/b.inlay
// RUN: inlay-inspect %t/a.inlay | FileCheck %s --check-prefix=INSPECT

// Weights are prepared here even where the code is for another machine.
// RUN: inlay-compile %t/prepare.mlir --target aarch64 -o %t/c.inlay | FileCheck %s --check-prefix=ARM

// CHECK: a.inlay: 2 graphs, {{[0-9]+}} steps, {{.*}} kB of {{.*}} code, 0.1 kB of weights, in {{.*}} s
// ARM: c.inlay: 1 graph, {{.*}} of aarch64 code, 0.1 kB of weights
// TIMINGS: import {{.*}} s
// TIMINGS: write {{.*}} s
// TIMINGS-NEXT: total {{.*}} s
// INSPECT: one
// INSPECT: pixels{{.*}}{{u8|uint8}}
// INSPECT: input1
// INSPECT: output0
// INSPECT: prepare
// INSPECT: table

//--- one.mlir
func.func @f(%x: tensor<2x3xi8> {inlay.name = "pixels", inlay.unsigned}, %unused: tensor<4xf32>)
    -> tensor<3x2xi8> {
  %y = inlay.transpose %x [1, 0] : tensor<2x3xi8> -> tensor<3x2xi8>
  return %y : tensor<3x2xi8>
}

//--- prepare.mlir
func.func @f() -> (tensor<2x1xf32> {inlay.name = "table"}) {
  %w = inlay.weight "w" = (dense<[[1.0, 2.0]]> : tensor<1x2xf32>) : tensor<1x2xf32>
  %y = inlay.transpose %w [1, 0] : tensor<1x2xf32> -> tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}
