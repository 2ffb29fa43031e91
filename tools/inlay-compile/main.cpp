// inlay-compile: turns models into a context binary.
#include "Flags.h"
#include "Report.h"
#include "inlay/Target/Backend.h"

#include "llvm/Support/Process.h"

#include <csignal>

using namespace inlay;
using namespace inlay::tool;

constexpr int refused = 1, wrongCall = 2;

static int fail(int status, llvm::Error error) {
  llvm::errs() << "inlay-compile: error: " << llvm::toString(std::move(error)) << "\n";
  if (status == wrongCall)
    llvm::errs() << "Run inlay-compile --help for the flags.\n";
  return status;
}

static int run(Flags flags) {
  bool writesBinary = flags.compile.lastPhase == Phase::Write;
  Progress progress(writesBinary && !flags.quiet && llvm::sys::Process::StandardErrIsDisplayed());
  flags.compile.onPhase = [&](Phase phase) { progress.start(phase); };
  llvm::Expected<CompileSummary> summary = compile(flags.compile);
  progress.stop();
  if (!summary)
    return fail(refused, summary.takeError());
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

int main(int argc, char **argv) {
  exitOnFatalErrors();
  // A limit on file sizes then gives an error, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  std::optional<Flags> flags;
  if (llvm::Error error = parseFlags(argc, argv).moveInto(flags))
    return fail(wrongCall, std::move(error));
  return flags ? run(std::move(*flags)) : 0;
}
