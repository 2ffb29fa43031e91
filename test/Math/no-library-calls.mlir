// No target is left with a call to a library: the object file has no undefined symbol, apart from
// __truncsfbf2, which linkSupportFunctions defines.

// DEFINE: %{target} =
// DEFINE: %{llc} =
// DEFINE: %{check} = inlay-opt %s --inlay-set-target=level=%{target} --inlay-expand-math \
// DEFINE:   | mlir-opt --convert-scf-to-cf --convert-to-llvm | mlir-translate --mlir-to-llvmir \
// DEFINE:   | opt -passes='instcombine<no-verify-fixpoint>' \
// DEFINE:   | llc %{llc} -filetype=obj -o %t.o && llvm-nm %t.o | grep -v __truncsfbf2 \
// DEFINE:   | FileCheck %s --implicit-check-not=' U '

// REDEFINE: %{target} = x86-64
// REDEFINE: %{llc} = -mtriple=x86_64-linux-gnu -mcpu=x86-64
// RUN: %{check}

// REDEFINE: %{target} = x86-64-v2
// REDEFINE: %{llc} = -mtriple=x86_64-linux-gnu -mcpu=x86-64-v2
// RUN: %{check}

// REDEFINE: %{target} = x86-64-v3
// REDEFINE: %{llc} = -mtriple=x86_64-linux-gnu -mcpu=x86-64-v3
// RUN: %{check}

// REDEFINE: %{target} = x86-64-v4
// REDEFINE: %{llc} = -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4
// RUN: %{check}

// REDEFINE: %{target} = aarch64
// REDEFINE: %{llc} = -mtriple=aarch64-linux-gnu
// RUN: %{check}

// CHECK: T every_function

!v = vector<3xf32>
func.func @every_function(%v0: !v, %n: vector<3xi32>) -> !v {
  %v1 = math.exp %v0 : !v
  %v2 = math.exp2 %v1 : !v
  %v3 = math.expm1 %v2 : !v
  %v4 = math.sinh %v3 : !v
  %v5 = math.cosh %v4 : !v
  %v6 = math.tanh %v5 : !v
  %v7 = math.erf %v6 : !v
  %v8 = math.log %v7 : !v
  %v9 = math.log2 %v8 : !v
  %v10 = math.log10 %v9 : !v
  %v11 = math.log1p %v10 : !v
  %v12 = math.asinh %v11 : !v
  %v13 = math.acosh %v12 : !v
  %v14 = math.atanh %v13 : !v
  %v15 = math.sin %v14 : !v
  %v16 = math.cos %v15 : !v
  %v17 = math.tan %v16 : !v
  %v18 = math.asin %v17 : !v
  %v19 = math.acos %v18 : !v
  %v20 = math.atan %v19 : !v
  %v21 = math.floor %v20 : !v
  %v22 = math.fma %v21, %v0, %v0 : !v
  %v23 = math.ceil %v22 : !v
  %v24 = math.fma %v23, %v0, %v0 : !v
  %v25 = math.trunc %v24 : !v
  %v26 = math.fma %v25, %v0, %v0 : !v
  %v27 = math.round %v26 : !v
  %v28 = math.fma %v27, %v0, %v0 : !v
  %v29 = math.roundeven %v28 : !v
  %v30 = math.rsqrt %v29 : !v
  %v31 = inlay.gelu %v30 : !v
  %v32 = math.powf %v31, %v0 : !v
  %v33 = math.atan2 %v32, %v0 : !v
  %v34 = math.fpowi %v33, %n : !v, vector<3xi32>
  %v35 = arith.maximumf %v34, %v0 : !v
  %v36 = arith.minnumf %v35, %v0 : !v
  return %v36 : !v
}

func.func @doubles(%v0: f64) -> f64 {
  %v1 = math.erf %v0 : f64
  %v2 = math.round %v1 : f64
  %v3 = math.sin %v2 : f64
  %v4 = math.floor %v3 : f64
  %v5 = math.log %v4 : f64
  %v6 = math.ceil %v5 : f64
  %v7 = math.powf %v6, %v0 : f64
  return %v7 : f64
}

func.func @f16(%from: !llvm.ptr, %to: !llvm.ptr, %d: f64, %n: i64) -> f64 {
  %x = llvm.load %from : !llvm.ptr -> f16
  %a = arith.truncf %d : f64 to f16
  %b = arith.sitofp %n : i64 to f16
  %less = arith.cmpf olt, %a, %b : f16
  %c = arith.select %less, %x, %a : f16
  llvm.store %c, %to : f16, !llvm.ptr
  %sum = arith.addf %c, %b : f16
  %r = arith.extf %sum : f16 to f64
  return %r : f64
}

func.func @bf16(%from: !llvm.ptr, %to: !llvm.ptr, %d: f64, %n: i64) -> f64 {
  %x = llvm.load %from : !llvm.ptr -> bf16
  %a = arith.truncf %d : f64 to bf16
  %b = arith.sitofp %n : i64 to bf16
  %less = arith.cmpf olt, %a, %b : bf16
  %c = arith.select %less, %x, %a : bf16
  llvm.store %c, %to : bf16, !llvm.ptr
  %sum = arith.addf %c, %b : bf16
  %r = arith.extf %sum : bf16 to f64
  return %r : f64
}

func.func @f16_lanes(%from: !llvm.ptr, %to: !llvm.ptr, %d: vector<5xf64>, %n: vector<5xi64>) -> vector<5xf64> {
  %x = llvm.load %from : !llvm.ptr -> vector<5xf16>
  %a = arith.truncf %d : vector<5xf64> to vector<5xf16>
  %b = arith.sitofp %n : vector<5xi64> to vector<5xf16>
  %less = arith.cmpf olt, %a, %b : vector<5xf16>
  %c = arith.select %less, %x, %a : vector<5xi1>, vector<5xf16>
  llvm.store %c, %to : vector<5xf16>, !llvm.ptr
  %sum = arith.addf %c, %b : vector<5xf16>
  %r = arith.extf %sum : vector<5xf16> to vector<5xf64>
  return %r : vector<5xf64>
}

func.func @bf16_lanes(%from: !llvm.ptr, %to: !llvm.ptr, %d: vector<5xf64>, %n: vector<5xi64>) -> vector<5xf64> {
  %x = llvm.load %from : !llvm.ptr -> vector<5xbf16>
  %a = arith.truncf %d : vector<5xf64> to vector<5xbf16>
  %b = arith.sitofp %n : vector<5xi64> to vector<5xbf16>
  %less = arith.cmpf olt, %a, %b : vector<5xbf16>
  %c = arith.select %less, %x, %a : vector<5xi1>, vector<5xbf16>
  llvm.store %c, %to : vector<5xbf16>, !llvm.ptr
  %sum = arith.addf %c, %b : vector<5xbf16>
  %r = arith.extf %sum : vector<5xbf16> to vector<5xf64>
  return %r : vector<5xf64>
}
