// Where a new file lies until it is whole, on any system.
#include "inlay/Runtime/Platform/Threads.h"
#include "inlay/Runtime/Platform/Tools.h"

namespace inlay::platform {

std::filesystem::path NewFile::getFolder() const {
  return destination.has_parent_path() ? destination.parent_path() : ".";
}

std::filesystem::path NewFile::getTemporaryName(unsigned attempt) const {
  return getFolder() / (".inlay-" + std::to_string(getProcessId()) + "-" + std::to_string(attempt));
}

} // namespace inlay::platform
