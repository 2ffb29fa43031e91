// Files as a later release may write them, by each rule of "Changing the format" in docs/format.md.
#include "Updatable.h"
#include "inlay/Format/Reader.h"

using namespace inlay;
using namespace inlay::format;
using namespace inlay::test;

namespace {

/// A file, taken apart.
struct Draft {
  explicit Draft(const File &file) {
    Reader reader;
    Problem problem;
    EXPECT_TRUE(reader.open(file, problem, Expected::Either)) << problem.text;
    header = reader.getHeader();
    for (uint32_t i = 0; i < header.chunkCount; ++i)
      chunks.emplace_back(reader.getChunk(i), reader.getBytes(reader.getChunk(i)));
    header.minor = minorVersion + 1;
  }

  void addChunk(uint32_t flags) {
    Bytes content = support::asBytes("a later invention");
    chunks.emplace_back(
        ChunkEntry{ChunkKind(999), flags, noGraph, 0, 0, content.size(), checksum(content), {}},
        content);
  }

  File write() {
    header.chunkCount = chunks.size();
    const size_t tableEnd = header.headerBytes + chunks.size() * header.chunkEntryBytes;
    // What is not written over stands for the new fields.
    File file(tableEnd, 0xee);
    for (size_t i = 0; i < chunks.size(); ++i) {
      auto &[entry, content] = chunks[i];
      entry.offset = alignUp(file.size(), codeAlignment);
      file.resize(entry.offset);
      file.insert(file.end(), content.begin(), content.end());
      std::memcpy(&file[header.headerBytes + i * header.chunkEntryBytes], &entry, sizeof(entry));
    }
    header.fileBytes = file.size();
    std::memcpy(file.data(), &header, sizeof(header));
    header.checksum = checksumOfTable(Bytes(file).first(tableEnd));
    std::memcpy(file.data(), &header, sizeof(header));
    return file;
  }

  Header header = {};
  std::vector<std::pair<ChunkEntry, Bytes>> chunks;
};

using Change = std::function<void(Draft &)>;

File rewrite(const File &file, const Change &change) {
  Draft draft(file);
  change(draft);
  return draft.write();
}

} // namespace

TEST(Growth, WhatOldReadersMayIgnoreIsIgnored) {
  const std::map<std::string, Change> changes = {
      {"a minor version", [](Draft &) {}},
      {"a longer header", [](Draft &draft) { draft.header.headerBytes += 24; }},
      {"longer entries", [](Draft &draft) { draft.header.chunkEntryBytes += 8; }},
      {"a flag of a chunk", [](Draft &draft) { draft.chunks[0].first.flags |= 0x100; }},
      {"a skippable chunk", [](Draft &draft) { draft.addChunk(chunkSkippable); }}};
  for (const auto &[name, change] : changes) {
    SCOPED_TRACE(name);
    const File binary = rewrite(valueOf(serializeBinary(makeUpdatable())), change);
    Device device(binary);
    EXPECT_EQ(device.run(), firstBase);
    EXPECT_OK(device.apply(rewrite(makeSectionA(), change)));
    EXPECT_EQ(device.run(), seenA);
    EXPECT_OK(device.apply(rewrite(makeSectionB(portable), change)));
    EXPECT_EQ(device.run(), seenB);

    Author author(binary);
    EXPECT_OK(author.apply(makeSectionA(portable)));
    EXPECT_EQ(author.getSection(), makeSectionA());
    const File written = author.getBinary();
    EXPECT_EQ(Device(written).run(), seenA);
    EXPECT_EQ(Draft(written).chunks.size(), Draft(binary).chunks.size());
  }
}

TEST(Growth, AllElseIsRefusedWithBothVersions) {
  const std::string newerMinor = "format version 1." + std::to_string(minorVersion + 1) +
                                 ", and this runtime reads 1." + std::to_string(minorVersion);
  const std::pair<Change, std::string> changes[] = {
      {[](Draft &draft) { draft.header.major = 2; }, "format version 2, and this runtime reads 1"},
      {[](Draft &draft) { draft.header.flags |= 0x100; }, newerMinor},
      {[](Draft &draft) { draft.addChunk(0); }, newerMinor}};
  Device device;
  for (const auto &[change, words] : changes) {
    EXPECT_FAILS(Author().add(rewrite(valueOf(serializeBinary(makeBinary())), change)),
                 INCOMPATIBLE_BINARY, words);
    EXPECT_FAILS(device.apply(rewrite(makeSectionA(), change)), INCOMPATIBLE_BINARY, words);
  }
  Change newType = [](Draft &draft) { draft.header.type = FileType(99); };
  EXPECT_FAILS(device.apply(rewrite(makeSectionA(), newType)), INCOMPATIBLE_BINARY, newerMinor);
  EXPECT_EQ(device.run(), firstBase);
}

TEST(Growth, CodeForANewerAbiIsPassedOver) {
  Binary binary = makeBinary();
  binary.codes.push_back(binary.codes[0]);
  binary.codes[0].abiVersion = INLAY_ABI_VERSION + 1;
  binary.codes[0].entries[0].steps.clear();
  Context context({}, binary);
  Scale scale(context.handle, 4);
  InlayGraphInfo info = {};
  info.size = sizeof(info);
  EXPECT_OK(inlayGraphGetInfo(scale.graph, &info));
  EXPECT_EQ(info.stepCount, 2U);

  binary.codes.pop_back();
  InlayContext refused = nullptr;
  EXPECT_FAILS(load(binary, {}, &refused), INCOMPATIBLE_BINARY,
               "ABI version " + std::to_string(INLAY_ABI_VERSION + 1) + ", and this runtime has " +
                   std::to_string(INLAY_ABI_VERSION));
}
