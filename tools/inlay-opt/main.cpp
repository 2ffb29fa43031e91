// inlay-opt: runs any of the compiler's passes on a .mlir file.
#include "inlay/Compiler/Registration.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  inlay::registerCompiler(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Inlay's passes\n", registry));
}
