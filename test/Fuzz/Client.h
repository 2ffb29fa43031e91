// Uses the C API as a program would, for the fuzzers of binaries and sections.
#pragma once

#include "Fuzz.h"
#include "inlay/inlay.h"

#include <vector>

namespace inlay::fuzz {

/// Frees its handle.
template <typename Handle, InlayStatus (*Free)(Handle)>
class Owned {
public:
  Owned() = default;
  Owned(const Owned &) = delete;
  ~Owned() { require(!handle || Free(handle) == INLAY_SUCCESS, "a handle can be freed"); }
  Handle handle = nullptr;
};

using Context = Owned<InlayContext, inlayContextFree>;
using Execution = Owned<InlayExecution, inlayExecutionFree>;

template <typename Struct>
Struct makeSized() {
  Struct result = {};
  result.size = sizeof(result);
  return result;
}

inline support::Error getLastError() { return {inlayGetLastError()}; }
/// A call that fails is a finding.
void succeed(InlayStatus status);

/// Gives no large block. A tensor's ends at a page that faults, since the sanitizer does not see
/// what generated code does.
extern const InlayAllocator guardedAllocator;
/// For one thread, with that allocator.
InlayContextOptions getContextOptions();
InlayBuffer viewBuffer(std::vector<uint8_t> &bytes);
std::vector<InlayGraph> listGraphs(InlayContext context);

/// Read all that the struct points at.
void touch(const InlayTensorInfo &info);
void touch(const InlayUpdatableInfo &info);

/// With the type 0, the whole binary. Empty if the call fails.
std::vector<uint8_t> exportFile(InlayContext context, InlaySectionType type);

} // namespace inlay::fuzz
