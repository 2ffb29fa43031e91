// Definitions for the calls that LLVM's back end adds to generated code.
#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace inlay {

/// Adds hidden definitions of the C library functions that code generation may call for `module`,
/// each in a section of its own for --gc-sections. Call it after the optimization pipeline, which
/// may introduce such calls, and before code generation.
void linkSupportFunctions(llvm::Module &module);

} // namespace inlay
