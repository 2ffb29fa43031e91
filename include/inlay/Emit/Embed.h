// A context binary to link into a program: an object file, and its C header.
#pragma once

#include "inlay/Emit/ObjectFormat.h"
#include "inlay/Format/Reader.h"
#include "inlay/Support/File.h"

#include <string>

namespace inlay {

/// Defines NAME_binary and NAME_binary_size. `bytes` are what `binary` reads, and all their levels
/// have one architecture.
support::Status writeObject(support::Bytes bytes, const format::Reader &binary,
                            const std::string &name, ObjectFormat objectFormat,
                            support::OutputFile &file);

/// Declares those two, and constants for each input and output.
std::string makeHeader(const format::fb::Metadata &metadata, const std::string &name);

} // namespace inlay
