// Register tiles and cache blocks for matrix products and convolutions.
#include "../../Tile/CostModel.h"
#include "../../Tile/RegisterTile.h"
#include "../../Tile/Tiling.h"
#include "../../Vector/LongSums.h"
#include "Contract.h"

namespace inlay {

/// The shares of L2 for weights that stay there, and for a strip of streamed ones.
constexpr double residentShare = 0.3, stripShare = 0.125;
/// These keep the partial sums of a product with a large K in L2, and leave tasks for several
/// threads.
constexpr int64_t mostBlockRows = 256, mostStripsPerTask = 4;

namespace {

struct ContractSchedule : Schedule {
  /// Whether each strip of panels comes from memory, and is worth a prefetch.
  bool streamsWeights = false;
};

} // namespace

/// Whether K has so many parts that their sum would drift in f32.
static bool needsF64(kernel::ContractOp op) {
  constexpr int64_t mostTermsInF32 = 32768;
  return !op.getEncoding().isInteger() &&
         op.getDomain().back().upperBound() > mostTermsInF32 / op.getWindow().getTapCount();
}

/// It serves any number of rows, and is tuned for no more than `usualRows`.
static ContractSchedule scheduleManyRows(kernel::ContractOp op, const Target &target,
                                         int64_t usualRows = INT64_MAX) {
  Shape domain = op.getDomain();
  SmallVector<int64_t> extents = getExtents(domain);
  int64_t rows = std::min(extents[1], usualRows), columns = extents[2], channels = extents[3];
  int64_t taps = op.getWindow().getTapCount();

  ArrayRef<Dim> rowSizes = op.getOutput().getType().getSizes();
  rowSizes = rowSizes.drop_front(kernel::getBatchRank(op)).drop_back();
  std::optional<Dim> stride = op.getWindow().isPadded()
                                  ? std::nullopt
                                  : kernel::getFlatStride(rowSizes, kernel::getRowStrides(op));
  if (stride)
    stride = stride->floorDiv(4 / getElementBytes(op.getEncoding().getLhsType()));
  RegisterTile tile = chooseRegisterTile(target, op.getEncoding(), rows, columns, taps * channels,
                                         getMostRows(stride));

  SmallVector<int64_t> registers = {1, tile.rows, tile.columns, channels};

  // Weights that stay in L2 meet each tile of rows in turn, and the output is written in order.
  if (taps * channels <= getFloatsInL2(target, residentShare) / columns && rows > tile.rows) {
    double cycles = (static_cast<double>(taps) + 8 / static_cast<double>(channels)) * 2 /
                    static_cast<double>(target.vectorBytes);
    return {{growBlock(domain, registers, cycles), registers, {}}};
  }

  // Otherwise a strip of weights meets a block of rows. The strip, the next one and the block's
  // input share L2, so a large K is taken in parts.
  int64_t partOfK = needsF64(op) ? termsInRun : getFloatsInL2(target, stripShare) / tile.columns;
  EncodingAttr encoding = op.getEncoding();
  int64_t unit = encoding.isScaled() ? encoding.countSteps(encoding.getBlock()) : 16;
  if (rows > tile.rows && domain[3].isConstant())
    registers[3] = std::min(channels, divideEvenly(channels, unit, partOfK / taps));
  int64_t blockRows = divideEvenly(
      rows, tile.rows, std::min(getFloatsInL2(target, inputShare) / registers[3], mostBlockRows));
  int64_t strips = llvm::divideCeilSigned(columns, tile.columns), stripsPerTask = 1;
  // A task of several strips reads each part of its input once for all of them. The tasks must
  // suffice for the fewest rows too.
  int64_t rowBlocks =
      llvm::divideCeilSigned(std::max<int64_t>(domain[1].lowerBound(), 1), blockRows);
  if (registers[3] < channels)
    for (int64_t count = 2; count <= mostStripsPerTask; ++count)
      if (strips % count == 0 && strips / count * rowBlocks % fewestTasks == 0)
        stripsPerTask = count;
  SmallVector<int64_t> block = {1, blockRows, stripsPerTask * tile.columns, channels};
  if (registers[3] == channels)
    block = growBlock(domain, block,
                      static_cast<double>(taps) * 2 / static_cast<double>(target.vectorBytes));
  return {{block, registers, {0, 3, 2, 1}}, /*streamsWeights=*/true};
}

/// For few rows. Nothing if the usual schedule serves those too.
static std::optional<ContractSchedule> scheduleMatrixVector(kernel::ContractOp op,
                                                            const Target &target) {
  // Each panel is a stream from memory, and a core reads fastest from this many at once.
  constexpr int64_t streams = 4;
  constexpr double bytesPerCycle = 8;
  Shape domain = op.getDomain();
  SmallVector<int64_t> extents = getExtents(domain);
  int64_t columns = std::min(streams * panelWidth, 2 * target.vectorBytes);
  if (extents[2] < columns || (domain[1].isConstant() && domain[1] != 1))
    return std::nullopt;
  EncodingAttr encoding = op.getEncoding();
  int64_t bytes = getElementBytes(encoding.getRhsType()) * encoding.getStoredGroup() *
                  op.getWindow().getTapCount();
  SmallVector<int64_t> tile = {1, 1, columns, extents[3]};
  domain[1] = 1;
  SmallVector<int64_t> block = growBlock(domain, tile, static_cast<double>(bytes) / bytesPerCycle);
  block[1] = extents[1];
  return ContractSchedule{{block, tile, {0, 3, 2, 1}}};
}

static LogicalResult apply(kernel::ContractOp op, const ContractSchedule &schedule,
                           const Target &target) {
  op.setInstructionAttr(nameInstruction(target, op.getEncoding()));
  if (op.getLowRankInput())
    op.setLowRankInstructionAttr(nameInstruction(target, EncodingAttr::getF32(op.getContext())));
  op.setStreamsWeights(schedule.streamsWeights);
  int64_t channels = op.getDomain().back().upperBound();
  if (!op.getEncoding().isInteger() && schedule.tile.back() < channels &&
      channels * op.getWindow().getTapCount() > mostTermsInOneRun)
    op.setTotalOfParts(needsF64(op) ? Builder(op).getF64Type() : Builder(op).getF32Type());
  return applySchedule(op, schedule, target);
}

LogicalResult ContractKernel::schedule(kernel::KernelOp kernelOp, const Target &level,
                                       Strategy) const {
  auto op = cast<kernel::ContractOp>(*kernelOp);
  Target target = fitVectors(level, op.getDomain()[2]);
  std::optional<ContractSchedule> fewRows = scheduleMatrixVector(op, target);
  return tileBySize(
      op, fewRows ? hasManyRows(op.getDomain()[1]) : 1,
      [&](kernel::ContractOp large) {
        return apply(large, scheduleManyRows(large, target), target);
      },
      [&](kernel::ContractOp small) { return apply(small, *fewRows, target); });
}

LogicalResult scheduleSmallConvolution(kernel::ContractOp op, const Target &level) {
  constexpr int64_t usualRows = 24, tinyRows = 4, mostTinyRows = 12;
  Target target = fitVectors(level, op.getDomain()[2]);
  ContractSchedule usual = scheduleManyRows(op, target, usualRows);
  // A few rows wait for streamed weights, which a wide tile reads fastest.
  return tileBySize(
      op, usual.streamsWeights ? exceeds(op.getDomain()[1], mostTinyRows) : 1,
      [&](kernel::ContractOp large) { return apply(large, usual, target); },
      [&](kernel::ContractOp tiny) {
        return apply(tiny, scheduleManyRows(tiny, target, tinyRows), target);
      });
}

} // namespace inlay
