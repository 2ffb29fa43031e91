// Takes a test's function from MLIR text to callable code.
#include "Jit.h"

#include "inlay/Dialect/Inlay/Ops.h"
#include "inlay/Math/Passes.h"
#include "inlay/Math/Support.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/TargetSelect.h"

namespace inlay::test {
namespace {

const llvm::ExitOnError orExit("math test: ");

void require(bool condition, const std::string &problem) {
  if (!condition)
    orExit(llvm::createStringError(problem));
}

void replaceAll(std::string &text, const std::string &from, const std::string &to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at))
    text.replace(at, from.size(), to);
}

llvm::orc::ThreadSafeModule lower(const std::string &text, const Target &target) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<InlayDialect, mlir::arith::ArithDialect, mlir::LLVM::LLVMDialect,
                      mlir::math::MathDialect>();
  context.allowUnregisteredDialects();
  mlir::registerBuiltinDialectTranslation(context);
  mlir::registerLLVMDialectTranslation(context);
  auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
  require(static_cast<bool>(module), "cannot parse " + text);
  module->walk([&](mlir::Operation *op) {
    if (op->getName().getStringRef() != "test.exp_of_non_positive")
      return;
    mlir::OpBuilder builder(op);
    op->getResult(0).replaceAllUsesWith(
        buildExpOfNonPositive(builder, op->getLoc(), op->getOperand(0), target));
    op->erase();
  });

  mlir::PassManager passes(&context);
  setTarget(*module, target);
  passes.addPass(createExpandMath());
  passes.addPass(mlir::createSCFToControlFlowPass());
  passes.addPass(mlir::createConvertControlFlowToLLVMPass());
  passes.addPass(mlir::createConvertMathToLLVMPass());
  passes.addPass(mlir::createArithToLLVMConversionPass());
  require(mlir::succeeded(passes.run(*module)), "cannot lower " + text);
  auto llvmContext = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> translated = mlir::translateModuleToLLVMIR(*module, *llvmContext);
  require(translated != nullptr, "cannot translate " + text);
  return {std::move(translated), std::move(llvmContext)};
}

} // namespace

std::unique_ptr<llvm::orc::LLJIT> compile(llvm::orc::ThreadSafeModule module,
                                          const Target &target) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  module.withModuleDo([](llvm::Module &code) {
    linkSupportFunctions(code);
    require(!llvm::verifyModule(code, &llvm::errs()), "invalid LLVM IR");
  });
  llvm::orc::JITTargetMachineBuilder machine{llvm::Triple(target.triple)};
  machine.setCPU(target.cpu.str());
  auto noLibraries = [](llvm::orc::LLJIT &jit) -> llvm::Expected<llvm::orc::JITDylibSP> {
    return &jit.getExecutionSession().createBareJITDylib("no libraries");
  };
  auto jit = orExit(llvm::orc::LLJITBuilder()
                        .setJITTargetMachineBuilder(std::move(machine))
                        .setProcessSymbolsJITDylibSetup(noLibraries)
                        .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                        .create());
  orExit(jit->addIRModule(std::move(module)));
  return jit;
}

Elementwise::Elementwise(const Target &target, const std::string &body, llvm::StringRef input,
                         llvm::StringRef other, llvm::StringRef output)
    : lanes(target.vectorBytes / sizeof(float)) {
  std::string text = R"(
    llvm.func @f(%xs: !llvm.ptr, %ys: !llvm.ptr, %rs: !llvm.ptr) {
      %x = llvm.load %xs {alignment = 1} : !llvm.ptr -> $T
      %y = llvm.load %ys {alignment = 1} : !llvm.ptr -> $U
      )" + body + R"(
      llvm.store %r, %rs {alignment = 1} : $R, !llvm.ptr
      llvm.return
    })";
  replaceAll(text, "$T", ("vector<$Nx" + input + ">").str());
  replaceAll(text, "$U", ("vector<$Nx" + other + ">").str());
  replaceAll(text, "$R", ("vector<$Nx" + output + ">").str());
  replaceAll(text, "$N", std::to_string(lanes));
  jit = compile(lower(text, target), target);
  function = orExit(jit->lookup("f")).toPtr<decltype(function)>();
}

std::vector<const Target *> runnableTargets() {
  const Target &native = orExit(Target::find("native"));
  std::vector<const Target *> targets;
  for (const char *name : {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"}) {
    const Target &target = orExit(Target::find(name));
    if (target.triple == native.triple)
      targets.push_back(&target);
    if (&target == &native)
      break;
  }
  return targets;
}

} // namespace inlay::test
