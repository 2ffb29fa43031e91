// inlay-compile: turns models into a context binary.
#include "Flags.h"
#include "Report.h"
#include "inlay/Backend/Backend.h"

#include "llvm/Support/Process.h"

using namespace inlay;
using namespace inlay::tool;

static llvm::Error run(Flags flags) {
  bool writesBinary = flags.compile.lastPhase == Phase::Write;
  Progress progress(writesBinary && !flags.quiet && llvm::sys::Process::StandardErrIsDisplayed());
  flags.compile.onPhase = [&](Phase phase) { progress.start(phase); };
  llvm::Expected<CompileSummary> summary = compile(flags.compile);
  progress.stop();
  if (!summary)
    return summary.takeError();
  if (flags.timings)
    progress.printTimings();
  bool summarizes = writesBinary && !flags.quiet;
  for (const std::string &warning : summary->warnings)
    llvm::errs() << "inlay-compile: warning: " << warning << "\n";
  for (const GlobReport &glob : summary->globs) {
    warnOfLeftOut(glob, flags.listMatches);
    if (summarizes || flags.listMatches)
      printMatches(glob, flags.listMatches);
  }
  if (summary->wideMatrices)
    noteWideMatrices(*summary->wideMatrices);
  if (summarizes)
    printSummary(*summary, flags.compile, progress.getTotal());
  return llvm::Error::success();
}

int main(int argc, char **argv) {
  exitOnFatalErrors();
  return runWithFlags(argc, argv, run);
}
