// Runs the phases in order, and writes what the last one leaves.
#include "inlay/Compiler/Compiler.h"

#include "CodeGenerator.h"
#include "Diagnostics.h"
#include "Metadata.h"
#include "Models.h"
#include "Outputs.h"
#include "PrepareBudget.h"
#include "Recipes.h"
#include "UpdatePlan.h"
#include "WeightFacts.h"
#include "inlay/Compiler/Registration.h"
#include "inlay/Transforms/Passes.h"

#include "mlir/IR/Verifier.h"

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
  /// Leaves out those after the last phase that is wanted, which prints its result.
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

  /// The levels share the kernels' operands and the arena's plan, and differ from the tiles on.
  LogicalResult generateLevels() {
    for (const Target *level : options.levels) {
      OwningOpRef<ModuleOp> module =
          level == options.levels.back() ? std::move(models.module) : models.module->clone();
      CodeGenerator generator(*module, *level, options);
      auto run = [&](Phase phase, raw_ostream *text) { return generator.run(phase, text); };
      if (failed(runPhases(Phase::Tile, Phase::Asm, run)))
        return failure();
      codes.push_back({level, std::move(generator.code)});
    }
    return success();
  }

  LogicalResult import() {
    FailureOr<Models> imported = importModels(context, options);
    if (failed(imported))
      return failure();
    models = std::move(*imported);
    // As soon as all input files are known, so that a bad path costs no compile.
    return report(context, outputs.open(options.outputs, models.files));
  }

  LogicalResult plan() {
    FailureOr<UpdatePlan> planned =
        planUpdates(models.graphs, std::move(models.sources), options.updates);
    if (failed(planned))
      return failure();
    updatePlan = std::move(*planned);
    summary.patterns = updatePlan.patterns;
    return success();
  }

  LogicalResult optimize() {
    if (failed(addWeightFacts(*models.module)))
      return failure();
    return runPipeline(*models.module, options, [&](OpPassManager &passes) {
      addGraphOptimization(passes, lead, options.weights, options.winograd);
    });
  }

  LogicalResult splitOffPrepare() {
    return runPipeline(*models.module, options, [&](OpPassManager &passes) {
      addKernelSelection(passes, {lead, options.strategy}, options.winograd);
      addPrepareSplitting(passes);
    });
  }

  LogicalResult bake() {
    if (failed(checkPrepareWork(*models.module)) ||
        failed(library.build(*models.module, options)) ||
        failed(checkPreparedBytes(*models.module, library.functions)))
      return failure();
    FailureOr<BakedRecipes> made = bakeRecipes(*models.module, updatePlan.raw, library);
    if (failed(made))
      return failure();
    recipes = std::move(*made);
    FailureOr<Pages> baked = bakeWeights(*models.module, library.functions);
    if (failed(baked))
      return failure();
    frozen = std::move(*baked);
    return options.verifyEach ? verify(*models.module) : success();
  }

  LogicalResult write() {
    const CompiledCode &code = codes.front().code;
    auto isOf = [](const GraphSignature &graph, const FunctionInfo &function) {
      return graph.symbol == function.name;
    };
    if (!std::ranges::equal(models.graphs, code.functions, isOf))
      return report(context, llvm::createStringError("the entry functions are not the graphs"));
    summary.graphs = models.graphs.size();
    for (const LevelCode &level : codes)
      summary.codeBytes += level.code.image.bytes.size();
    summary.frozenBytes = frozen.getBytes().size();
    for (const format::PreparedTensor &tensor : recipes.updates.prepared)
      summary.updatableBytes += tensor.value.size();
    for (const FunctionInfo &function : code.functions)
      summary.steps += function.steps.size();

    format::Binary binary = describeBinary(models.graphs, codes, frozen.getBytes());
    for (auto [graph, quantizations] : llvm::zip_equal(binary.graphs, updatePlan.quantizations))
      addQuantization(graph, quantizations);
    binary.modelId = updatePlan.modelId;
    binary.layoutId = recipes.layoutId;
    binary.updates = std::move(recipes.updates);
    binary.updates.origins = std::move(updatePlan.origins);
    binary.updates.isStripped = options.strip;
    return report(context, outputs.write(binary));
  }

  MLIRContext &context;
  const Target &lead;
  const CompileOptions &options;
  Models models;
  Outputs outputs;
  std::string printed;
  UpdatePlan updatePlan;
  PrepareLibrary library;
  BakedRecipes recipes;
  Pages frozen;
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
