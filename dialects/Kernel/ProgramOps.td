// The ops of an entry function, and those by which a kernel reaches what the ABI gives it.
include "Kernel/Base.td"
include "Kernel/Space.td"
include "mlir/Dialect/LLVMIR/LLVMOpBase.td"
include "mlir/IR/SymbolInterfaces.td"

def Kernel_BufferOp : Kernel_Op<"buffer"> {
  let summary = "A tensor's memory";
  let description = [{
    `position` is the number of an input, of an output, of a pointer to state or of a tensor in an
    updatable `part`; or an offset in bytes into the frozen weights or the arena. The arena's
    planner sets the last. A buffer that a body declares does not outlast one run of that body.

    `row_offsets` is an i64 for each row of the batch: the bytes from the adapter's tensor `position` to
    that row's own. Its address is null in an execution whose rows all have one adapter.
  }];
  let arguments = (ins Kernel_Space:$space, OptionalAttr<I64Attr>:$position,
                       OptionalAttr<I64Attr>:$part, Inlay_DimAttr:$bytes);
  let results = (outs Res<Kernel_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "$space (`part` $part^)? (`at` $position^)? `bytes` $bytes attr-dict";
}

def Kernel_ViewOp : Kernel_Op<"view", [Pure]> {
  let summary = "A view whose first element lies `offset` elements into a buffer";
  let arguments = (ins Kernel_Buffer:$buffer, Inlay_DimAttr:$offset);
  let results = (outs Kernel_View:$result);
  let assemblyFormat = "$buffer `offset` $offset attr-dict `:` type($result)";
}

def Kernel_DispatchOp : Kernel_Op<"dispatch", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "One step: runs all tasks of a kernel, which writes its last view";
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<Kernel_View>:$views);
  let assemblyFormat = "$callee `(` $views `)` attr-dict `:` type($views)";
}

def Kernel_LoopOp : Kernel_Op<"loop", [NoTerminator, SingleBlock, NoRegionArguments]> {
  let summary = "Repeats steps up to `count` times, and while the byte in `condition` is not 0";
  let description = [{
    The symbol `iteration` counts from 0. The symbol `parity` is the number of finished iterations
    modulo 2, also after the loop: it picks the current half of a carried tensor's buffer.
  }];
  let arguments = (ins Inlay_DimAttr:$iteration, Inlay_DimAttr:$parity,
                       OptionalAttr<Inlay_DimAttr>:$count, Optional<Kernel_View>:$condition);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $iteration `parity` $parity (`to` $count^)? (`while` $condition^ `:` type($condition))?
    attr-dict-with-keyword $region
  }];
}

def Kernel_IfOp : Kernel_Op<"if", [NoTerminator, SingleBlock, NoRegionArguments]> {
  let summary = "Runs the first steps if the byte in `condition` is not 0, and else the second";
  let arguments = (ins Kernel_View:$condition);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = [{
    $condition `:` type($condition) attr-dict-with-keyword $thenRegion `else` $elseRegion
  }];
}

def Kernel_AddressOp : Kernel_Op<"address", [Pure]> {
  let summary = "The address of a view's first element";
  let arguments = (ins Kernel_View:$view);
  let results = (outs LLVM_AnyPointer:$result);
  let assemblyFormat = "$view attr-dict `:` type($view) `->` type($result)";
}

def Kernel_ScratchOp : Kernel_Op<"scratch", [Pure]> {
  let summary = "The running thread's own memory, which lasts for one task";
  let arguments = (ins I64Attr:$bytes);
  let results = (outs LLVM_AnyPointer:$result);
  let assemblyFormat = "$bytes attr-dict `:` type($result)";
}

def Kernel_ZerosOp : Kernel_Op<"zeros", [Pure]> {
  let summary = "Read-only zeros, which stand in for a padded element";
  let arguments = (ins I64Attr:$bytes);
  let results = (outs LLVM_AnyPointer:$result);
  let assemblyFormat = "$bytes attr-dict `:` type($result)";
}

def Kernel_FailOp : Kernel_Op<"fail"> {
  let summary = "Makes the execution fail once this step has ended";
  let assemblyFormat = "attr-dict";
}
