// Defines memcpy, memmove, memset, fmod, fmodf and __truncsfbf2 inside the generated code.
#include "inlay/Math/Support.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

// Outside namespace inlay, where MLIR's Value and Type would be visible too.
namespace {

using Builder = IRBuilder<>;
using Values = SmallVector<Value *, 2>;

BasicBlock *addBlock(Builder &builder) {
  return BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
}

/// while (condition(state)) state = body(state). Returns the last state.
Values buildWhile(Builder &builder, const Values &initial,
                  function_ref<Value *(const Values &)> condition,
                  function_ref<Values(const Values &)> body) {
  BasicBlock *before = builder.GetInsertBlock();
  BasicBlock *header = addBlock(builder), *inside = addBlock(builder), *after = addBlock(builder);
  builder.CreateBr(header);
  builder.SetInsertPoint(header);
  Values state;
  for (Value *value : initial) {
    PHINode *phi = builder.CreatePHI(value->getType(), 2);
    phi->addIncoming(value, before);
    state.push_back(phi);
  }
  builder.CreateCondBr(condition(state), inside, after);
  builder.SetInsertPoint(inside);
  for (auto [phi, next] : zip_equal(state, body(state)))
    cast<PHINode>(phi)->addIncoming(next, inside);
  builder.CreateBr(header);
  builder.SetInsertPoint(after);
  return state;
}

/// Builds `taken`, which must return, under a condition, and continues on the other path.
void buildEarlyExit(Builder &builder, Value *condition, function_ref<void()> taken) {
  BasicBlock *exit = addBlock(builder), *rest = addBlock(builder);
  builder.CreateCondBr(condition, exit, rest);
  builder.SetInsertPoint(exit);
  taken();
  builder.SetInsertPoint(rest);
}

enum class Direction : uint8_t { Up, Down };

/// The body of a function (destination, source, size), which writes chunks of falling size and
/// returns the destination. The source is a pointer, or the byte to repeat.
void buildFill(Builder &builder, Function &function, Direction direction) {
  Value *destination = function.getArg(0), *source = function.getArg(1), *size = function.getArg(2);
  Values remaining{size};
  for (unsigned bytes : {32, 4, 1}) {
    Value *step = builder.getInt64(bytes);
    auto fits = [&](const Values &left) { return builder.CreateICmpUGE(left[0], step); };
    remaining = buildWhile(builder, remaining, fits, [&](const Values &left) -> Values {
      Value *next = builder.CreateSub(left[0], step);
      Value *offset = direction == Direction::Up ? builder.CreateSub(size, left[0]) : next;
      Value *chunk = nullptr;
      if (source->getType()->isPointerTy())
        chunk = builder.CreateAlignedLoad(FixedVectorType::get(builder.getInt8Ty(), bytes),
                                          builder.CreatePtrAdd(source, offset), Align(1));
      else
        chunk = builder.CreateVectorSplat(bytes, builder.CreateTrunc(source, builder.getInt8Ty()));
      builder.CreateAlignedStore(chunk, builder.CreatePtrAdd(destination, offset), Align(1));
      return {next};
    });
  }
  builder.CreateRet(destination);
}

void buildFillUp(Builder &builder, Function &function) {
  buildFill(builder, function, Direction::Up);
}

void buildMove(Builder &builder, Function &function) {
  buildEarlyExit(builder, builder.CreateICmpUGT(function.getArg(0), function.getArg(1)),
                 [&] { buildFill(builder, function, Direction::Down); });
  buildFillUp(builder, function);
}

/// Long division in base 2. Each subtraction is of a number at least half as large, so it is exact.
void buildRemainder(Builder &builder, Function &function) {
  Value *x = function.getArg(0);
  Type *type = x->getType();
  Value *dividend = builder.CreateUnaryIntrinsic(Intrinsic::fabs, x);
  Value *divisor = builder.CreateUnaryIntrinsic(Intrinsic::fabs, function.getArg(1));
  Value *infinite = builder.CreateFCmpUEQ(dividend, ConstantFP::getInfinity(type));
  Value *byZero = builder.CreateFCmpUEQ(divisor, ConstantFP::getZero(type));
  buildEarlyExit(builder, builder.CreateOr(infinite, byZero),
                 [&] { builder.CreateRet(ConstantFP::getQNaN(type)); });

  auto doubled = [&](const Values &multiple) -> Values {
    return {builder.CreateFAdd(multiple[0], multiple[0])};
  };
  auto fits = [&](const Values &multiple) {
    return builder.CreateFCmpOLE(doubled(multiple)[0], dividend);
  };
  Value *largest = buildWhile(builder, {divisor}, fits, doubled)[0];

  auto unfinished = [&](const Values &state) { return builder.CreateFCmpOGE(state[0], divisor); };
  Values last = buildWhile(builder, {dividend, largest}, unfinished, [&](const Values &state) {
    Value *rest = state[0], *multiple = state[1];
    Value *less = builder.CreateFSub(rest, multiple);
    return Values{builder.CreateSelect(builder.CreateFCmpOGE(rest, multiple), less, rest),
                  builder.CreateFMul(multiple, ConstantFP::get(type, 0.5))};
  });
  builder.CreateRet(builder.CreateCopySign(last[0], x));
}

/// The back end widens a bf16 just to select it, and calls this to narrow it again. All real
/// conversions are inline by then, so there is nothing to round. Returning the bits as an f32 puts
/// them in the right register, and cannot make the function call itself.
void buildNarrowing(Builder &builder, Function &function) {
  Value *bits = builder.CreateBitCast(function.getArg(0), builder.getInt32Ty());
  builder.CreateRet(builder.CreateBitCast(builder.CreateLShr(bits, 16), builder.getFloatTy()));
}

/// The function that the back end may call for an instruction, if any.
StringRef getLibraryCall(const Instruction &instruction) {
  if (instruction.getOpcode() == Instruction::FRem)
    return instruction.getType()->getScalarType()->isDoubleTy() ? "fmod" : "fmodf";
  if (instruction.getType()->getScalarType()->isBFloatTy())
    return "__truncsfbf2";
  if (isa<MemCpyInst>(instruction))
    return "memcpy";
  if (isa<MemMoveInst>(instruction))
    return "memmove";
  return isa<MemSetInst>(instruction) ? "memset" : "";
}

void defineNeededFunctions(Module &module) {
  SmallDenseSet<StringRef> needed;
  for (Function &function : module) {
    if (function.isDeclaration())
      needed.insert(function.getName());
    for (Instruction &instruction : instructions(function))
      needed.insert(getLibraryCall(instruction));
  }
  // The back end turns a move between separate objects into a copy.
  if (needed.contains("memmove"))
    needed.insert("memcpy");

  Builder builder(module.getContext());
  auto define = [&](StringRef name, ArrayRef<Type *> parameters,
                    void (*buildBody)(Builder &, Function &)) {
    if (!needed.contains(name))
      return;
    auto *type = FunctionType::get(parameters[0], parameters, /*isVarArg=*/false);
    auto *function = cast<Function>(module.getOrInsertFunction(name, type).getCallee());
    if (!function->isDeclaration())
      return;
    // Several modules of one image may each need a copy.
    function->setLinkage(GlobalValue::WeakODRLinkage);
    function->setComdat(module.getOrInsertComdat(name));
    function->setVisibility(GlobalValue::HiddenVisibility);
    function->setSection((".text." + name).str());
    function->setDoesNotThrow();
    // Otherwise LLVM may recognize the loop, and make the function call itself.
    function->addFnAttr("no-builtins");
    builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", function));
    buildBody(builder, *function);
    appendToCompilerUsed(module, function);
  };
  Type *pointer = builder.getPtrTy(), *size = builder.getInt64Ty();
  define("memcpy", {pointer, pointer, size}, buildFillUp);
  define("memmove", {pointer, pointer, size}, buildMove);
  define("memset", {pointer, builder.getInt32Ty(), size}, buildFillUp);
  define("__truncsfbf2", {builder.getFloatTy()}, buildNarrowing);
  define("fmodf", {builder.getFloatTy(), builder.getFloatTy()}, buildRemainder);
  define("fmod", {builder.getDoubleTy(), builder.getDoubleTy()}, buildRemainder);
}

} // namespace

void inlay::linkSupportFunctions(Module &module) { defineNeededFunctions(module); }
