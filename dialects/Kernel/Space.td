// The places where a buffer may lie.
include "mlir/IR/EnumAttr.td"

def Kernel_Space : I32EnumAttr<"Space", "where a buffer lies", [
    I32EnumAttrCase<"Input", 0, "input">, I32EnumAttrCase<"Output", 1, "output">,
    I32EnumAttrCase<"Arena", 2, "arena">, I32EnumAttrCase<"Frozen", 3, "frozen">,
    I32EnumAttrCase<"Updatable", 4, "updatable">, I32EnumAttrCase<"State", 5, "state">,
    I32EnumAttrCase<"Seed", 6, "seed">, I32EnumAttrCase<"RowOffsets", 7, "row_offsets">]> {
  let cppNamespace = "::inlay::kernel";
}
