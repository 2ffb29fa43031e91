// The files that one run of the compiler writes. Each is written under a temporary name, and all
// are renamed once all are complete.
#pragma once

#include "inlay/Compiler/Compiler.h"
#include "inlay/Format/Writer.h"

#include <set>

namespace inlay {

class Outputs {
public:
  /// Refuses a path that cannot be written, or that names an input or another output. What
  /// the caller's ReadLog has noted, such as response files, counts as input too.
  support::Status open(const OutputOptions &options, const std::set<std::string> &modelFiles);

  // One of these two ends the run.

  support::Status write(const format::Binary &binary);
  /// In the place of the binary.
  support::Status writeText(const std::string &text);

private:
  support::Status writeFiles(const format::Binary &binary);
  support::Status commit();

  std::string name;
  ObjectFormat objectFormat = ObjectFormat::Elf;
  std::optional<support::OutputFile> binaryFile, object, header, depfile;
};

} // namespace inlay
