// Runs a fuzzer on the files that it is given, with no libFuzzer, and tells the outcome of each.
#include "Fuzz.h"

#include <cstdio>

using namespace inlay;

int main(int argc, char **argv) {
  for (const char *path : std::span(argv, argc).subspan(1)) {
    std::fprintf(stderr, "%s: ", path);
    support::Status outcome =
        fuzz::tryInput(fuzz::valueOf(support::MappedFile::open(path)).bytes());
    std::fprintf(stderr, "%s%s\n", outcome ? "accepted" : "refused: ",
                 outcome ? "" : outcome.error().message.c_str());
  }
}
