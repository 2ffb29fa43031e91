// An allocator with guard pages, and the calls that both kinds of Inlay file go through.
#include "Client.h"

#include "inlay/Format/Container.h"

#include <sys/mman.h>

#include <map>

namespace inlay::fuzz {

static constexpr size_t largestBlock = 4 << 20, tensorAlignment = 64, page = format::largestPage;

/// The mapping of each guarded block.
static std::map<void *, std::span<uint8_t>> &getMappings() {
  static auto &mappings = *new std::map<void *, std::span<uint8_t>>;
  return mappings;
}

static void *allocate(void *, size_t bytes, size_t alignment) {
  if (bytes > largestBlock)
    return nullptr;
  if (alignment < tensorAlignment)
    return std::malloc(bytes);
  size_t room = format::alignUp(bytes, page);
  void *start = mmap(nullptr, room + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED && mprotect(start, room, PROT_READ | PROT_WRITE) == 0,
          "there are pages");
  void *block = static_cast<uint8_t *>(start) + room - format::alignUp(bytes, alignment);
  getMappings()[block] = {static_cast<uint8_t *>(start), room + page};
  return block;
}

static void release(void *, void *block, size_t) {
  if (auto found = getMappings().extract(block))
    munmap(found.mapped().data(), found.mapped().size());
  else
    std::free(block);
}

const InlayAllocator guardedAllocator = {nullptr, allocate, release};

void succeed(InlayStatus status) {
  if (status != INLAY_SUCCESS)
    require(false, std::string("a call succeeds: ") + inlayGetLastError());
}

InlayContextOptions getContextOptions() {
  auto options = makeSized<InlayContextOptions>();
  options.allocator = &guardedAllocator;
  options.threadCount = 1;
  return options;
}

InlayBuffer viewBuffer(std::vector<uint8_t> &bytes) {
  auto buffer = makeSized<InlayBuffer>();
  buffer.data = bytes.data();
  buffer.bytes = bytes.size();
  return buffer;
}

std::vector<InlayGraph> listGraphs(InlayContext context) {
  auto info = makeSized<InlayContextInfo>();
  succeed(inlayContextGetInfo(context, &info));
  touch(info.cpuLevel);
  std::vector<InlayGraph> graphs(info.graphCount);
  for (size_t i = 0; i < graphs.size(); ++i)
    succeed(inlayContextGetGraph(context, i, &graphs[i]));
  return graphs;
}

void touch(const InlayTensorInfo &info) {
  touch(info.name);
  touch(info.alias ? info.alias : "");
  touch(info.scales, info.scaleCount * sizeof(*info.scales));
  touch(info.zeroPoints, info.scaleCount * sizeof(*info.zeroPoints));
  require(info.shape.rank <= INLAY_MAX_RANK && inlayGetElementBytes(info.type) != 0,
          "a tensor has a rank and a type");
}

void touch(const InlayUpdatableInfo &info) {
  touch(info.name);
  touch(info.path);
  require(info.shape.rank <= INLAY_MAX_RANK && inlayGetElementBytes(info.type) != 0,
          "an updatable tensor has a rank and a type");
}

std::vector<uint8_t> exportFile(InlayContext context, InlaySectionType type) {
  uint64_t size = 0, written = 0;
  (void)(type == 0 ? inlayContextGetBinarySize(context, &size)
                   : inlayContextGetBinarySectionSize(context, nullptr, type, &size));
  if (size == 0 || size > largestBlock)
    return {};
  std::vector<uint8_t> file(size);
  InlayBuffer buffer = viewBuffer(file);
  (void)(type == 0 ? inlayContextGetBinary(context, &buffer, &written)
                   : inlayContextGetBinarySection(context, nullptr, type, &buffer, &written,
                                                  nullptr, nullptr));
  file.resize(written);
  return file;
}

} // namespace inlay::fuzz
