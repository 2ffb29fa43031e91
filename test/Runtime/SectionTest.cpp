// Applying sections: whole, in halves, portable, as objects, from threads, and unsound ones.
#include "Updatable.h"
#include "inlay/Format/Reader.h"

#include <thread>

using namespace inlay;
using namespace inlay::test;

TEST(Section, ABAGivesABack) {
  const File a = makeSectionA(), b = makeSectionB();
  Device device;
  Gather gather(device.handle, "first");
  EXPECT_OK(device.apply(a));
  EXPECT_EQ(gather.run(), seenA);
  auto bits = std::bit_cast<std::array<uint32_t, 20>>(gather.y);
  EXPECT_OK(device.apply(b));
  EXPECT_EQ(gather.run(), seenB);
  EXPECT_OK(device.apply(a));
  gather.run();
  EXPECT_EQ(std::bit_cast<decltype(bits)>(gather.y), bits);
  EXPECT_OK(inlayContextReturnToBase(device.handle, device.graph("first")));
  EXPECT_EQ(gather.run(), firstBase);
  EXPECT_EQ(device.run("second")[0], 12) << "each graph keeps its own view";
}

TEST(Section, ReplacesOnlyItsPartsAndMixesTheHalves) {
  for (InlaySectionType form : {0, int(INLAY_SECTION_PORTABLE)}) {
    Device device;
    auto apply = [&](auto make, InlaySectionType type) {
      EXPECT_OK(device.apply(make(type | form), type));
      return device.run();
    };
    EXPECT_EQ(apply(makeSectionA, INLAY_SECTION_UPDATABLE_WEIGHTS), (Seen{12, 1, 7, 0, 7}));
    EXPECT_EQ(apply(makeSectionB, INLAY_SECTION_UPDATABLE_QUANT_PARAM), (Seen{12, 1, 4, 0, 4}));
    EXPECT_EQ(apply(makeSectionB, INLAY_SECTION_ADAPTER), (Seen{12, 1, 4, 20, 4}));
    EXPECT_EQ(apply(makeSectionB, INLAY_SECTION_UPDATABLE_WEIGHTS), seenB);
    EXPECT_EQ(apply(makeSectionA, whole), seenA);
  }
}

TEST(Section, APortableOneOutlivesTheLayout) {
  format::Binary binary = makeUpdatable();
  binary.layoutId[0] = 2;
  binary.graphs[0].name = "renamed";
  binary.updates.raw[0].name = "val_92";
  std::swap(binary.updates.raw[0], binary.updates.raw[1]);
  Device device(valueOf(serializeBinary(binary)));
  EXPECT_FAILS(device.apply(makeSectionA()), FOREIGN_SECTION, "portable");
  EXPECT_OK(device.apply(makeSectionA(portable)));
  EXPECT_EQ(device.run("renamed"), seenA);

  binary.updates.raw[5].dims = {2, 2};
  EXPECT_FAILS(Device(valueOf(serializeBinary(binary))).apply(makeSectionA(portable)),
               FOREIGN_SECTION, "'slot'");
  Device otherValues(Author().with({{"offset", 1}}).getBinary());
  EXPECT_FAILS(otherValues.apply(makeSectionA(portable)), FOREIGN_SECTION,
               "'offset' is left to the base");
  EXPECT_EQ(otherValues.run(), firstBase);
}

TEST(Section, RefusesWhatIsNotMeantForTheCall) {
  format::Binary binary = makeUpdatable();
  binary.modelId[0] = 2;
  File foreign = Author(valueOf(serializeBinary(binary))).getSection();
  Device device;
  EXPECT_FAILS(device.apply(foreign), FOREIGN_SECTION, "frozen weights");
  EXPECT_FAILS(device.apply(foreign, whole, "first"), FOREIGN_SECTION, "frozen weights");
  EXPECT_FAILS(device.apply(makeSectionA(), INLAY_SECTION_ADAPTER), INVALID_ARGUMENT, "UPDATABLE");
  EXPECT_FAILS(device.apply(Author().getSection(whole, "first"), whole, "second"), INVALID_ARGUMENT,
               "nothing for the graph 'second'");
  EXPECT_FAILS(device.apply(Author().getBinary()), DAMAGED_SECTION,
               "a context binary, not a section");
  EXPECT_FAILS(Author().add(foreign), NOT_A_BINARY, "a section, not a context binary");
  File a = makeSectionA();
  InlayBuffer good = bufferOf(a), bad = bufferOf(foreign);
  EXPECT_OK(inlayContextCheckBinarySection(device.handle, nullptr, whole, &good));
  EXPECT_FAILS(inlayContextCheckBinarySection(device.handle, nullptr, whole, &bad), FOREIGN_SECTION,
               "another base");
  EXPECT_EQ(device.run(), firstBase);
}

TEST(Section, RefusesEveryCutAndEveryFlip) {
  const File section = makeSectionA();
  Device device;
  for (size_t i = 1; i < section.size(); ++i) {
    ASSERT_EQ(device.apply(File(section.data(), &section[i])), INLAY_ERROR_DAMAGED_SECTION) << i;
    File copy = section;
    copy[i] ^= 1 << i % 8;
    ASSERT_EQ(device.apply(copy), INLAY_ERROR_DAMAGED_SECTION) << i;
  }
  EXPECT_EQ(device.run(), firstBase);
}

/// Makes the checksums hold again, for the chunks where `sound` has them.
static File reseal(File file, const format::Reader &sound) {
  auto *header = reinterpret_cast<format::Header *>(file.data());
  std::span table(reinterpret_cast<format::ChunkEntry *>(header + 1), sound.getHeader().chunkCount);
  for (uint32_t i = 0; i < table.size(); ++i)
    table[i].checksum = format::checksum({&file[sound.getChunk(i).offset], sound.getChunk(i).size});
  header->checksum = format::checksumOfTable({file.data(), sizeof(*header) + table.size_bytes()});
  return file;
}

TEST(Section, StaysInBoundsWhateverItsChecksumsVouchFor) {
  for (InlaySectionType type : {whole, portable}) {
    const File section = makeSectionA(type);
    format::Reader reader;
    format::Problem problem;
    ASSERT_TRUE(reader.open(section, problem, format::Expected::Section));
    const format::ChunkEntry &directory = *reader.findChunk(format::ChunkKind::Directory);
    Device device;
    Gather gather(device.handle, "first");
    size_t refused = 0;
    for (size_t i = 0; i < directory.offset + directory.size; ++i) {
      for (uint8_t change : {0x01, 0x80}) {
        File copy = section;
        copy[i] ^= change;
        EXPECT_OK(inlayContextReturnToBase(device.handle, nullptr));
        bool isRefused = device.apply(reseal(copy, reader)) != INLAY_SUCCESS;
        refused += isRefused ? 1 : 0;
        // An accepted one may point at another of its tensors, and at nothing else.
        Seen seen = gather.run();
        if (isRefused)
          ASSERT_EQ(seen, firstBase) << i;
        for (float value : seen)
          ASSERT_TRUE(isRefused || std::ranges::count(seenA, value) || value == 11) << i;
      }
    }
    EXPECT_GT(refused, directory.size);
  }
}

TEST(Section, ListsEachTensorOnceAndGraphByGraph) {
  const File section = makeSectionA(portable);
  format::Reader reader;
  format::Problem problem;
  ASSERT_TRUE(reader.open(section, problem, format::Expected::Section));
  size_t at = reinterpret_cast<const uint8_t *>(reader.getRecords().data()) - section.data();
  auto applyAfter = [&](auto edit) {
    File copy = section;
    edit(std::span(reinterpret_cast<format::ValueRecord *>(&copy[at]), reader.getRecords().size()));
    return Device().apply(reseal(copy, reader));
  };
  EXPECT_FAILS(applyAfter([](auto records) { records[1] = records[0]; }), DAMAGED_SECTION, "twice");
  EXPECT_FAILS(applyAfter([](auto records) { std::ranges::reverse(records); }), DAMAGED_SECTION,
               "out of place");
}

TEST(Section, TakesItsSizesFromTheBase) {
  format::Binary binary = makeUpdatable();
  binary.updates.prepared[0].value = quadOf(6).first(4);
  EXPECT_FAILS(Device().apply(Author(valueOf(serializeBinary(binary))).getSection()),
               DAMAGED_SECTION, "other tensors");
}

static InlaySectionInfo getInfo(InlaySection section) {
  InlaySectionInfo info = {};
  info.size = sizeof(info);
  EXPECT_OK(inlaySectionGetInfo(section, &info));
  return info;
}

TEST(Section, IsAnObjectThatCanBePinnedAndAskedFor) {
  Scratch scratch;
  Device device;
  Gather gather(device.handle, "first");
  InlaySection a = nullptr, active = nullptr, base = nullptr;
  InlaySection adapter = device.open(makeSectionB(INLAY_SECTION_ADAPTER));
  EXPECT_OK(
      inlaySectionOpenPath(device.handle, scratch.write("a", makeSectionA()).c_str(), nullptr, &a));
  EXPECT_OK(inlayContextGetActiveSection(device.handle, &base));
  EXPECT_TRUE(getInfo(base).isBase);
  EXPECT_EQ(getInfo(adapter).type, INLAY_SECTION_ADAPTER);

  EXPECT_OK(inlayContextApplySection(device.handle, nullptr, a));
  EXPECT_OK(inlayContextGetActiveSection(device.handle, &active));
  EXPECT_FALSE(getInfo(active).isBase);
  EXPECT_EQ(getInfo(active).id[0], getInfo(a).id[0]);
  EXPECT_NE(getInfo(active).id[0], getInfo(adapter).id[0]);
  EXPECT_OK(inlaySectionFree(a));
  EXPECT_EQ(gather.run(adapter), (Seen{6, 5, 7, 20, 35}));
  EXPECT_EQ(gather.run(base), firstBase);
  EXPECT_EQ(gather.run(), seenA);
  EXPECT_OK(inlayContextReturnToBase(device.handle, nullptr));
  EXPECT_EQ(gather.run(active), seenA);

  InlayExecuteOptions options = {sizeof(options), nullptr, nullptr, adapter};
  EXPECT_FAILS(inlayExecute(Gather(device.handle, "second").handle, &options), INVALID_ARGUMENT,
               "nothing for the graph");
  EXPECT_FAILS(inlayContextApplySection(Device().handle, nullptr, adapter), INVALID_ARGUMENT,
               "another context");
  EXPECT_FAILS(inlayContextApplySection(device.handle, nullptr, a), INVALID_HANDLE, "freed");
  for (InlaySection section : {adapter, active, base})
    EXPECT_OK(inlaySectionFree(section));
}

TEST(Section, EveryRunSeesOneWholeSectionWhileAnotherThreadSwaps) {
  Device device;
  const File b = makeSectionB();
  InlaySection a = device.open(makeSectionA());
  EXPECT_OK(inlayContextApplySection(device.handle, nullptr, a));
  std::atomic<int> running = 2;
  auto execute = [&] {
    Gather gather(device.handle, "first");
    int timesA = 0, timesB = 0;
    while (timesA < 2000 || timesB < 2000) {
      Seen seen = gather.run();
      if (seen != seenA && seen != seenB) {
        ADD_FAILURE() << testing::PrintToString(seen);
        break;
      }
      ++(seen == seenA ? timesA : timesB);
      if ((timesA + timesB) % 64 == 0)
        std::this_thread::yield();
    }
    --running;
  };
  std::jthread first(execute), second(execute);
  // B is a new copy each time, which is freed when its last run ends.
  while (running != 0) {
    EXPECT_OK(device.apply(b));
    std::this_thread::yield();
    EXPECT_OK(inlayContextApplySection(device.handle, nullptr, a));
    std::this_thread::yield();
  }
  EXPECT_OK(inlaySectionFree(a));
}
