// A context binary with updatable tensors in every part, and short ways to update it.
#pragma once

#include "Fixture.h"

namespace inlay::test {

using File = std::vector<uint8_t>;
using Quad = std::array<float, 4>;
/// What a graph's kernels see: filter * gain, bias, scale, slot * 10, and bias * scale.
using Seen = std::array<float, 5>;

inline constexpr Seen firstBase = {6, 5, 7, 0, 35}, secondBase = {6, 11, 0, 0, 0};
inline constexpr InlaySectionType whole = INLAY_SECTION_UPDATABLE,
                                  portable = whole | INLAY_SECTION_PORTABLE;

/// Four floats of this value, which last.
inline support::Bytes quadOf(float value) {
  static std::map<float, Quad> quads;
  Quad &quad = quads[value] = {value, value, value, value};
  return format::viewBytes(std::span<float>(quad));
}

/// The graphs "first" and "second" share `filter` and `gain`. The second has only weights.
inline format::Binary makeUpdatable() {
  using namespace format;
  Binary binary = makeBinary();
  binary.modelId[0] = binary.layoutId[0] = 1;
  Tensor output = {"y", ElementType::F32, {constant(20)}, Quantization{{0.5F}, {3}}};
  binary.graphs = {{"first", {}, {}, {output}}, {"second", {}, {}, {output}}};
  Entry entry = {1024, constant(0), 0, std::vector<Step>(5)};
  binary.codes[0].entries = {entry, entry};

  Updates &updates = binary.updates;
  updates.raw = {
      {"filter", ElementType::F32, {2, 2}, Role::Weight, "conv", {{0, 0}, {1, 0}}, quadOf(2)},
      {"gain", ElementType::F32, {4}, Role::Weight, "norm", {{0, 1}, {1, 1}}, quadOf(3)},
      {"bias", ElementType::F32, {4}, Role::Weight, "", {{0, 2}}, quadOf(5)},
      {"offset", ElementType::F32, {4}, Role::Weight, "", {{1, 2}}, quadOf(11)},
      {"scale", ElementType::F32, {4}, Role::Quantization, "", {{0, 3}}, quadOf(7)},
      {"slot", ElementType::F32, {4, 1}, Role::LoraA, "conv", {{0, 0}}, {}}};
  updates.prepared = {{weightsPart, quadOf(6)},  {weightsPart, quadOf(5)},
                      {weightsPart, quadOf(11)}, {quantizationPart, quadOf(7)},
                      {adapterPart, quadOf(0)},  {mixedPart, quadOf(35)}};
  updates.tables = {{{{0, 1}, {3}, {4}, {5}}}, {{{0, 2}, {}, {}, {}}}};
  updates.recipes = {{0, {{0}, {1}}, {0}},
                     {std::nullopt, {{2}}, {1}},
                     {std::nullopt, {{3}}, {2}},
                     {std::nullopt, {{4}}, {3}},
                     {0, {{5}, {std::nullopt, quadOf(10)}}, {4}},
                     {0, {{2}, {4}}, {5}}};
  updates.prepareCodes = {{getHostLevel().name, binary.codes[0].image, {{2048, 0, 0}}}};
  updates.origins = {{{}, {{"stem", ElementType::F32, {2}}}}, {}};
  return binary;
}

/// The tensor "scale" gives the first graph's output its four scales.
inline format::Binary makeQuantized() {
  format::Binary binary = makeUpdatable();
  binary.graphs[0].outputs[0].quantization = {{7, 7, 7, 7}, {3, 3, 3, 3}, 0, 4};
  binary.updates.raw[4].domain = format::fb::Domain::Positive;
  return binary;
}

inline InlayBuffer bufferOf(const File &file) {
  return {sizeof(InlayBuffer),
          INLAY_BUFFER_BYTES,
          const_cast<uint8_t *>(file.data()),
          file.size(),
          nullptr,
          0,
          nullptr,
          0};
}

/// One of the graphs of makeUpdatable(), ready to run.
struct Gather : Execution {
  Gather(InlayContext context, const char *name) : Execution(context, name) {
    EXPECT_OK(inlayExecutionSetOutput(handle, 0, y.data(), sizeof(y)));
  }

  Seen run(InlaySection pinned = nullptr) {
    InlayExecuteOptions options = {sizeof(options), nullptr, nullptr, pinned};
    EXPECT_OK(inlayExecute(handle, &options));
    Seen seen = {};
    for (size_t i = 0; i < seen.size(); ++i) {
      seen[i] = y[i][0];
      EXPECT_EQ(std::ranges::count(y[i], seen[i]), 4);
    }
    return seen;
  }

  std::array<Quad, 5> y = {};
};

/// A context of either kind.
struct Host {
  Host(const Host &) = delete;
  ~Host() { inlayContextFree(handle); }

  InlayGraph graph(const char *name) const {
    InlayGraph found = nullptr;
    if (name)
      EXPECT_OK(inlayContextFindGraph(handle, name, &found));
    return found;
  }
  Seen run(const char *name = "first") const { return Gather(handle, name).run(); }

  InlayStatus apply(const File &file, InlaySectionType type = whole,
                    const char *name = nullptr) const {
    InlayBuffer buffer = bufferOf(file);
    return inlayContextApplyBinarySection(handle, graph(name), type, &buffer, nullptr, nullptr);
  }
  InlaySection open(const File &file) const {
    InlayBuffer buffer = bufferOf(file);
    InlaySection section = nullptr;
    EXPECT_OK(inlaySectionOpenBuffer(handle, &buffer, nullptr, &section));
    return section;
  }

  InlayContext handle = nullptr;

protected:
  Host() = default;
};

struct Device : Host {
  explicit Device(const File &file = valueOf(serializeBinary(makeUpdatable()))) {
    EXPECT_OK(inlayContextCreateFromBuffer(file.data(), file.size(), nullptr, &handle));
  }
};

struct Author : Host {
  explicit Author(const File &file = valueOf(serializeBinary(makeUpdatable())),
                  const InlayAllocator *allocator = nullptr) {
    InlayContextOptions options = {sizeof(options), allocator, nullptr, 1, 0, nullptr};
    EXPECT_OK(inlayContextCreate(&options, &handle));
    EXPECT_OK(add(file));
  }

  InlayStatus add(const File &file) const {
    return inlayContextAddBinaryFromBuffer(handle, file.data(), file.size());
  }
  InlayStatus update(const std::string &tensor, float value, const char *name = nullptr) const {
    InlayShape shape = tensor == "filter" ? InlayShape{2, {2, 2}}
                       : tensor == "slot" ? InlayShape{2, {4, 1}}
                                          : InlayShape{1, {4}};
    Quad quad = {value, value, value, value};
    return inlayContextUpdateTensor(handle, graph(name), tensor.c_str(), INLAY_FLOAT32, &shape,
                                    quad.data(), sizeof(quad));
  }
  InlayStatus finalize() const { return inlayContextFinalize(handle, nullptr, nullptr, nullptr); }
  const Author &with(const std::map<std::string, float> &values, const char *name = nullptr) const {
    for (const auto &[tensor, value] : values)
      EXPECT_OK(update(tensor, value, name));
    EXPECT_OK(finalize());
    return *this;
  }

  File getSection(InlaySectionType type = whole, const char *name = nullptr) const {
    uint64_t bytes = 0;
    EXPECT_OK(inlayContextGetBinarySectionSize(handle, graph(name), type, &bytes));
    File file(bytes, 0xee);
    InlayBuffer buffer = bufferOf(file);
    EXPECT_OK(
        inlayContextGetBinarySection(handle, graph(name), type, &buffer, &bytes, nullptr, nullptr));
    EXPECT_EQ(bytes, file.size());
    return file;
  }
  File getBinary() const {
    uint64_t bytes = 0;
    EXPECT_OK(inlayContextGetBinarySize(handle, &bytes));
    File file(bytes, 0xee);
    InlayBuffer buffer = bufferOf(file);
    EXPECT_OK(inlayContextGetBinary(handle, &buffer, &bytes));
    EXPECT_EQ(bytes, file.size());
    return file;
  }
};

/// Two fine-tunes that differ from the base, and from each other, in every part.
inline constexpr Seen seenA = {12, 1, 2, 10, 2}, seenB = {24, 3, 4, 20, 12};
inline File makeSectionA(InlaySectionType type = whole) {
  return Author().with({{"filter", 4}, {"bias", 1}, {"scale", 2}, {"slot", 1}}).getSection(type);
}
inline File makeSectionB(InlaySectionType type = whole) {
  return Author().with({{"filter", 8}, {"bias", 3}, {"scale", 4}, {"slot", 2}}).getSection(type);
}

} // namespace inlay::test
