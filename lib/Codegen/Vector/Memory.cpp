// The emitter's addresses, loads and stores. None touches memory outside its active lanes.
#include "Emitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace inlay {

/// An i1 is a byte in memory.
static Type getStoredType(Type type) {
  if (!getElementTypeOrSelf(type).isInteger(1))
    return type;
  Type byte = IntegerType::get(type.getContext(), 8);
  return isa<VectorType>(type) ? cast<VectorType>(type).clone(byte) : byte;
}

/// Inputs and outputs are aligned to their element alone.
static unsigned getAlignment(Type type) { return getElementBytes(getElementTypeOrSelf(type)); }

Value TileEmitter::toMemory(Value value) {
  Type stored = getStoredType(value.getType());
  return stored == value.getType() ? value : arith::ExtUIOp::create(*this, stored, value);
}

Value TileEmitter::fromMemory(Value value, Type element) {
  if (!element.isInteger(1))
    return value;
  Value zero = arith::ConstantOp::create(*this, getZeroAttr(value.getType()));
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::ne, value, zero);
}

Value TileEmitter::getAddress(Value view) {
  return kernel::AddressOp::create(*this, getType<LLVM::LLVMPointerType>(), view);
}

Index getViewOffset(Value view, ArrayRef<Index> position) {
  Index offset;
  for (auto [index, stride] : llvm::zip(position, kernel::getViewType(view).getStrides()))
    offset += index * stride;
  return offset;
}

Value TileEmitter::locate(Value view, ArrayRef<Index> position) {
  Value start = getAddress(view);
  return advance(start, kernel::getViewType(view).getElementType(), getViewOffset(view, position));
}

Value TileEmitter::locateFlat(Value view, const Index &flat, size_t rank) {
  Value start = getAddress(view);
  return advance(start, kernel::getViewType(view).getElementType(),
                 getFlatOffset(flat, view, 0, rank));
}

Value TileEmitter::getScratch(int64_t bytes) {
  return kernel::ScratchOp::create(*this, getType<LLVM::LLVMPointerType>(), bytes);
}

Value TileEmitter::getZeros(int64_t bytes) {
  return kernel::ZerosOp::create(*this, getType<LLVM::LLVMPointerType>(), bytes);
}

Value TileEmitter::advance(Value address, Type element, const Index &offset) {
  for (const Index &part : {offset.getVariablePart(), Index(offset.getAddend())})
    if (part.getConstant() != 0)
      address = LLVM::GEPOp::create(
          *this, address.getType(), getStoredType(element), address,
          ValueRange(createOrFold<arith::IndexCastOp>(getI64Type(), get(part))));
  return address;
}

Index TileEmitter::getFlatOffset(const Index &flat, ArrayRef<Dim> sizes, ArrayRef<Dim> strides) {
  if (std::optional<Dim> stride = kernel::getFlatStride(sizes, strides))
    return flat * *stride;
  Index offset;
  for (auto [index, stride] : llvm::zip_equal(delinearize(flat, sizes), strides))
    offset += index * stride;
  return offset;
}

Index TileEmitter::getFlatOffset(const Index &flat, Value view, size_t first, size_t count) {
  kernel::ViewType type = kernel::getViewType(view);
  return getFlatOffset(flat, ArrayRef(type.getSizes()).slice(first, count),
                       ArrayRef(type.getStrides()).slice(first, count));
}

/// Without mask registers, a known count is cheaper as a shorter vector.
bool TileEmitter::usesMasks(const Lanes &lanes) const {
  std::optional<int64_t> count = lanes.count.getConstant();
  return !count || (!llvm::isPowerOf2_64(*count) && target.hasMaskRegisters());
}

/// Drops lanes at the end, or adds zeros there.
Value TileEmitter::resize(Value vector, int64_t width) {
  int64_t have = countLanes(vector);
  if (have == width)
    return vector;
  SmallVector<int64_t> lanes;
  for (int64_t lane = 0; lane < width; ++lane)
    lanes.push_back(std::min(lane, have));
  Value zeros = arith::ConstantOp::create(*this, getZeroAttr(vector.getType()));
  return vector::ShuffleOp::create(*this, vector, zeros, lanes);
}

Value TileEmitter::getLaneOffsets(const Dim &stride, int64_t width) {
  return arith::MulIOp::create(*this, ramp(getIndexType(), width), splat(get(stride), width));
}

Value TileEmitter::getLaneAddresses(Value address, Type element, Value offsets) {
  auto lanes = cast<VectorType>(offsets.getType());
  Value integers = createOrFold<arith::IndexCastOp>(lanes.clone(getI64Type()), offsets);
  return LLVM::GEPOp::create(*this, lanes.clone(address.getType()), getStoredType(element), address,
                             ValueRange(integers));
}

Value TileEmitter::loadMasked(Value address, Value mask, Value outside) {
  Value other = toMemory(outside);
  Value loaded = LLVM::MaskedLoadOp::create(*this, other.getType(), address, mask, other,
                                            getAlignment(other.getType()));
  return fromMemory(loaded, getElementTypeOrSelf(outside));
}

Value TileEmitter::gather(Value address, Value offsets, Value mask, Value outside) {
  Type element = getElementTypeOrSelf(outside);
  Value other = toMemory(outside), addresses = getLaneAddresses(address, element, offsets);
  return fromMemory(LLVM::masked_gather::create(*this, other.getType(), addresses, mask, other,
                                                getAlignment(element)),
                    element);
}

Value TileEmitter::load(Value address, Type element, const Lanes &lanes, const Dim &stride) {
  auto plain = [&](Type type) {
    return fromMemory(LLVM::LoadOp::create(*this, getStoredType(type), address, getAlignment(type)),
                      element);
  };
  if (lanes.width == 1 || stride == 0)
    return plain(element);
  std::optional<int64_t> count = lanes.count.getConstant();
  Value zeros = constant(element, 0, lanes.width);
  if (stride == 1 && usesMasks(lanes))
    return loadMasked(address, maskBelow(lanes.count, lanes.width), zeros);
  if (!count)
    return gather(address, getLaneOffsets(stride, lanes.width), maskBelow(lanes.count, lanes.width),
                  zeros);
  if (stride == 1)
    return resize(plain(VectorType::get(*count, element)), lanes.width);
  Value vector = zeros;
  for (int64_t lane = 0; lane < *count; ++lane)
    vector = vector::InsertOp::create(
        *this, load(advance(address, element, stride * lane), element), vector, lane);
  return vector;
}

Value TileEmitter::loadAsFloats(Value address, Type element, const Lanes &lanes) {
  Value loaded = load(address, element, lanes);
  return element.isF32()
             ? loaded
             : arith::ExtFOp::create(*this, VectorType::get(lanes.width, getF32Type()), loaded);
}

Value TileEmitter::loadUnaligned(Value address, Type type) {
  return LLVM::LoadOp::create(*this, type, address, /*alignment=*/1);
}

Value TileEmitter::loadInput(Value view, Value address, const Lanes &lanes) {
  kernel::ViewType type = kernel::getViewType(view);
  Value value = load(address, type.getElementType(), lanes, type.getStrides().back());
  bool isBroadcast = llvm::any_of(llvm::zip(type.getSizes(), type.getStrides()), [](auto axis) {
    return std::get<0>(axis) != 1 && std::get<1>(axis) == 0;
  });
  if (auto plain = value.getDefiningOp<LLVM::LoadOp>(); plain && isBroadcast)
    plain.setInvariant(true);
  return value;
}

void TileEmitter::store(Value value, Value address, const Lanes &lanes, const Dim &stride) {
  value = toMemory(splat(value, lanes.width));
  Type element = getElementTypeOrSelf(value);
  unsigned alignment = getAlignment(element);
  std::optional<int64_t> count = lanes.count.getConstant();
  if (lanes.width == 1)
    LLVM::StoreOp::create(*this, value, address, alignment);
  else if (stride == 1 && usesMasks(lanes))
    LLVM::MaskedStoreOp::create(*this, value, address, maskBelow(lanes.count, lanes.width),
                                alignment);
  else if (!count)
    LLVM::masked_scatter::create(
        *this, value, getLaneAddresses(address, element, getLaneOffsets(stride, lanes.width)),
        maskBelow(lanes.count, lanes.width), alignment);
  else if (stride == 1)
    LLVM::StoreOp::create(*this, resize(value, *count), address, alignment);
  else
    for (int64_t lane = 0; lane < *count; ++lane)
      store(vector::ExtractOp::create(*this, value, lane),
            advance(address, element, stride * lane));
}

void TileEmitter::prefetch(Value address) {
  constexpr uint32_t forReading = 0, intoL2 = 2, ofData = 1;
  LLVM::Prefetch::create(*this, address, forReading, intoL2, ofData);
}

} // namespace inlay
