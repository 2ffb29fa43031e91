// Takes the place of Npz.cpp in a cross build whose target has no zlib.
#include "Files.h"

namespace inlay::sources {

Checkpoint readNpz(const SourceFile &file) {
  refuse(quote(file.path) + " is a zip archive, and this tool was built without zlib; save the " +
         "weights as .safetensors, or make the section on another machine");
}

} // namespace inlay::sources
