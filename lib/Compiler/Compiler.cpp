// Runs the phases in order, and writes what the last one leaves.
#include "inlay/Compiler/Compiler.h"

#include "CodeGenerator.h"
#include "Diagnostics.h"
#include "Models.h"
#include "Outputs.h"
#include "inlay/Compiler/Registration.h"
#include "inlay/Dialect/Inlay/State.h"
#include "inlay/Updates/BakedData.h"

using namespace mlir;

namespace inlay {
namespace {

/// One run of the compiler. Its failures are diagnostics of the context.
class Compilation {
public:
  Compilation(MLIRContext &context, const CompileOptions &options)
      : context(context), lead(Target::chooseLead(options.levels)), options(options) {}

  FailureOr<CompileSummary> run() {
    auto runShared = [&](Phase phase, raw_ostream *text) { return runPhase(phase, text); };
    if (failed(runPhases(Phase::Import, Phase::Kernels, runShared)) || failed(generateLevels()) ||
        failed(runPhases(Phase::Write, Phase::Write, runShared)))
      return failure();
    if (options.lastPhase != Phase::Write && failed(report(context, outputs.writeText(printed))))
      return failure();
    return summary;
  }

private:
  /// Runs the phases from `first` to `last`, but none after `options.lastPhase`, whose result is
  /// printed.
  LogicalResult runPhases(Phase first, Phase last,
                          function_ref<LogicalResult(Phase, raw_ostream *)> run) {
    llvm::raw_string_ostream stream(printed);
    for (Phase phase : getPhases(first, last)) {
      if (phase > options.lastPhase)
        break;
      if (options.onPhase)
        options.onPhase(phase);
      if (failed(run(phase, phase == options.lastPhase ? &stream : nullptr)))
        return failure();
    }
    return success();
  }

  LogicalResult runPhase(Phase phase, raw_ostream *text) {
    if (phase == Phase::Import && failed(import()))
      return failure();
    ModuleOp module = *models.module;
    switch (phase) {
    case Phase::Import:
      return thenPrint(plan(), module, text);
    case Phase::Optimize:
      return thenPrint(optimize(), module, text);
    case Phase::Prepare:
      return thenPrint(splitOffPrepare(), module, text);
    case Phase::Bake:
      return thenPrint(bake(), module, text);
    case Phase::Kernels:
      return CodeGenerator(module, lead, options).run(phase, text);
    default:
      return write();
    }
  }

  /// All levels share the kernels' operands and the arena's plan. Each gets its own copy of the
  /// module from tiling on.
  LogicalResult generateLevels() {
    for (const Target *level : options.levels) {
      OwningOpRef<ModuleOp> module =
          level == options.levels.back() ? std::move(models.module) : models.module->clone();
      CodeGenerator generator(*module, *level, options);
      auto run = [&](Phase phase, raw_ostream *text) { return generator.run(phase, text); };
      if (failed(runPhases(Phase::Tile, Phase::Asm, run)))
        return failure();
      codes.push_back(std::move(generator.code));
    }
    return success();
  }

  LogicalResult import() {
    FailureOr<Models> imported = importModels(context, options);
    if (failed(imported))
      return failure();
    models = std::move(*imported);
    summary.warnings = models.warnings;
    bool narrowsCache = options.narrowsCache && lead.hasF16Conversion();
    if (options.narrowsCache && !narrowsCache)
      summary.warnings.push_back("--cache f16 has no effect: " + lead.name.str() +
                                 " has no instruction that converts f16");
    if (failed(runPasses([&](OpPassManager &passes) {
          passes.addPass(createTieStatePass({llvm::to_vector(options.states)}));
          if (narrowsCache)
            passes.addPass(createNarrowCachePass());
          passes.addPass(createTakeLastTokenPass({llvm::to_vector(options.lastTokens)}));
        })))
      return failure();
    for (func::FuncOp graph : models.module->getOps<func::FuncOp>())
      graphs.push_back(getSignature(graph, models.sources.at(graph.getName()).name));
    auto hasCache = [](func::FuncOp graph) {
      return llvm::any_of(getStateTies(graph), [](const StateTie &tie) { return tie.axis; });
    };
    if (narrowsCache && llvm::none_of(models.module->getOps<func::FuncOp>(), hasCache))
      summary.warnings.emplace_back(
          "--cache f16 has no effect: no --state names a tensor that grows");
    // Open the outputs as soon as all input files are known, so that a bad path fails early.
    return report(context, outputs.open(options.outputs, models.files));
  }

  LogicalResult runPasses(function_ref<void(OpPassManager &)> add) {
    return runPipeline(*models.module, options, add);
  }

  LogicalResult plan() {
    LogicalResult result = runPasses([&](OpPassManager &passes) {
      passes.addPass(createPlanUpdatesPass(options.updates, models.sources, updatePlan));
      passes.addPass(createAddSlotsPass());
    });
    summary.globs = updatePlan.globs;
    return result;
  }

  LogicalResult optimize() {
    setTarget(*models.module, lead);
    if (failed(runPasses([&](OpPassManager &passes) {
          passes.addPass(createAddWeightFactsPass());
          addOptimization(passes, options.codegen, options.levels);
        })))
      return failure();
    if (std::string note = explainActivations(options.codegen, lead); !note.empty())
      summary.warnings.push_back(note);
    if (options.codegen.weights == WeightStorage::F32 &&
        options.codegen.activations <= Activations::F32)
      summary.wideMatrices = findWideMatrices(*models.module, updatePlan, lead.hasF16Conversion());
    return success();
  }

  LogicalResult splitOffPrepare() {
    return runPasses([&](OpPassManager &passes) {
      addKernelSelection(passes, options.codegen);
      addPrepareSplitting(passes);
    });
  }

  LogicalResult bake() {
    baked.updates.raw = std::move(updatePlan.raw);
    if (failed(runPasses([&](OpPassManager &passes) {
          passes.addPass(createBakeRecipesPass(baked));
          passes.addPass(createBakeWeightsPass(baked));
        })))
      return failure();
    // Code generation uses the module up.
    modelId = getId(*models.module, modelIdAttr);
    layoutId = getId(*models.module, layoutIdAttr);
    return success();
  }

  LogicalResult write() {
    const LevelCode &code = codes.front();
    auto isOf = [](const GraphSignature &graph, const FunctionInfo &function) {
      return graph.symbol == function.name;
    };
    if (!std::ranges::equal(graphs, code.functions, isOf))
      return report(context, llvm::createStringError("the entry functions are not the graphs"));
    summary.graphs = graphs.size();
    for (const LevelCode &level : codes)
      summary.codeBytes += level.image.bytes.size();
    summary.frozenBytes = baked.frozen.getBytes().size();
    for (const format::PreparedTensor &tensor : baked.updates.prepared)
      summary.updatableBytes += tensor.value.size();
    for (const FunctionInfo &function : code.functions)
      summary.steps += function.steps.size();

    format::Binary binary = describeBinary(graphs, codes, baked.frozen.getBytes());
    for (auto [graph, quantizations] : llvm::zip_equal(binary.graphs, updatePlan.quantizations))
      addQuantization(graph, quantizations);
    binary.modelId = modelId;
    binary.layoutId = layoutId;
    binary.updates = std::move(baked.updates);
    binary.updates.origins = std::move(updatePlan.origins);
    binary.updates.isStripped = options.strip;
    return report(context, outputs.write(binary));
  }

  MLIRContext &context;
  /// The level for which algorithms and the layout of weights are chosen.
  const Target &lead;
  const CompileOptions &options;
  Models models;
  std::vector<GraphSignature> graphs;
  Outputs outputs;
  std::string printed;
  UpdatePlan updatePlan;
  BakedData baked = {PrepareLibrary(options.codegen, options.verifyEach)};
  format::Id modelId = {}, layoutId = {};
  std::vector<LevelCode> codes;
  CompileSummary summary;
};

} // namespace

llvm::Expected<CompileSummary> compile(const CompileOptions &options) {
  DialectRegistry registry;
  registerCompiler(registry);
  MLIRContext context(registry);
  context.loadAllAvailableDialects();
  ErrorCollector errors(context);
  FailureOr<CompileSummary> summary = Compilation(context, options).run();
  if (failed(summary))
    return errors.takeError();
  return *summary;
}

} // namespace inlay
