// Context binaries, sections and updatable tensors in memory objects.
#include "SharedFile.h"
#include "inlay/qnn.h"

#include <cmath>

using namespace inlay::test;

namespace {
struct Loaded : Host {};

struct InMemory : testing::Test {
  InlayBuffer range(uint64_t offset, uint64_t bytes) const {
    return {sizeof(InlayBuffer), INLAY_BUFFER_MEMORY, nullptr, bytes, memory, offset, nullptr, 0};
  }
  static InlayStatus apply(const Host &host, const InlayBuffer &buffer) {
    return inlayContextApplyBinarySection(host.handle, nullptr, whole, &buffer, nullptr, nullptr);
  }
  InlayStatus get(const InlayBuffer &buffer) {
    return inlayContextGetBinarySection(author.handle, nullptr, whole, &buffer, &written, nullptr,
                                        nullptr);
  }
  InlayStatus update(const char *name, uint64_t offset) const {
    InlayShape shape = {1, {4}};
    return inlayContextUpdateTensorFromMemory(author.handle, nullptr, name, INLAY_FLOAT32, &shape,
                                              memory, offset, sizeof(Quad));
  }

  SharedFile file;
  InlayMemory memory = file.map();
  Author author;
  uint64_t written = 0;
};
} // namespace

TEST_F(InMemory, ABinaryIsUsedInPlaceIfItIsAligned) {
  File binary = valueOf(serializeBinary(makeBinary()));
  for (int protect : {int(INLAY_PROTECT_READ), readWrite}) {
    for (uint64_t offset : {4096, 64, 3}) {
      SharedFile apk;
      apk.put(offset, binary);
      Loaded loaded;
      EXPECT_OK(inlayContextCreateFromMemory(apk.map(protect, offset), 0, binary.size(), nullptr,
                                             &loaded.handle));
      apk.letGo();
      Scale scale(loaded.handle, 1);
      EXPECT_TRUE(scale.computes());
      // The frozen weights end the file.
      const float weight = 5;
      std::memcpy(apk.data + offset + binary.size() - 8, &weight, 4);
      EXPECT_OK(inlayExecute(scale.handle, nullptr));
      EXPECT_EQ(scale.y[0], offset % inlayGetPreferredAlignment() == 0 ? 5 : 2) << offset;
      bool runsInPlace = SharedFile::mayExecute && protect == INLAY_PROTECT_READ && offset == 4096;
      EXPECT_EQ(SharedFile::countMappings(/*onlyExecutable=*/true), runsInPlace ? 1U : 0U)
          << "only code that this process cannot write runs in place";
    }
  }
  EXPECT_EQ(SharedFile::countMappings(), 2U) << "the fixture's own";
}

TEST_F(InMemory, AWholeBinaryIsWrittenAndAdded) {
  InlayBuffer buffer = range(128, file.size - 128);
  EXPECT_OK(inlayContextGetBinary(author.with({{"gain", 4}}).handle, &buffer, &written));
  Loaded loaded;
  EXPECT_OK(inlayContextCreate(nullptr, &loaded.handle));
  EXPECT_FAILS(inlayContextAddBinaryFromMemory(loaded.handle, memory, 128, written - 1),
               DAMAGED_BINARY, "cut short");
  EXPECT_FAILS(inlayContextAddBinaryFromMemory(loaded.handle, memory, 128, file.size),
               INVALID_ARGUMENT, "pass the end");
  EXPECT_OK(inlayContextAddBinaryFromMemory(loaded.handle, memory, 128, written));
  EXPECT_EQ(loaded.run()[0], 8);
  EXPECT_FAILS(get(buffer), INVALID_ARGUMENT, "overwrite a context binary");
}

TEST_F(InMemory, ASectionIsWrittenAppliedAndOpened) {
  author.with({{"filter", 4}, {"bias", 1}, {"scale", 2}, {"slot", 1}});
  for (uint64_t offset : {64, 5}) {
    std::fill_n(file.data, file.size, 0);
    EXPECT_OK(get(range(offset, file.size - offset)));
    EXPECT_EQ(File(file.data + offset, file.data + offset + written), makeSectionA());
    InlayBuffer buffer = range(offset, written);
    Device device;
    InlaySection section = nullptr;
    EXPECT_OK(inlaySectionOpenBuffer(device.handle, &buffer, nullptr, &section));
    EXPECT_EQ(Gather(device.handle, "first").run(section), seenA);
    EXPECT_OK(inlaySectionFree(section));
    EXPECT_OK(apply(device, buffer));
    EXPECT_EQ(device.run(), seenA);
    file.replace(12, 9);
    EXPECT_EQ(device.run()[0], offset == 64 ? 9 : 12) << "only an aligned one is used in place";
    EXPECT_FAILS(apply(device, buffer), DAMAGED_SECTION, "checksum");
  }
}

TEST_F(InMemory, TheLibraryNeverWritesOverASectionInUse) {
  File a = makeSectionA();
  file.put(0, a);
  Device device;
  EXPECT_OK(apply(device, range(0, a.size())));
  memory = file.map();
  EXPECT_FAILS(get(range(64, a.size())), INVALID_ARGUMENT, "the buffer would overwrite a section");
  Gather gather(device.handle, "first");
  auto setOutput = [&] {
    return inlayExecutionSetOutputFromMemory(gather.handle, 0, memory, 0, 80);
  };
  EXPECT_FAILS(setOutput(), INVALID_ARGUMENT, "an output would overwrite a section");
  EXPECT_EQ(device.run(), seenA);
  EXPECT_OK(get(range(a.size(), a.size())));

  EXPECT_OK(inlayContextReturnToBase(device.handle, nullptr));
  EXPECT_OK(setOutput());
  EXPECT_FAILS(apply(device, range(0, a.size())), INVALID_ARGUMENT, "an output would overwrite");
}

TEST_F(InMemory, NoNewChecksumVouchesForASectionThatChanged) {
  File a = makeSectionA();
  file.put(0, a);
  EXPECT_OK(apply(author, range(0, a.size())));
  EXPECT_EQ(author.getSection(), a);
  file.replace(12, 9);
  EXPECT_FAILS(get(range(a.size(), a.size())), GET_BINARY_FAILED, "was changed");
  EXPECT_EQ(written, 0U);
}

TEST_F(InMemory, AnAppliedSectionOutlivesItsMemoryAndNeverRereadsItsTables) {
  File a = makeSectionA();
  file.put(0, a);
  Device device;
  EXPECT_OK(apply(device, range(0, a.size())));
  file.letGo();
  EXPECT_EQ(device.run(), seenA);
  std::fill_n(file.data, a.size(), 0x40);
  EXPECT_EQ(device.run()[0], std::bit_cast<float>(0x40404040));
  EXPECT_OK(device.apply(makeSectionB()));
  EXPECT_EQ(device.run(), seenB);
  EXPECT_EQ(SharedFile::countMappings(), 1U) << "the test's own";
}

TEST_F(InMemory, ABadBufferIsAWrongArgument) {
  EXPECT_FAILS(get(range(0, 64)), INVALID_ARGUMENT, "has room for 64");
  EXPECT_FAILS(get(range(1, file.size)), INVALID_ARGUMENT, "pass the end");
  memory = file.map(INLAY_PROTECT_READ);
  EXPECT_FAILS(get(range(0, file.size)), INVALID_ARGUMENT, "read-only");
  file.letGo();
  EXPECT_FAILS(get(range(0, file.size)), INVALID_ARGUMENT, "freed");
  EXPECT_FAILS(apply(author, range(0, file.size)), INVALID_ARGUMENT, "freed");
}

TEST_F(InMemory, TensorsAreUpdated) {
  file.at(64).fill(9);
  file.at(84).fill(4);
  file.at(128).fill(NAN);
  EXPECT_FAILS(update("bias", 66), INVALID_ARGUMENT, "'bias' is not aligned to 4");
  EXPECT_FAILS(update("bias", 128), INVALID_ARGUMENT, "NaN");
  EXPECT_FAILS(update("bias", file.size - 8), INVALID_ARGUMENT, "pass the end");
  EXPECT_OK(update("bias", 64));
  EXPECT_OK(update("gain", 84));
  file.letGo();

  file.at(64).fill(1);
  EXPECT_FAILS(author.finalize(), INVALID_ARGUMENT, "was changed");
  file.at(64).fill(9);
  EXPECT_OK(author.finalize());
  EXPECT_EQ(author.run(), (Seen{8, 9, 7, 0, 63}));
  EXPECT_EQ(author.getSection(), Author().with({{"bias", 9}, {"gain", 4}}).getSection());
  file.at(64).fill(1);
  EXPECT_EQ(author.run()[1], 1) << "it is used in place";
}

TEST_F(InMemory, QnnTakesAMemoryHandle) {
  author.with({{"gain", 4}});
  EXPECT_OK(inlayContextGetBinarySectionSize(author.handle, nullptr, whole, &written));
  QnnContext_Buffer_t buffer = {QNN_CONTEXT_BUFFER_VERSION_1, {QNN_CONTEXTMEMTYPE_MEMHANDLE, {}}};
  buffer.v1.memHandle = file.map(readWrite, 192, written + 100);
  EXPECT_EQ(QnnContext_getBinarySection(author.handle, nullptr, whole, &buffer, &written, nullptr,
                                        nullptr),
            QNN_SUCCESS);
  Device device;
  EXPECT_EQ(QnnContext_applyBinarySection(device.handle, nullptr, whole, &buffer, nullptr, nullptr),
            QNN_SUCCESS);
  EXPECT_EQ(device.run()[0], 8);
  file.letGo();
  EXPECT_EQ(QnnContext_applyBinarySection(device.handle, nullptr, whole, &buffer, nullptr, nullptr),
            QNN_CONTEXT_ERROR_INVALID_ARGUMENT);
}
