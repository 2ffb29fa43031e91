// Applies the flags that change a decoder's signature: --cache f16 and --last-token.
#include "inlay/Dialect/Inlay/Emitter.h"
#include "inlay/Dialect/Inlay/Names.h"
#include "inlay/Dialect/Inlay/State.h"
#include "inlay/Updates/Passes.h"

#include "llvm/ADT/StringExtras.h"

namespace inlay {

#define GEN_PASS_DEF_NARROWCACHEPASS
#define GEN_PASS_DEF_TAKELASTTOKENPASS
#include "inlay/Updates/Passes.h.inc"

namespace {

void updateType(func::FuncOp graph) {
  graph.setType(FunctionType::get(graph.getContext(), graph.front().getArgumentTypes(),
                                  graph.front().getTerminator()->getOperandTypes()));
}

/// Makes a tensor of f32 one of f16, and widens it for all its uses but `kept`.
void retype(Value tensor, OpOperand &kept) {
  OpBuilder builder(tensor.getContext());
  builder.setInsertionPointAfterValue(tensor);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(tensor.getUses()));
  tensor.setType(getTensorType(getShape(tensor), builder.getF16Type()));
  Value wide = Emitter(builder, tensor.getLoc()).convert(tensor, builder.getF32Type());
  for (OpOperand *use : uses)
    if (use != &kept)
      use->set(wide);
}

void narrowCache(Value before, OpOperand &after) {
  Operation *source = after.get().getDefiningOp();
  OpOperand *extended = &source->getOpOperand(0);
  if (auto branch = dyn_cast<IfOp>(source)) {
    size_t captured = llvm::find(branch.getCaptured(), before) - branch.getCaptured().begin();
    extended = &branch.getCapturedMutable()[captured];
    for (Region &body : branch->getRegions())
      narrowCache(body.getArgument(captured),
                  body.front().back().getOpOperand(cast<OpResult>(after.get()).getResultNumber()));
  } else {
    OpBuilder builder(source);
    for (OpOperand &fresh : source->getOpOperands().drop_front())
      fresh.set(Emitter(builder, source->getLoc()).map(fresh.get(), [&](const MapScope &x) {
        constexpr double overflow = 65520;
        Scalar size = absolute(x[0]), isLarge = size >= size.constant(overflow);
        Scalar fits = ~(isLarge & (size < INFINITY));
        RequireOp::create(*fits.builder, fits.loc, fits.value,
                          "a value is too large for a cache of f16; compile with --cache f32");
        return convert(x[0], builder.getF16Type());
      }));
  }
  retype(before, *extended);
  retype(after.get(), after);
}

struct NarrowCache : impl::NarrowCachePassBase<NarrowCache> {
  void runOnOperation() override {
    for (func::FuncOp graph : getOperation().getOps<func::FuncOp>()) {
      if (graph.isExternal())
        continue;
      for (const StateTie &tie : getStateTies(graph))
        if (tie.axis && tie.storage.getElementType().isF32())
          narrowCache(graph.getArgument(tie.argument),
                      graph.front().getTerminator()->getOpOperand(tie.result));
      updateType(graph);
    }
  }
};

/// Returns why it cannot be done, or nothing.
std::string takeLastToken(func::FuncOp graph, OpOperand &output) {
  Shape shape = getShape(output.get());
  if (llvm::any_of(getStateTies(graph),
                   [&](const StateTie &tie) { return tie.result == output.getOperandNumber(); }))
    return "it is state";
  if (shape.size() < 2 || shape.rbegin()[1].lowerBound() < 1)
    return "its last axis but one must have 1 or more positions, but its shape is " +
           toString(shape);
  OpBuilder builder(output.getOwner());
  int64_t axis = std::ssize(shape) - 2;
  output.set(Emitter(builder, output.get().getLoc()).slice(output.get(), axis, shape[axis] - 1, 1));
  updateType(graph);
  return "";
}

struct TakeLastToken : impl::TakeLastTokenPassBase<TakeLastToken> {
  using Base::Base;

  void runOnOperation() override {
    for (const std::string &name : outputs)
      if (std::string problem = take(name); !problem.empty()) {
        emitError(UnknownLoc::get(&getContext()), "--last-token '" + name + "': " + problem);
        return signalPassFailure();
      }
  }

  std::string take(StringRef name) {
    std::string problem = "there is no such output";
    for (func::FuncOp graph : getOperation().getOps<func::FuncOp>())
      for (unsigned result : llvm::seq(graph.isExternal() ? 0 : graph.getNumResults()))
        if (getOutputName(graph, result) == name) {
          problem = takeLastToken(graph, graph.front().getTerminator()->getOpOperand(result));
          if (!problem.empty())
            return problem;
        }
    return problem;
  }
};

} // namespace
} // namespace inlay
