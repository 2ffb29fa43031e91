// How LLVM is set up for a CPU level: its target machine, attributes and passes.
#include "Machine.h"

#include "inlay/Backend/Backend.h"
#include "inlay/abi.h"

#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/TargetSelect.h"

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>

using namespace llvm;

namespace inlay {

Expected<std::unique_ptr<TargetMachine>> createMachine(const Target &target) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
    LLVMInitializeX86AsmParser();
  });
  Triple triple(target.triple);
  std::string problem;
  const llvm::Target *backEnd = TargetRegistry::lookupTarget(triple, problem);
  if (!backEnd)
    return createStringError("this LLVM cannot compile for " + target.name + ": " + problem);

  TargetOptions options;
  // Only llvm.fmuladd may be fused, so the code says where rounding happens.
  options.AllowFPOpFusion = FPOpFusion::Standard;
  options.FunctionSections = true;
  options.DataSections = true;
  options.LoopAlignment = 32;
  std::string features = target.getFeatureString() + (target.isArm() ? ",+reserve-x18" : "");
  return std::unique_ptr<TargetMachine>(
      backEnd->createTargetMachine(triple, target.cpu, features, options, Reloc::PIC_,
                                   CodeModel::Small, CodeGenOptLevel::Default));
}

static void setOption(StringRef name, bool value) {
  if (cl::Option *option = cl::getRegisteredOptions().lookup(name))
    static_cast<cl::opt<bool> *>(option)->setValue(value);
}

void setGlobalOptions(const Target &target) {
  // Skylake's servers, the commonest CPUs with AVX-512, decode a loop anew on each turn if one of
  // its branches touches a 32-byte boundary.
  setOption("x86-branches-within-32B-boundaries", target.has("avx512f"));
  // It regroups integer sums to shorten their chains, which spills a register tile.
  setOption("x86-machine-combiner", false);
}

// These keep the convention and the guarantees that abi.h states.
void addFunctionAttributes(Module &module, const Target &target) {
  std::string vectorBits = std::to_string(target.vectorBytes * 8);
  // An object that embeds this code states that it has landing pads and signs return addresses.
  // CPUs without those features take the instructions for no-ops.
  if (!target.isArm())
    module.setModuleFlag(Module::Min, "cf-protection-branch", 1);
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    if (target.isArm()) {
      function.addFnAttr("branch-target-enforcement");
      function.addFnAttr("sign-return-address", "non-leaf");
    }
    function.setDoesNotThrow();
    function.setUWTableKind(UWTableKind::None);
    // There is no C library to call.
    function.addFnAttr("no-builtins");
    // Left alone, LLVM splits 512-bit vectors in two.
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
    // A large frame must not step over the stack's guard page.
    function.addFnAttr("probe-stack", "inline-asm");
    // Windows writes below the stack pointer.
    function.addFnAttr(llvm::Attribute::NoRedZone);
    // Spills come on top of what was checked before LLVM.
    function.addFnAttr("warn-stack-size", std::to_string(INLAY_ABI_MAX_FRAME_BYTES));
  }
}

void runPasses(Module &module, TargetMachine &machine, StringRef pipeline) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  ModulePassManager passes;
  if (Error error = builder.parsePassPipeline(passes, pipeline))
    reportFatalInternalError(std::move(error));
  passes.run(module, modules);
}

/// It allocates nothing, since memory may be what ran out.
[[noreturn]] static void exitWithReason(void * /*context*/, const char *reason, bool /*crash*/) {
  std::fprintf(stderr, "error: the compiler cannot go on: %s\n", reason);
  sys::RunInterruptHandlers();
  std::_Exit(1);
}

void exitOnFatalErrors() {
  install_fatal_error_handler(exitWithReason);
  install_bad_alloc_error_handler(exitWithReason);
  std::set_new_handler([] { exitWithReason(nullptr, "out of memory", false); });
}

} // namespace inlay
