// Runs the phases in order, and writes what the last one leaves.
#include "inlay/Compiler/Compiler.h"

#include "CodeGenerator.h"
#include "Diagnostics.h"
#include "Metadata.h"
#include "Models.h"
#include "Recipes.h"
#include "UpdatePlan.h"
#include "WeightFacts.h"
#include "inlay/Compiler/Registration.h"
#include "inlay/Transforms/Passes.h"

#include "mlir/IR/Verifier.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace inlay {
namespace {

/// One run of the compiler. Its failures are diagnostics of the context.
class Compilation {
public:
  Compilation(MLIRContext &context, const Target &target, const CompileOptions &options)
      : context(context), target(target), options(options) {}

  FailureOr<CompileSummary> run() {
    std::string text;
    llvm::raw_string_ostream stream(text);
    for (Phase phase : getPhases(Phase::Import, options.lastPhase)) {
      if (options.onPhase)
        options.onPhase(phase);
      if (failed(runPhase(phase, phase == options.lastPhase ? &stream : nullptr)))
        return failure();
    }
    if (!output)
      llvm::outs() << text;
    else if (failed(check(output->write(support::asBytes(text)))) ||
             failed(check(output->commit())))
      return failure();
    return summary;
  }

private:
  template <typename T>
  LogicalResult check(const support::Result<T> &result) {
    return result ? success() : report(context, llvm::createStringError(result.error().message));
  }

  LogicalResult runPhase(Phase phase, raw_ostream *text) {
    if (phase == Phase::Import && failed(import()))
      return failure();
    ModuleOp module = *models.module;
    switch (phase) {
    case Phase::Import:
      return thenPrint(success(succeeded(openOutput()) && succeeded(plan())), module, text);
    case Phase::Optimize:
      return thenPrint(optimize(), module, text);
    case Phase::Prepare:
      return thenPrint(splitOffPrepare(), module, text);
    case Phase::Bake:
      return thenPrint(bake(), module, text);
    case Phase::Write:
      return write();
    default:
      return generator->run(phase, text);
    }
  }

  LogicalResult import() {
    FailureOr<Models> imported = importModels(context, options);
    if (failed(imported))
      return failure();
    models = std::move(*imported);
    generator.emplace(*models.module, target, options);
    return success();
  }

  /// This comes as soon as all input files are known, so that a bad path costs no compile.
  LogicalResult openOutput() {
    if (options.output.empty() && options.lastPhase != Phase::Write)
      return success();
    for (const std::string &input : models.files)
      if (llvm::sys::fs::equivalent(input, options.output))
        return report(context,
                      llvm::createStringError("the output '" + options.output + "' is the input '" +
                                              input + "'; give -o another path"));
    support::Result<support::OutputFile> file = support::OutputFile::create(options.output);
    if (file)
      output.emplace(std::move(*file));
    return check(file);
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
      addGraphOptimization(passes, target, options.weights, options.winograd);
    });
  }

  LogicalResult splitOffPrepare() {
    return runPipeline(*models.module, options, [&](OpPassManager &passes) {
      addKernelSelection(passes, {target, options.strategy}, options.winograd);
      addPrepareSplitting(passes);
    });
  }

  LogicalResult bake() {
    if (failed(library.build(*models.module, options)))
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
    const CompiledCode &code = generator->code;
    auto isOf = [](const GraphSignature &graph, const FunctionInfo &function) {
      return graph.symbol == function.name;
    };
    if (!std::ranges::equal(models.graphs, code.functions, isOf))
      return report(context, llvm::createStringError("the entry functions are not the graphs"));
    summary.target = target.name;
    summary.graphs = models.graphs.size();
    summary.codeBytes = code.image.bytes.size();
    summary.frozenBytes = frozen.getBytes().size();
    for (const format::PreparedTensor &tensor : recipes.updates.prepared)
      summary.updatableBytes += tensor.value.size();
    for (const FunctionInfo &function : code.functions)
      summary.steps += function.steps.size();

    format::Binary binary = describeBinary(models.graphs, target, code, frozen.getBytes());
    for (auto [graph, quantizations] : llvm::zip_equal(binary.graphs, updatePlan.quantizations))
      addQuantization(graph, quantizations);
    binary.modelId = updatePlan.modelId;
    binary.layoutId = recipes.layoutId;
    binary.updates = std::move(recipes.updates);
    binary.updates.origins = std::move(updatePlan.origins);
    return check(format::writeBinary(binary, *output));
  }

  MLIRContext &context;
  const Target &target;
  const CompileOptions &options;
  Models models;
  std::optional<support::OutputFile> output;
  UpdatePlan updatePlan;
  PrepareLibrary library;
  BakedRecipes recipes;
  Pages frozen;
  std::optional<CodeGenerator> generator;
  CompileSummary summary;
};

} // namespace

llvm::Expected<CompileSummary> compile(const CompileOptions &options) {
  llvm::Expected<const Target &> target = Target::find(options.target);
  if (!target)
    return target.takeError();
  DialectRegistry registry;
  registerCompiler(registry);
  MLIRContext context(registry);
  context.loadAllAvailableDialects();
  ErrorCollector errors(context);
  FailureOr<CompileSummary> summary = Compilation(context, *target, options).run();
  if (failed(summary))
    return errors.takeError();
  return *summary;
}

} // namespace inlay
