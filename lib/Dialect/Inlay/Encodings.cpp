// The attributes that say how a product is computed: its encoding, and Winograd's method.
#include "inlay/Dialect/Inlay/Ops.h"

namespace inlay {

using enum OperandFormat;

static bool isValid(OperandFormat lhs, OperandFormat rhs, int64_t group) {
  switch (lhs) {
  case F32:
    return group == 1 ? llvm::is_contained({F32, F16, BF16, I8}, rhs) : group == 2 && rhs == BF16;
  case I16:
  case I9:
    return rhs == lhs && (group == 1 || group == 2);
  case U8:
  case I8:
    return (rhs == I8 || rhs == I7) && group == 4;
  case F16:
  case BF16:
  case I7:
  case U6:
  case U4:
    break;
  }
  return false;
}

LogicalResult EncodingAttr::verify(function_ref<InFlightDiagnostic()> emitError, OperandFormat lhs,
                                   OperandFormat rhs, int64_t group, int64_t block) {
  if (llvm::is_contained({U4, U6, U8}, rhs))
    return (lhs == F32 || lhs == I8) && group == 4 && fitsChunks(block)
               ? success()
               : emitError() << "unsigned weights take f32 or i8 on the left, a group of 4, and a "
                                "block of 16 or a multiple of 32";
  if (block != 0 && (lhs != I16 || group != 2 || block < 0 || block % group != 0))
    return emitError() << "only pairs of i16 have a block, which must be a positive count of them";
  if (!isValid(lhs, rhs, group))
    return emitError() << "no product multiplies " << stringifyOperandFormat(lhs) << " by "
                       << stringifyOperandFormat(rhs) << " in groups of " << group;
  return success();
}

static Type getStorageType(MLIRContext *context, OperandFormat format) {
  Builder builder(context);
  switch (format) {
  case F32:
    return builder.getF32Type();
  case F16:
    return builder.getF16Type();
  case BF16:
    return builder.getBF16Type();
  case I16:
  case I9:
    return builder.getI16Type();
  case U8:
  case I8:
  case I7:
  case U6:
  case U4:
    break;
  }
  return builder.getI8Type();
}

EncodingAttr EncodingAttr::getF32(MLIRContext *context) { return get(context, F32, F32, 1); }
EncodingAttr EncodingAttr::getScaled(MLIRContext *context, int64_t block) {
  return get(context, I16, I16, 2, block);
}

EncodingAttr EncodingAttr::getBlockQuantized(MLIRContext *context, OperandFormat lhs, int64_t bits,
                                             int64_t block) {
  return get(context, lhs, bits <= 4 ? U4 : bits <= 6 ? U6 : U8, 4, block);
}

int64_t EncodingAttr::getCodeBits() const { return getRhs() == U4 ? 4 : getRhs() == U6 ? 6 : 8; }

int64_t EncodingAttr::countSteps(int64_t values) const {
  return values / getGroup() + (isScaled() ? values / getBlock() : 0);
}

Type EncodingAttr::getLhsType() const {
  return getBlock() != 0 ? getAccumulatorType() : getStorageType(getContext(), getLhs());
}
Type EncodingAttr::getRhsType() const {
  return getBlock() != 0 ? IntegerType::get(getContext(), 32)
                         : getStorageType(getContext(), getRhs());
}
Type EncodingAttr::getAccumulatorType() const {
  return isInteger() ? IntegerType::get(getContext(), 32) : getStorageType(getContext(), F32);
}
Type EncodingAttr::getResultType() const {
  return getBlock() != 0 ? Float32Type::get(getContext()) : getAccumulatorType();
}

LogicalResult WinogradAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t points,
                                   int64_t fewestPixels, int64_t fewestInTiles) {
  if (points != 4 && points != 6)
    return emitError() << "Winograd's method takes 4 or 6 points, and not " << points;
  if (fewestPixels < 0 || fewestInTiles < 0)
    return emitError() << "a count of pixels cannot be negative";
  return success();
}

} // namespace inlay
