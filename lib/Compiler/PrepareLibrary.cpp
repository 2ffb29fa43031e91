// Sorts the prepare functions into those that a binary keeps and the rest, and compiles both.
#include "PrepareLibrary.h"

#include "Diagnostics.h"
#include "Fingerprint.h"

namespace inlay {

/// The baseline of each architecture, so that any machine can make a section for any other.
constexpr std::array<StringLiteral, 2> authoringLevels = {"x86-64", "aarch64"};

bool isRecipe(PrepareOp op) {
  return llvm::any_of(op.getInputs(), [](Value input) {
    auto weight = input.getDefiningOp<WeightOp>();
    return weight && weight.getUpdatable();
  });
}

static FailureOr<CompiledCode> generate(ModuleOp module, const Target &target,
                                        const CompileOptions &options) {
  CodeGenerator generator(module, target, options);
  for (Phase phase : getPhases(Phase::Kernels, Phase::Asm))
    if (failed(generator.run(phase, nullptr)))
      return failure();
  return std::move(generator.code);
}

LogicalResult PrepareLibrary::load(MLIRContext &context, const CompiledCode &code) {
  MappedImage &image = images.emplace_back();
  if (failed(report(context, MappedImage::create(code.image).moveInto(image))))
    return failure();
  for (auto [index, info] : llvm::enumerate(code.functions))
    functions[info.name] = {image.getEntry(index), info};
  return success();
}

LogicalResult PrepareLibrary::buildKept(ModuleOp module, const CompileOptions &options) {
  for (StringRef level : authoringLevels) {
    const Target &target = llvm::cantFail(Target::find(level));
    OwningOpRef<ModuleOp> copy = module.clone();
    FailureOr<CompiledCode> code = generate(*copy, target, options);
    if (failed(code) ||
        (level == Target::hostBaseline().name && failed(load(*module.getContext(), *code))))
      return failure();
    keptCodeOfLevel.emplace_back(level, std::move(*code));
  }
  return success();
}

LogicalResult PrepareLibrary::build(ModuleOp graphs, const CompileOptions &options) {
  OwningOpRef<ModuleOp> rest = detachPrepareModule(graphs);
  if (!rest)
    return success();
  OwningOpRef<ModuleOp> needed = ModuleOp::create(rest->getLoc());
  SymbolTable symbols(*rest);
  graphs.walk([&](PrepareOp op) {
    StringRef name = op.getCallee().getLeafReference();
    if (!isRecipe(op) || kept.contains(name))
      return;
    auto function = symbols.lookup<func::FuncOp>(name);
    Fingerprint fingerprint;
    fingerprint.addCode(function);
    kept.insert({name, {kept.size(), fingerprint.getHash()}});
    function->moveBefore(needed->getBody(), needed->getBody()->end());
  });

  if (!kept.empty() && failed(buildKept(*needed, options)))
    return failure();
  if (rest->getBody()->empty())
    return success();
  FailureOr<CompiledCode> code = generate(*rest, Target::hostBaseline(), options);
  return failed(code) ? failure() : load(*graphs.getContext(), *code);
}

std::vector<format::PrepareCode> PrepareLibrary::describeKept() const {
  std::vector<format::PrepareCode> codes;
  for (const auto &[level, code] : keptCodeOfLevel) {
    codes.push_back({level.str(), code.image.bytes, {}});
    for (auto [info, offset] : llvm::zip_equal(code.functions, code.image.entryOffsets))
      codes.back().entries.push_back({offset, info.arenaBytes.upperBound(), info.scratchBytes});
  }
  return codes;
}

} // namespace inlay
