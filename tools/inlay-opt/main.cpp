// inlay-opt: runs any of the compiler's passes on a .mlir file.
#include "inlay/Compiler/Registration.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"

int main(int argc, char **argv) {
  llvm::cl::extrahelp examples(R"(
Examples:
  inlay-compile model.onnx --stop-after import -o model.mlir
  inlay-opt model.mlir --canonicalize --inlay-fuse-maps
  inlay-opt model.mlir --inlay-fuse-maps --mlir-print-ir-after-all -o fused.mlir
)");
  llvm::cl::SetVersionPrinter([](llvm::raw_ostream &out) {
    out << "inlay-opt " INLAY_VERSION "\nLLVM " LLVM_VERSION_STRING "\n";
  });
  mlir::DialectRegistry registry;
  inlay::registerCompiler(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Inlay's passes\n", registry));
}
