// inlay-compile: turns models into a context binary.
#include "inlay/Compiler/Compiler.h"
#include "inlay/Support/BuildFiles.h"
#include "inlay/Target/Backend.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <CLI/CLI.hpp>
#include <chrono>
#include <csignal>

using namespace inlay;

namespace {

constexpr int refused = 1, wrongCall = 2;
constexpr int maxLoraRank = 4096;

constexpr const char *examples = R"(Examples:
  inlay-compile resnet.onnx -o resnet.inlay
  inlay-compile encoder.onnx --dim batch=1 --dim seq=1:512 -o encoder.inlay
  inlay-compile decoder.onnx --dim seq=1:128 --dim past=0:511 --dim total=past+seq \
      --state 'past_key_values.*=present.*' -o decoder.inlay
  inlay-compile detector.onnx --shape input=1x3x240x320 --target x86-64-v3 -o detector.inlay
  inlay-compile resnet.onnx --updatable 'fc.*' -o resnet.inlay
  inlay-compile encoder.onnx --dim batch=1 --dim seq=128 --lora '*.query' --lora-rank 8 -o e.inlay
  inlay-compile resnet.onnx --target x86-64-v2,x86-64-v3,x86-64-v4 -o resnet.inlay
  inlay-compile words.tflite --target aarch64,aarch64-dotprod --object words.o --header words.h
  inlay-compile resnet.onnx --stop-after optimize

An argument @FILE stands for the arguments in that file.
The status is 0 for success, 1 for a refused model, and 2 for a wrong call.)";

/// In the order of WeightStorage.
constexpr std::array<const char *, 4> storageNames = {"f32", "f16", "bf16", "int8"};

struct Flags {
  CompileOptions compile;
  std::vector<std::string> dims, shapes, states;
  std::string target = "native", weights = "f32", strategy = "tuned", stopAfter;
  bool listMatches = false, timings = false, quiet = false;
};

void declareFlags(CLI::App &app, Flags &flags) {
  app.footer(examples);
  app.set_version_flag("--version", "inlay-compile " INLAY_VERSION);
  app.add_option("MODEL", flags.compile.models,
                 "ONNX, TFLite or .mlir files; each becomes a graph, named after its file")
      ->required();
  OutputOptions &outputs = flags.compile.outputs;
  app.add_option("-o,--output", outputs.binary, "The context binary to write")->type_name("FILE");
  CLI::Option *object = app.add_option("--object", outputs.object, "Write the binary as an object file, to link into a program")->type_name("FILE");
  app.add_option("--header", outputs.header, "Write the C header of that object")->type_name("FILE")->needs(object);
  app.add_option("--name", outputs.name, "How its C names begin; by default, as the object's file name")->type_name("NAME")->needs(object);
  app.add_option("--depfile", outputs.depfile, "List the files that were read, for Make or Ninja")->type_name("FILE");
  app.add_flag("--strip", flags.compile.strip, "Leave out the authoring part: the binary then only takes prepared sections");
  app.add_option("--dim", flags.dims,
                 "Fix or bound a symbolic dimension: seq=128, seq=1:512, total=past+seq")
      ->type_name("NAME=SIZE")
      ->allow_extra_args(false);
  app.add_option("--shape", flags.shapes,
                 "Fix or bound an input's shape: input=1x3x224x224, ids=1x1:512")
      ->type_name("NAME=SHAPE")
      ->allow_extra_args(false);
  app.add_option("--state", flags.states,
                 "Feed an output back to an input, in place: 'past_key_values.*=present.*'")
      ->type_name("INPUT=OUTPUT")
      ->allow_extra_args(false);
  UpdateOptions &updates = flags.compile.updates;
  app.add_option("--updatable", updates.updatable,
                 "Let sections replace the weights with this name or module path: 'fc.*'")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  CLI::Option *lora =
      app.add_option("--lora", updates.lora, "Add adapter slots to these linear layers: '*.query'")
          ->type_name("GLOB")
          ->allow_extra_args(false);
  lora->needs(app.add_option("--lora-rank", updates.loraRank, "The highest rank that slots take")
                  ->type_name("R")
                  ->check(CLI::Range(1, maxLoraRank))
                  ->needs(lora));
  app.add_flag("--list-matches", flags.listMatches, "Print all that each GLOB matches");
  app.add_option("--weights", flags.weights,
                 "How matmul and embedding weights are stored; f32 (default) rounds none")
      ->check(CLI::IsMember(std::vector<std::string>(storageNames.begin(), storageNames.end())));
  app.add_option("--target", flags.target,
                 "native (default), x86-64, x86-64-v2, x86-64-v3, x86-64-v3-vnni, x86-64-v4, "
                 "x86-64-v4-vnni, aarch64 or aarch64-dotprod. Of several, the runtime picks one")
      ->type_name("LEVEL[,LEVEL...]")->take_last();
  app.add_flag("!--no-winograd", flags.compile.winograd,
               "Compute all 3x3 convolutions directly: smaller weights, finer rounding");
  app.add_option("--strategy", flags.strategy, "tuned (default), or the slow reference loops")
      ->check(CLI::IsMember({"tuned", "loops"}));
  app.add_option("--stop-after", flags.stopAfter, "Print the IR after a phase, or write it to -o")
      ->check(CLI::IsMember(std::vector<std::string>(phaseNames.begin(), phaseNames.end() - 1)))->excludes(object);
  app.add_flag("--verify-each", flags.compile.verifyEach, "Verify the IR after every pass");
  app.add_flag("--timings", flags.timings, "Print the time that each phase took");
  app.add_flag("-q,--quiet", flags.quiet, "Print neither progress nor the summary");
}

llvm::Error checkEmbedding(CompileOptions &options) {
  OutputOptions &outputs = options.outputs;
  if (outputs.name.empty())
    outputs.name = llvm::sys::path::filename(outputs.object).split('.').first;
  auto isWordCharacter = [](char c) { return llvm::isAlnum(c) || c == '_'; };
  if (outputs.name.empty() || llvm::isDigit(outputs.name[0]) || !llvm::all_of(outputs.name, isWordCharacter))
    return llvm::createStringError("'" + outputs.name + "' is no C identifier; give --name one");
  if (options.levels.front()->triple != options.levels.back()->triple)
    return llvm::createStringError("an object file is for one architecture; give --target only its levels");
  return llvm::Error::success();
}

/// Completes `flags.compile` from the flags that are still text.
llvm::Error interpretFlags(Flags &flags) {
  CompileOptions &options = flags.compile;
  options.weights =
      static_cast<WeightStorage>(llvm::find(storageNames, flags.weights) - storageNames.begin());
  options.strategy = flags.strategy == "loops" ? Strategy::Loops : Strategy::Tuned;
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
  for (const std::string &state : flags.states)
    if (llvm::Error error = StatePattern::parse(state).moveInto(options.states.emplace_back()))
      return error;
  if (llvm::Error error = Target::findAll(flags.target).moveInto(options.levels))
    return error;
  return options.outputs.object.empty() ? llvm::Error::success() : checkEmbedding(options);
}

/// Times the phases, and may show the present one on a line of the terminal.
class Progress {
public:
  explicit Progress(bool isShown) : isShown(isShown) {}

  void start(Phase phase) {
    stop();
    present = &seconds[phase];
    if (isShown)
      llvm::errs() << llvm::formatv("[{0}/{1}] {2}", static_cast<int>(phase) + 1, phaseNames.size(),
                                    getName(phase));
  }

  void stop() {
    Clock::time_point now = Clock::now();
    if (present)
      *present += std::chrono::duration<double>(now - phaseStart).count();
    phaseStart = now;
    if (isShown)
      llvm::errs() << "\r\x1b[K";
  }

  double getTotal() const { return std::chrono::duration<double>(phaseStart - begin).count(); }

  void printTimings() const {
    for (auto [phase, time] : seconds)
      llvm::errs() << llvm::formatv("{0,-13}{1,8:f3} s\n", getName(phase), time);
    llvm::errs() << llvm::formatv("{0,-13}{1,8:f3} s\n", "total", getTotal());
  }

private:
  using Clock = std::chrono::steady_clock;
  bool isShown;
  Clock::time_point begin = Clock::now(), phaseStart = begin;
  std::map<Phase, double> seconds;
  double *present = nullptr;
};

std::string countOf(size_t count, llvm::StringRef noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

std::string sizeOf(uint64_t bytes) {
  auto size = static_cast<double>(bytes);
  return size < 1e6 ? llvm::formatv("{0:f1} kB", size / 1e3).str()
                    : llvm::formatv("{0:f1} MB", size / 1e6).str();
}

/// The first few names.
std::string abridge(llvm::ArrayRef<PatternReport::Match> matches) {
  constexpr size_t shown = 3;
  std::string text = llvm::join(
      llvm::map_range(matches.take_front(shown), [](const auto &match) { return match.name; }),
      ", ");
  if (matches.size() > shown)
    text += llvm::formatv(" and {0} more (see --list-matches)", matches.size() - shown);
  return text;
}

void warnOfLeftOut(const PatternReport &pattern, bool listsAll) {
  std::map<std::string, std::vector<PatternReport::Match>> byReason;
  for (const PatternReport::Match &match : pattern.leftOut)
    byReason[match.detail].push_back(match);
  for (llvm::ArrayRef<PatternReport::Match> rest : llvm::make_second_range(byReason))
    for (size_t count = listsAll ? 1 : rest.size(); !rest.empty(); rest = rest.drop_front(count))
      llvm::errs() << llvm::formatv("inlay-compile: warning: {0} leaves out {1}: {2}\n",
                                    pattern.flag, abridge(rest.take_front(count)),
                                    rest.front().detail);
}

void printMatches(const PatternReport &pattern, bool listsAll) {
  llvm::outs() << llvm::formatv("{0} matches {1}:", pattern.flag,
                                countOf(pattern.taken.size(), pattern.isLora ? "layer" : "weight"));
  if (listsAll)
    for (const PatternReport::Match &match : pattern.taken)
      llvm::outs() << "\n  " << match.name << "  " << match.detail;
  else
    llvm::outs() << " " << abridge(pattern.taken);
  llvm::outs() << "\n";
}

void printSummary(const CompileSummary &summary, const CompileOptions &options, double seconds) {
  const std::string &output = options.outputs.binary.empty() ? options.outputs.object : options.outputs.binary;
  std::string levels = llvm::join(llvm::map_range(options.levels, [](const Target *level) { return level->name; }), ", ");
  std::string weights = sizeOf(summary.frozenBytes + summary.updatableBytes) + " of weights";
  if (summary.updatableBytes > 0)
    weights += " (" + sizeOf(summary.updatableBytes) + " updatable)";
  llvm::outs() << llvm::formatv("{0}: {1}, {2}, {3} of {4} code, {5}, in {6:f1} s\n", output,
                                countOf(summary.graphs, "graph"), countOf(summary.steps, "step"),
                                sizeOf(summary.codeBytes), levels, weights, seconds);
}

int fail(int status, const std::string &message) {
  llvm::errs() << "inlay-compile: error: " << message << "\n";
  if (status == wrongCall)
    llvm::errs() << "Run inlay-compile --help for the flags.\n";
  return status;
}

} // namespace

int main(int argc, char **argv) {
  exitOnFatalErrors();
  // A limit on file sizes then gives an error, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  CLI::App app("Compiles neural networks to a context binary of native code and weights.",
               "inlay-compile");
  Flags flags;
  declareFlags(app, flags);
  support::Result<std::vector<std::string>> arguments = support::expandResponseFiles(argc, argv);
  if (!arguments)
    return fail(wrongCall, arguments.error().message);
  try {
    app.parse(std::vector(arguments->rbegin(), arguments->rend()));
  } catch (const CLI::ParseError &error) {
    return error.get_exit_code() == 0 ? app.exit(error) : fail(wrongCall, error.what());
  }
  if (llvm::Error error = interpretFlags(flags))
    return fail(wrongCall, llvm::toString(std::move(error)));

  bool writesBinary = flags.compile.lastPhase == Phase::Write;
  Progress progress(writesBinary && !flags.quiet && llvm::sys::Process::StandardErrIsDisplayed());
  flags.compile.onPhase = [&](Phase phase) { progress.start(phase); };
  llvm::Expected<CompileSummary> summary = compile(flags.compile);
  progress.stop();
  if (!summary)
    return fail(refused, llvm::toString(summary.takeError()));
  if (flags.timings)
    progress.printTimings();
  bool summarizes = writesBinary && !flags.quiet;
  for (const PatternReport &pattern : summary->patterns) {
    warnOfLeftOut(pattern, flags.listMatches);
    if (summarizes || flags.listMatches)
      printMatches(pattern, flags.listMatches);
  }
  if (summarizes)
    printSummary(*summary, flags.compile, progress.getTotal());
  return 0;
}
