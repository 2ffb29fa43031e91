// Decides which products and embeddings are block-quantized: those whose matrices the model has so,
// and those that the flags ask to round.
#include "Blocks.h"
#include "Encodings.h"
#include "inlay/Dialect/Inlay/ControlFlow.h"
#include "inlay/Target/DotInstructions.h"

#include "llvm/ADT/MapVector.h"

namespace inlay {
namespace {

/// Padding would eat the gain of a smaller matrix. A router of experts is one, and should stay
/// fine.
constexpr int64_t shortestSide = 32;
/// More products than this with one left side lie far apart in the graph.
constexpr size_t mostJoined = 4;

/// The op that gives the matrix as it is, or null.
DequantizeBlocksOp findBlocks(Matrix matrix) {
  return matrix.source && !matrix.isTransposed ? matrix.source.getDefiningOp<DequantizeBlocksOp>()
                                               : nullptr;
}

/// Equal for the products that can be joined.
struct Form {
  Value lhs;
  unsigned parts;
  /// 0 for an adapter's first factor.
  int64_t bits;
  /// Null for floats that are to be rounded.
  DictionaryAttr attributes = {};
  Type scales = {}, offsets = {};
  bool isLast = false;

  bool operator==(const Form &) const = default;
};

class Chooser {
public:
  Chooser(func::FuncOp graph, const Target &target, WeightStorage storage, Activations activations)
      : graph(graph), target(target), activations(activations), weights(graph),
        bits(storage == WeightStorage::Int4                                ? 4
             : activations == Activations::Int8 && multipliesBytes(target) ? 8
                                                                           : 0) {}

  void run() {
    SmallVector<GatherOp> tables;
    SmallVector<MatmulOp> products;
    for (Operation &op : getGraphOps(graph)) {
      if (auto blocks = dyn_cast<DequantizeBlocksOp>(op))
        narrowScales(blocks);
      else if (auto gather = dyn_cast<GatherOp>(op); gather && isTableToRound(gather))
        tables.push_back(gather);
      else if (auto product = dyn_cast<MatmulOp>(op); product && !product.getEncoding())
        products.push_back(product);
    }
    for (GatherOp table : tables)
      tableShapes.push_back(getShape(table.getInput()));
    std::vector<std::pair<Form, SmallVector<MatmulOp>>> groups = group(products);
    for (GatherOp table : tables)
      round(table);
    for (const auto &[form, members] : groups)
      if (form.bits != 0 || members.size() > 1)
        choose(form, members);
  }

private:
  bool canRound(OpOperand &operand) const {
    Shape shape = getShape(operand.get());
    return bits != 0 && weights.canRound(operand, Builder(graph).getI8Type()) &&
           std::min(shape.back().upperBound(), shape.rbegin()[1].upperBound()) >= shortestSide;
  }

  bool isTableToRound(GatherOp op) const {
    return op.getAxis() == 0 && Matrix::find(op).source && isWeight(op.getInput()) &&
           canRound(op.getInputMutable());
  }

  /// An embedding gets more bits than the other layers, and so does the last layer, whose matrix
  /// has the transposed shape. Neither is equalized: the words share large components, which say
  /// nothing about the layer's input.
  int64_t getTableBits() const { return std::max<int64_t>(bits, 6); }

  void narrowScales(DequantizeBlocksOp op) const {
    Type exact = findExactType(op.getScales());
    if (!exact || (exact.isF16() && !target.hasF16Conversion()))
      return;
    OpBuilder builder(op);
    op.getScalesMutable().assign(Emitter(builder, op.getLoc()).convert(op.getScales(), exact));
  }

  std::optional<Form> findForm(MatmulOp op) const {
    Matrix matrix = Matrix::find(op.getRhs());
    if (!matrix.source || !weights.contains(op.getRhsMutable()))
      return std::nullopt;
    Form form = {op.getLhs(), weights.getParts(op.getRhs()), 0};
    if (DequantizeBlocksOp blocks = findBlocks(matrix))
      return Form{form.lhs,
                  form.parts,
                  blocks.getBitsAttr().getInt(),
                  blocks->getAttrDictionary(),
                  getElementTypeOrSelf(blocks.getScales()),
                  blocks.getOffsets() ? getElementTypeOrSelf(blocks.getOffsets()) : Type()};
    if (isSlot(op.getRhs()))
      return form;
    if (!canRound(op.getRhsMutable()))
      return std::nullopt;
    Shape shape = getShape(op.getRhs());
    form.isLast = llvm::is_contained(tableShapes, Shape{shape.back(), shape.rbegin()[1]});
    form.bits = form.isLast ? getTableBits() : bits;
    return form;
  }

  /// In the order of their first members. Adapters are joined only beside a block-quantized layer.
  std::vector<std::pair<Form, SmallVector<MatmulOp>>> group(ArrayRef<MatmulOp> products) const {
    std::vector<std::pair<Form, SmallVector<MatmulOp>>> groups;
    DenseMap<Value, SmallVector<size_t>> groupsOfInput;
    for (MatmulOp product : products) {
      std::optional<Form> form = findForm(product);
      if (!form || (form->bits == 0 && !groupsOfInput.contains(form->lhs)))
        continue;
      SmallVector<size_t> &siblings = groupsOfInput[form->lhs];
      auto *open = llvm::find_if(siblings, [&](size_t at) {
        return groups[at].first == *form && groups[at].second.size() < mostJoined;
      });
      if (open != siblings.end()) {
        groups[*open].second.push_back(product);
      } else {
        siblings.push_back(groups.size());
        groups.push_back({*form, {product}});
      }
    }
    return groups;
  }

  /// A matrix of 16-bit floats is read as it is, which spares a copy.
  static Value buildMatrix(Emitter &e, Matrix matrix, bool mayBeNarrow) {
    if (mayBeNarrow)
      matrix.source = skipWidening(matrix.source);
    return matrix.build(e);
  }

  /// An embedding and the last layer round a tied matrix by equal ops, which then merge.
  void round(GatherOp op) const {
    weights.guard(op.getInputMutable(), Builder(graph).getI8Type());
    IRRewriter rewriter(op);
    Emitter e(rewriter, op.getLoc());
    RoundedMatrix rounded = roundToBlocks(e, buildMatrix(e, Matrix::find(op), true), getTableBits(),
                                          /*equalizes=*/false);
    Value rows =
        buildGather(rewriter, e.loc, e.transpose(rounded.blocks, {1, 0}), op.getIndices(), 0);
    rewriter.replaceOp(op, e.multiply(rows, rounded.factors));
  }

  static DequantizeBlocksOp joinBlocks(Emitter &e, ArrayRef<MatmulOp> members) {
    auto getBlocks = [](MatmulOp op) { return findBlocks(Matrix::find(op.getRhs())); };
    auto joined = cast<DequantizeBlocksOp>(e.builder.clone(*getBlocks(members.front())));
    OpBuilder before(joined);
    for (OpOperand &operand : joined->getOpOperands()) {
      auto parts = llvm::map_to_vector(members, [&](MatmulOp member) {
        return getBlocks(member)->getOperand(operand.getOperandNumber());
      });
      operand.set(buildConcat(before, e.loc, parts, 1));
    }
    joined.getResult().setType(getTensorType(getShape(joined.getCodes()), e.builder.getF32Type()));
    return joined;
  }

  void choose(const Form &form, ArrayRef<MatmulOp> members) const {
    if (form.bits != 0 && !form.attributes)
      for (MatmulOp member : members)
        weights.guard(member.getRhsMutable(), Builder(graph).getI8Type());
    joinProducts(members, weights, [&](Emitter &e) -> Value {
      // An earlier group may have replaced the left side.
      Value lhs = MatmulOp(members.front()).getLhs();
      auto multiply = [&](Value rhs) { return e.matmul(lhs, e.withRank(rhs, getRank(lhs))); };
      DequantizeBlocksOp blocks;
      if (form.attributes) {
        blocks = joinBlocks(e, members);
      } else {
        auto parts = llvm::map_to_vector(members, [&](MatmulOp member) {
          return buildMatrix(e, Matrix::find(member.getRhs()), members.size() == 1);
        });
        Value matrix = buildConcat(e.builder, e.loc, parts, 1);
        if (form.bits == 0)
          return multiply(matrix);
        RoundedMatrix rounded = roundToBlocks(e, matrix, form.bits, !form.isLast);
        blocks = rounded.blocks;
        lhs = e.multiply(lhs, rounded.factors);
      }
      bool roundsInput = activations == Activations::Int8 ||
                         (blocks.getTakesI8() && activations != Activations::F32);
      auto product = multiply(blocks).getDefiningOp<MatmulOp>();
      product.setEncodingAttr(EncodingAttr::getBlockQuantized(
          graph->getContext(),
          roundsInput && multipliesBytes(target) ? OperandFormat::I8 : OperandFormat::F32,
          form.bits, blocks.getBlockAttr().getInt()));
      return product;
    });
  }

  func::FuncOp graph;
  const Target &target;
  Activations activations;
  RoundableWeights weights;
  /// Those to which floats are rounded, or 0.
  int64_t bits;
  SmallVector<Shape> tableShapes;
};

} // namespace

bool multipliesBytes(const Target &target) {
  return llvm::any_of(getDotInstructions(target), [](const DotInstruction *instruction) {
    return instruction->group == 4 && !instruction->isEmulation;
  });
}

void keepFourBits(MatmulOp op) {
  constexpr int64_t longestBlock = 1024;
  auto matrix = op.getRhs().getDefiningOp<DequantizeOp>();
  if (!matrix || !matrix.getFourBits() || !matrix.getScale() || !Matrix::find(matrix).source)
    return;
  Shape shape(ArrayRef<Dim>(getShape(matrix)).take_back(2));
  for (Value parameter : {Value(matrix.getScale()), Value(matrix.getZero())})
    if (parameter && getShape(parameter).rbegin()[1] != 1)
      return;
  int64_t block = 32;
  while (block < longestBlock && shape[0].exactDiv(2 * block))
    block *= 2;
  OpBuilder builder(op);
  Emitter e(builder, matrix.getLoc());
  auto repeat = [&](Value parameter) {
    return parameter ? e.broadcast(e.reshape(parameter, getShape(parameter).back()),
                                   {shape[0].ceilDiv(block), shape[1]})
                     : parameter;
  };
  Value zeros = matrix.getZero();
  if (!zeros && matrix.getIsUnsigned())
    zeros = e.withRank(e.scalar(builder.getI8Type(), 0), 1);
  Value codes = e.reshape(matrix.getInput(), shape), scales = repeat(matrix.getScale());
  if (Value real = buildDequantizeBlocks(
          e, {codes, scales, repeat(zeros), 4, block, 0, !matrix.getIsUnsigned()}))
    op.getRhsMutable().assign(e.withRank(real, getRank(matrix)));
}

void chooseBlockProducts(func::FuncOp graph, const Target &target, WeightStorage storage,
                         Activations activations) {
  Chooser(graph, target, storage, activations).run();
}

} // namespace inlay
