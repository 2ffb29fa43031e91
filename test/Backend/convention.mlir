// Code keeps the guarantees of abi.h: no red zone, probes in order, and x18 untouched.
// RUN: inlay-test-backend %s --action=asm --level=x86-64-v3 | FileCheck %s --check-prefix=X86 --implicit-check-not='-{{[0-9]+}}(%%rsp'
// RUN: inlay-test-backend %s --action=asm --level=aarch64 | FileCheck %s --check-prefix=ARM --implicit-check-not='{{[xw]}}18'

// A leaf with a small frame, which System V lets lie below the stack pointer.
// X86-LABEL: entry_leaf:
// X86: subq ${{[0-9]+}}, %rsp
llvm.func @entry_leaf(%data: !llvm.ptr) -> i32 {
  %count = llvm.mlir.constant(8 : i64) : i64
  %slot = llvm.alloca %count x i32 : (i64) -> !llvm.ptr
  %value = llvm.load %data : !llvm.ptr -> i32
  llvm.store volatile %value, %slot : i32, !llvm.ptr
  llvm.return %value : i32
}

// X86-LABEL: entry_pages:
// X86: subq $4096, %rsp
// X86-NEXT: movq $0, (%rsp)
// X86-NEXT: subq $4096, %rsp
// X86-NEXT: movq $0, (%rsp)
// ARM-LABEL: entry_pages:
// ARM: sub sp, sp, #1, lsl #12
// ARM-NEXT: xzr, [sp]
llvm.func @entry_pages(%data: !llvm.ptr) -> i32 {
  %count = llvm.mlir.constant(2500 : i64) : i64
  %slot = llvm.alloca %count x i32 : (i64) -> !llvm.ptr
  %value = llvm.load %data : !llvm.ptr -> i32
  llvm.store volatile %value, %slot : i32, !llvm.ptr
  llvm.return %value : i32
}

// More values are alive at once than there are registers.
// ARM-LABEL: entry_pressure:
// ARM: x17
llvm.func @entry_pressure(%data: !llvm.ptr) -> i32 {
  %values = llvm.load volatile %data : !llvm.ptr -> !llvm.array<32 x i64>
  llvm.store volatile %values, %data : !llvm.array<32 x i64>, !llvm.ptr
  %zero = llvm.mlir.constant(0 : i32) : i32
  llvm.return %zero : i32
}
