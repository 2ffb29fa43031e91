// Declares the flags, and turns them into the compiler's options.
#include "Flags.h"

#include "CommandLine.h"
#include "inlay/Format/Cpu.h"
#include "inlay/Support/File.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace inlay::tool {
namespace {

constexpr int maxLoraRank = 4096;

constexpr const char *examples = R"(Examples:
  inlay-compile resnet.onnx -o resnet.inlay
  inlay-compile encoder.onnx --dim batch=1 --dim seq=1:512 -o encoder.inlay
  inlay-compile encoder.onnx --dim '*=1:512' -o encoder.inlay
  inlay-compile decoder.onnx --dim seq=1:128 --dim past=0:511 --dim total=past+seq \
      --state 'past_key_values.*=present.*' -o decoder.inlay
  inlay-compile detector.onnx --shape input=1x3x240x320 --target x86-64-v3 -o detector.inlay
  inlay-compile resnet.onnx --updatable 'fc.*' -o resnet.inlay
  inlay-compile encoder.onnx --dim batch=1 --dim seq=128 --lora '*.query' --lora-rank 8 -o e.inlay
  inlay-compile resnet.onnx --target x86-64-v2,x86-64-v3,x86-64-v4 -o resnet.inlay
  inlay-compile words.tflite --target aarch64,aarch64-dotprod --object words.o --header words.h
  inlay-compile resnet.onnx --stop-after optimize

The status is 0 for success, 1 for a refused model, and 2 for a wrong call.)";

/// In the order of WeightStorage.
constexpr std::array<const char *, 5> storageNames = {"f32", "f16", "bf16", "int8", "int4"};

struct TextFlags : Flags {
  std::vector<std::string> dims, shapes, updatable, lora;
  std::string target = "native", weights = "f32", activations, cache = "f32", strategy = "tuned",
              stopAfter;
};

std::string listTargets() {
  std::span<const format::CpuLevel> levels = format::getCpuLevels();
  std::string text = "native (default)";
  for (const format::CpuLevel &level : levels)
    text += (&level == &levels.back() ? " or " : ", ") + std::string(level.name);
  return text;
}

void declareFlags(CLI::App &app, TextFlags &flags) {
  app.footer(examples);
  app.add_option("MODEL", flags.compile.models,
                 "ONNX, TFLite or .mlir files; each becomes a graph, named after its file")
      ->required();
  OutputOptions &outputs = flags.compile.outputs;
  app.add_option("-o,--output", outputs.binary, "The context binary to write")->type_name("FILE");
  CLI::Option *object = app.add_option("--object", outputs.object,
                                       "Write the binary as an object file, to link into a program")
                            ->type_name("FILE");
  app.add_option_function<std::string>(
         "--object-format",
         [&outputs](const std::string &name) {
           outputs.objectFormat = name == "coff" ? ObjectFormat::Coff : ObjectFormat::Elf;
         },
         "Of that object: elf (default), or coff for Windows")
      ->check(CLI::IsMember({"elf", "coff"}))
      ->needs(object);
  app.add_option("--header", outputs.header, "Write the C header of that object")
      ->type_name("FILE")
      ->needs(object);
  app.add_option("--name", outputs.name,
                 "How its C names begin; by default, as the object's file name")
      ->type_name("NAME")
      ->needs(object);
  app.add_option("--depfile", outputs.depfile, "List the files that were read, for Make or Ninja")
      ->type_name("FILE");
  app.add_flag("--strip", flags.compile.strip,
               "Leave out the authoring part: the binary then only takes prepared sections");
  app.add_option("--dim", flags.dims,
                 "Fix or bound an open dimension: seq=128, seq=1:512, total=past+seq; "
                 "'*=1:512' for all others")
      ->type_name("NAME=SIZE")
      ->allow_extra_args(false);
  app.add_option("--shape", flags.shapes,
                 "Fix or bound an input's shape: input=1x3x224x224, ids=1x1:512")
      ->type_name("NAME=SHAPE")
      ->allow_extra_args(false);
  app.add_option("--state", flags.compile.states,
                 "Feed an output back to an input, in place: 'past_key_values.*=present.*'")
      ->type_name("INPUT=OUTPUT")
      ->allow_extra_args(false);
  app.add_option("--updatable", flags.updatable,
                 "Let sections replace the weights with this name or module path: 'fc.*'")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  CLI::Option *lora =
      app.add_option("--lora", flags.lora, "Add adapter slots to these linear layers: '*.query'")
          ->type_name("GLOB")
          ->allow_extra_args(false);
  lora->needs(app.add_option("--lora-rank", flags.compile.updates.loraRank,
                             "The highest rank that slots take")
                  ->type_name("R")
                  ->check(CLI::Range(1, maxLoraRank))
                  ->needs(lora));
  app.add_flag("--list-matches", flags.listMatches, "Print all that each GLOB matches");
  app.add_option("--weights", flags.weights,
                 "How matmul and embedding weights are stored; f32 (default) rounds none")
      ->check(CLI::IsMember(std::vector<std::string>(storageNames.begin(), storageNames.end())));
  app.add_option("--activations", flags.activations,
                 "How floats enter products: f32 (default), or the faster int16 and int8")
      ->check(CLI::IsMember({"f32", "int16", "int8"}));
  app.add_option("--cache", flags.cache, "How state that grows is stored: f32 (default) or f16")
      ->check(CLI::IsMember({"f32", "f16"}));
  app.add_option("--last-token", flags.compile.lastTokens,
                 "Compute only the last position of this output: logits")
      ->type_name("OUTPUT")
      ->allow_extra_args(false);
  app.add_option("--target", flags.target, listTargets() + ". Of several, the runtime picks one")
      ->type_name("LEVEL[,LEVEL...]")
      ->take_last();
  app.add_flag("!--no-winograd", flags.compile.codegen.winograd,
               "Compute all convolutions directly: smaller weights, finer rounding");
  app.add_option("--strategy", flags.strategy, "tuned (default), or the slow reference loops")
      ->check(CLI::IsMember({"tuned", "loops"}));
  app.add_option("--stop-after", flags.stopAfter, "Print the IR after a phase, or write it to -o")
      ->check(CLI::IsMember(std::vector<std::string>(phaseNames.begin(), phaseNames.end() - 1)))
      ->excludes(object);
  app.add_flag("--verify-each", flags.compile.verifyEach, "Verify the IR after every pass");
  app.add_flag("--timings", flags.timings, "Print the time that each phase took");
  app.add_flag("-q,--quiet", flags.quiet, "Print neither progress nor the summary");
}

llvm::Error checkEmbedding(CompileOptions &options) {
  OutputOptions &outputs = options.outputs;
  if (outputs.name.empty())
    outputs.name = llvm::sys::path::filename(outputs.object).split('.').first;
  auto isWordCharacter = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  if (outputs.name.empty() || llvm::isDigit(outputs.name[0]) ||
      !llvm::all_of(outputs.name, isWordCharacter))
    return llvm::createStringError("'" + outputs.name + "' is no C identifier; give --name one");
  if (options.levels.front()->triple != options.levels.back()->triple)
    return llvm::createStringError(
        "an object file is for one architecture; give --target only its levels");
  if (outputs.objectFormat == ObjectFormat::Coff && options.levels.front()->isArm())
    return llvm::createStringError("a COFF object is for x86-64; give --target one of its levels");
  return llvm::Error::success();
}

/// Completes `flags.compile` from the flags that are still text.
llvm::Error interpretFlags(TextFlags &flags) {
  CompileOptions &options = flags.compile;
  options.codegen.weights =
      static_cast<WeightStorage>(llvm::find(storageNames, flags.weights) - storageNames.begin());
  options.codegen.activations = flags.activations.empty()      ? Activations::AsModel
                                : flags.activations == "int16" ? Activations::Int16
                                : flags.activations == "int8"  ? Activations::Int8
                                                               : Activations::F32;
  options.narrowsCache = flags.cache == "f16";
  options.codegen.strategy = flags.strategy == "loops" ? Strategy::Loops : Strategy::Tuned;
  if (!flags.stopAfter.empty())
    options.lastPhase =
        static_cast<Phase>(llvm::find(phaseNames, flags.stopAfter) - phaseNames.begin());
  else if (options.outputs.binary.empty() && options.outputs.object.empty())
    return llvm::createStringError("no output file; add -o OUT.inlay");
  for (const std::string &dim : flags.dims)
    if (llvm::Error error = options.import.addDim(dim))
      return error;
  for (const std::string &shape : flags.shapes)
    if (llvm::Error error = options.import.addShape(shape))
      return error;
  for (const std::string &state : options.states)
    if (llvm::Error error = StateGlob::parse(state).takeError())
      return error;
  llvm::append_range(options.updates.updatable, flags.updatable);
  llvm::append_range(options.updates.lora, flags.lora);
  if (llvm::Error error = Target::findAll(flags.target).moveInto(options.levels))
    return error;
  return options.outputs.object.empty() ? llvm::Error::success() : checkEmbedding(options);
}

} // namespace

int runWithFlags(int argc, char **argv, llvm::function_ref<llvm::Error(Flags)> run) {
  CLI::App app("Compiles neural networks to a context binary of native code and weights.",
               "inlay-compile");
  TextFlags flags;
  declareFlags(app, flags);
  support::ReadLog forDepfile;
  return runTool(app, argc, argv, [&] {
    if (llvm::Error error = interpretFlags(flags))
      throw CLI::ValidationError(llvm::toString(std::move(error)));
    if (llvm::Error error = run(static_cast<Flags &>(flags)))
      refuse(llvm::toString(std::move(error)));
  });
}

} // namespace inlay::tool
