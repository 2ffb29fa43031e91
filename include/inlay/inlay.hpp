// The runtime for C++20: handles that free themselves, spans for tensors, and exceptions.
//
//   inlay::Context context("model.inlay");
//   inlay::Execution execution(context.getGraph());
//   execution.setInput(0, image, {1, 3, 224, 224});
//   std::vector<float> logits(execution.getOutputSize(0));
//   execution.setOutput(0, logits);
//   execution.run();
//
// inlay.h documents the calls. Every class converts to its C handle, for those not wrapped here.
#ifndef INLAY_INLAY_HPP
#define INLAY_INLAY_HPP

#include "inlay.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace inlay::inline cxx {

class Error : public std::runtime_error {
public:
  Error(InlayStatus code, const std::string &message) : std::runtime_error(message), status(code) {}
  InlayStatus getStatus() const { return status; }

private:
  InlayStatus status;
};

/// Throws the error of a C call that has failed.
inline void check(InlayStatus status) {
  if (status != INLAY_SUCCESS)
    throw Error(status, inlayGetLastError());
}

/// A struct of the C API with its `size` set, and the rest zero.
template <typename Struct>
Struct sized() {
  Struct value = {};
  value.size = sizeof(value);
  return value;
}

/// Makes a C call whose last argument is a struct for it to fill.
template <typename Info, typename Call, typename... Arguments>
Info query(Call call, const Arguments &...arguments) {
  auto info = sized<Info>();
  check(call(arguments..., &info));
  return info;
}

/// The element type of `T`, or 0. Specialize it for your own 16-bit floats.
template <typename T>
inline constexpr InlayElementType elementType = [] {
  if (std::is_same_v<T, bool>)
    return InlayElementType(INLAY_BOOL);
  if (std::is_same_v<T, float> || std::is_same_v<T, double>)
    return InlayElementType(sizeof(T) == 4 ? INLAY_FLOAT32 : INLAY_FLOAT64);
  if (!std::is_integral_v<T> || sizeof(T) > 8)
    return InlayElementType(0);
  InlayElementType narrowest = std::is_signed_v<T> ? INLAY_INT8 : INLAY_UINT8;
  return narrowest + (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
}();

/// A span, or a vector or an array that is no temporary, since a run uses its elements later.
template <typename R>
concept Elements = std::ranges::contiguous_range<R> && std::ranges::borrowed_range<R> &&
                   elementType<std::ranges::range_value_t<R>> != 0;

struct Shape : InlayShape {
  Shape() : InlayShape() {}
  Shape(const InlayShape &shape) : InlayShape(shape) {}
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  /// A rank that is too high is left for the runtime to refuse.
  Shape(std::span<const int64_t> sizes) : InlayShape{sizes.size(), {}} {
    std::copy_n(sizes.begin(), size(), dims);
  }

  size_t size() const { return std::min<size_t>(rank, INLAY_MAX_RANK); }
  const int64_t *begin() const { return dims; }
  const int64_t *end() const { return dims + size(); }
  int64_t operator[](size_t axis) const { return dims[axis]; }
  size_t countElements() const {
    size_t count = 1;
    for (int64_t dim : *this)
      count *= static_cast<size_t>(dim);
    return count;
  }
};

/// Owns one handle. Objects keep what they use alive, so they may be destroyed in any order.
template <typename Handle, InlayStatus (*Free)(Handle)>
class Owner {
public:
  /// Takes over a handle from a C call.
  explicit Owner(Handle made = nullptr) : handle(made) {}
  Owner(Owner &&other) noexcept : handle(other.release()) {}
  Owner &operator=(Owner &&other) noexcept {
    Owner old(std::exchange(handle, other.release()));
    return *this;
  }
  ~Owner() {
    if (handle)
      Free(handle);
  }

  operator Handle() const { return handle; }
  Handle release() { return std::exchange(handle, nullptr); }

protected:
  Handle handle;
};

/// Whatever makes a std::filesystem::path. Plain text is UTF-8, on Windows too.
struct Path {
  template <std::convertible_to<std::filesystem::path> Source>
  Path(const Source &source) {
    if constexpr (std::convertible_to<const Source &, std::string_view>) {
      text = std::string_view(source);
    } else {
      std::u8string bytes = std::filesystem::path(source).u8string();
      text.assign(bytes.begin(), bytes.end());
    }
  }

  std::string text;
};

class Memory : public Owner<InlayMemory, inlayMemoryFree> {
public:
  /// `protect` is INLAY_PROTECT_READ, INLAY_PROTECT_WRITE or both.
  Memory(int fd, uint64_t bytes, int protect, uint64_t offset = 0) {
    check(inlayMemoryCreateFromFd(bytes, protect, fd, offset, &handle));
  }
  /// From a file or a file mapping object of Windows.
  Memory(void *fileOrMapping, uint64_t bytes, int protect, uint64_t offset = 0) {
    check(inlayMemoryCreateFromHandle(bytes, protect, fileOrMapping, offset, &handle));
  }
  InlayMemoryInfo getInfo() const { return query<InlayMemoryInfo>(inlayMemoryGetInfo, handle); }
  std::span<std::byte> getBytes() const {
    InlayMemoryInfo info = getInfo();
    return {static_cast<std::byte *>(info.data), static_cast<size_t>(info.bytes)};
  }
};

class ThreadPool : public Owner<InlayThreadPool, inlayThreadPoolFree> {
public:
  explicit ThreadPool(const InlayThreadPoolOptions *options = nullptr) {
    check(inlayThreadPoolCreate(options, &handle));
  }
};

class Signal : public Owner<InlaySignal, inlaySignalFree> {
public:
  Signal() { check(inlaySignalCreate(nullptr, &handle)); }
  void setTimeout(uint64_t microseconds) { check(inlaySignalSetTimeout(handle, microseconds)); }
  void trigger() const { check(inlaySignalTrigger(handle)); }
};

class Profile : public Owner<InlayProfile, inlayProfileFree> {
public:
  Profile() { check(inlayProfileCreate(nullptr, &handle)); }
  std::vector<InlayProfileEvent> getEvents() const {
    size_t count = 0;
    check(inlayProfileGetEventCount(handle, &count));
    std::vector<InlayProfileEvent> events(count);
    for (size_t i = 0; i < count; ++i)
      events[i] = query<InlayProfileEvent>(inlayProfileGetEvent, handle, i);
    return events;
  }
};

/// Not an owner: a graph ends with its context, as do the strings that it gives.
class Graph {
public:
  Graph(InlayGraph graph) : handle(graph) {}
  operator InlayGraph() const { return handle; }

  InlayGraphInfo getInfo() const { return query<InlayGraphInfo>(inlayGraphGetInfo, handle); }
  InlayTensorInfo getInput(size_t index) const {
    return query<InlayTensorInfo>(inlayGraphGetInput, handle, index);
  }
  InlayTensorInfo getOutput(size_t index) const {
    return query<InlayTensorInfo>(inlayGraphGetOutput, handle, index);
  }
  InlayTensorInfo getState(size_t index) const {
    return query<InlayTensorInfo>(inlayGraphGetState, handle, index);
  }
  InlaySymbolInfo getSymbol(size_t index) const {
    return query<InlaySymbolInfo>(inlayGraphGetSymbol, handle, index);
  }

private:
  InlayGraph handle;
};

/// What a context with trusted keys needs beside a section.
struct Signed {
  /// For a section that has no path.
  std::span<const std::byte> signature = {};
  uint64_t minimumVersion = 0;
};

class Section : public Owner<InlaySection, inlaySectionFree> {
public:
  Section(InlayContext context, const Path &path, const Signed &trust = {}) {
    InlaySectionOptions options = getOptions(trust);
    check(inlaySectionOpenPath(context, path.text.c_str(), &options, &handle));
  }
  /// The bytes are copied.
  Section(InlayContext context, std::span<const std::byte> bytes, const Signed &trust = {}) {
    open(context, const_cast<std::byte *>(bytes.data()), bytes.size(), nullptr, trust);
  }
  Section(InlayContext context, const Memory &memory, const Signed &trust = {}) {
    open(context, nullptr, memory.getInfo().bytes, memory, trust);
  }
  InlaySectionInfo getInfo() const { return query<InlaySectionInfo>(inlaySectionGetInfo, handle); }

private:
  static InlaySectionOptions getOptions(const Signed &trust) {
    return {sizeof(InlaySectionOptions), nullptr, nullptr, trust.minimumVersion};
  }
  void open(InlayContext context, void *data, uint64_t bytes, InlayMemory memory,
            const Signed &trust) {
    InlayBuffer buffer = {sizeof(buffer),
                          memory ? INLAY_BUFFER_MEMORY : INLAY_BUFFER_BYTES,
                          data,
                          bytes,
                          memory,
                          0,
                          trust.signature.data(),
                          trust.signature.size()};
    InlaySectionOptions options = getOptions(trust);
    check(inlaySectionOpenBuffer(context, &buffer, &options, &handle));
  }
};

/// A cached context, which executes and applies sections.
class Context : public Owner<InlayContext, inlayContextFree> {
public:
  explicit Context(const Path &path, const InlayContextOptions *options = nullptr) {
    check(inlayContextCreateFromPath(path.text.c_str(), options, &handle));
  }
  explicit Context(std::span<const std::byte> bytes, const InlayContextOptions *options = nullptr) {
    check(inlayContextCreateFromBuffer(bytes.data(), bytes.size(), options, &handle));
  }
  explicit Context(const Memory &memory, const InlayContextOptions *options = nullptr) {
    check(inlayContextCreateFromMemory(memory, 0, memory.getInfo().bytes, options, &handle));
  }

  InlayContextInfo getInfo() const { return query<InlayContextInfo>(inlayContextGetInfo, handle); }
  /// With no name, the only graph.
  Graph getGraph(const char *name = nullptr) const {
    InlayGraph graph = nullptr;
    check(inlayContextFindGraph(handle, name, &graph));
    return graph;
  }
  void apply(InlaySection section, InlayGraph graph = nullptr) const {
    check(inlayContextApplySection(handle, graph, section));
  }
  void returnToBase(InlayGraph graph = nullptr) const {
    check(inlayContextReturnToBase(handle, graph));
  }
};

struct RunOptions {
  /// For this run alone.
  InlaySection section = nullptr;
  InlayProfile profile = nullptr;
  InlaySignal signal = nullptr;
};

/// Tensors are used in place, by every run until they are set again.
class Execution : public Owner<InlayExecution, inlayExecutionFree> {
public:
  explicit Execution(Graph graph, const InlayExecutionOptions *options = nullptr) {
    check(inlayExecutionCreate(graph, options, &handle));
    for (size_t i = 0, count = graph.getInfo().outputCount; i < count; ++i)
      outputTypes.push_back(graph.getOutput(i).type);
  }

  template <Elements R>
  void setInput(size_t index, R &&elements, const Shape &shape) {
    std::span view(std::ranges::data(elements), std::ranges::size(elements));
    check(inlayExecutionSetInput(handle, index, elementType<std::ranges::range_value_t<R>>, &shape,
                                 view.data(), view.size_bytes()));
  }

  template <Elements R>
  void setOutput(size_t index, R &&room) {
    constexpr InlayElementType type = elementType<std::ranges::range_value_t<R>>;
    // The C call takes plain bytes, so it cannot tell.
    if (index < outputTypes.size() && outputTypes[index] != type)
      throw Error(INLAY_ERROR_INVALID_ARGUMENT, "output " + std::to_string(index) + " has type " +
                                                    inlayGetElementName(outputTypes[index]) +
                                                    ", and its room has type " +
                                                    inlayGetElementName(type));
    std::span view(std::ranges::data(room), std::ranges::size(room));
    check(inlayExecutionSetOutput(handle, index, view.data(), view.size_bytes()));
  }

  /// The room that the next run needs, once all inputs are set. After a run, what that wrote.
  Shape getOutputShape(size_t index) const {
    Shape shape;
    check(inlayExecutionGetOutputShape(handle, index, &shape, nullptr));
    return shape;
  }
  /// The same, in elements.
  size_t getOutputSize(size_t index) const { return getOutputShape(index).countElements(); }

  void run(const RunOptions &options = {}) {
    InlayExecuteOptions all = {sizeof(all), options.profile, options.signal, options.section};
    check(inlayExecute(handle, &all));
  }

  /// One for each row of the batch, with null for the base. An empty list ends that.
  void setRowSections(std::span<const InlaySection> sections) {
    check(inlayExecutionSetRowSections(handle, sections.data(), sections.size()));
  }

  void setSeed(uint64_t seed) { check(inlayExecutionSetSeed(handle, seed)); }
  void resetState() { check(inlayExecutionResetState(handle)); }
  void truncateState(int64_t length) { check(inlayExecutionTruncateState(handle, length)); }
  int64_t getStateLength() const {
    int64_t length = 0;
    check(inlayExecutionGetStateLength(handle, &length));
    return length;
  }

private:
  std::vector<InlayElementType> outputTypes;
};

} // namespace inlay::inline cxx

#endif // INLAY_INLAY_HPP
