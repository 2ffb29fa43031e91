// Memory objects, and inputs and outputs in them.
#include "SharedFile.h"

#include <thread>

using namespace inlay::test;

namespace {
/// The graph "scale" on four floats, through the function table.
struct Memory : testing::Test {
  InlayStatus setInput(InlayMemory memory, uint64_t offset, uint64_t length = 16) const {
    InlayShape shape = {1, {4}};
    return api.executionSetInputFromMemory(scale.handle, 0, INLAY_FLOAT32, &shape, memory, offset,
                                           length);
  }
  InlayStatus setOutput(InlayMemory memory, uint64_t offset, uint64_t length = 16) const {
    return api.executionSetOutputFromMemory(scale.handle, 0, memory, offset, length);
  }
  InlayStatus execute() const { return api.execute(scale.handle, nullptr); }
  InlayStatus create(uint64_t size, int protect, int fd, uint64_t offset = 0) const {
    InlayMemory memory = nullptr;
    InlayStatus status = api.memoryCreateFromFd(size, protect, fd, offset, &memory);
    if (status == INLAY_SUCCESS)
      EXPECT_OK(api.memoryFree(memory));
    else
      EXPECT_EQ(memory, nullptr);
    return status;
  }

  const InlayApi &api = *inlayGetApi(INLAY_API_VERSION);
  Ledger ledger;
  Context context{{0, &ledger.allocator, nullptr, 2, 0, nullptr}};
  Scale scale{context.handle, 4};
  SharedFile file;
};
} // namespace

TEST_F(Memory, IsReadAndWrittenInPlaceWithNoAllocation) {
  // The object starts at an odd byte, and the input crosses a page.
  InlayMemory memory = file.map(readWrite, 4001);
  ledger.onAllocate = [] { ADD_FAILURE() << "an allocation"; };
  EXPECT_OK(setInput(memory, 4092 - 4001));
  EXPECT_OK(setOutput(memory, 4108 - 4001));
  for (float first : {1.F, 7.F}) {
    file.at(4092) = {first, 2, 3, 4};
    EXPECT_OK(execute());
    EXPECT_EQ(file.at(4108), (Quad{8, 6, 4, 2 * first}));
  }
  InlayMemoryInfo info = {sizeof(info), nullptr, 0, 0};
  EXPECT_OK(api.memoryGetInfo(memory, &info));
  EXPECT_EQ(info.bytes, file.size - 4001);
  EXPECT_EQ(std::memcmp(info.data, file.data + 4001, info.bytes), 0);
}

TEST_F(Memory, OutlivesItsDescriptorAndHandleUntilNothingUsesIt) {
  InlayMemory input = file.map(INLAY_PROTECT_READ);
  EXPECT_OK(setInput(input, 0));
  EXPECT_OK(setOutput(file.map(INLAY_PROTECT_WRITE), 64));
  file.letGo();
  file.at(0) = {1, 2, 3, 4};
  EXPECT_OK(execute());
  EXPECT_EQ(file.at(64), (Quad{8, 6, 4, 2}));
  file.unmap();
  EXPECT_EQ(SharedFile::countMappings(), 2U);
  EXPECT_FAILS(setInput(input, 0), INVALID_HANDLE, "memory object has been freed");
  EXPECT_FAILS(execute(), INVALID_ARGUMENT, "'x' is not set");
  EXPECT_EQ(SharedFile::countMappings(), 1U);
  EXPECT_OK(inlayExecutionFree(scale.handle));
  EXPECT_EQ(SharedFile::countMappings(), 0U);
}

TEST_F(Memory, RefusesABadRangeOrProtectionAtCreation) {
  EXPECT_OK(create(1, INLAY_PROTECT_READ, file.fd, file.size - 1));
  EXPECT_FAILS(create(2, INLAY_PROTECT_READ, file.fd, file.size - 1), INVALID_ARGUMENT,
               "end of the file");
  EXPECT_FAILS(create(0, INLAY_PROTECT_READ, file.fd), INVALID_ARGUMENT, "0 bytes");
  EXPECT_FAILS(create(UINT64_MAX, INLAY_PROTECT_READ, file.fd, 2), INVALID_ARGUMENT, "overflow");
  EXPECT_FAILS(create(8, INLAY_PROTECT_READ, file.fd, UINT64_MAX - 3), INVALID_ARGUMENT,
               "overflow");
  EXPECT_FAILS(create(8, INLAY_PROTECT_READ, file.fd, INT64_MAX - 3), INVALID_ARGUMENT, "overflow");
  EXPECT_FAILS(create(8, 0, file.fd), INVALID_ARGUMENT, "`protect`");
  EXPECT_FAILS(create(8, INLAY_PROTECT_READ | 4, file.fd), INVALID_ARGUMENT, "`protect`");
  EXPECT_FAILS(api.memoryCreateFromFd(8, INLAY_PROTECT_READ, file.fd, 0, nullptr), INVALID_ARGUMENT,
               "NULL");
}

TEST_F(Memory, RefusesADescriptorThatCannotBeMapped) {
  Scratch scratch;
  int readOnly = open(scratch.write("f", File(8)).c_str(), O_RDONLY);
  EXPECT_OK(create(8, INLAY_PROTECT_READ, readOnly));
  EXPECT_FAILS(create(8, readWrite, readOnly), INVALID_ARGUMENT, "open for reading and writing");
  close(readOnly);
  EXPECT_FAILS(create(8, INLAY_PROTECT_READ, readOnly), INVALID_ARGUMENT, "is not open");
  EXPECT_FAILS(create(8, INLAY_PROTECT_READ, -1), INVALID_ARGUMENT, "is not open");
}

TEST_F(Memory, RefusesABadTensorAtTheCallThatBringsIt) {
  InlayMemory memory = file.map(readWrite, 0, 100);
  EXPECT_FAILS(setInput(memory, 88), INVALID_ARGUMENT, "end of the memory object");
  EXPECT_FAILS(setInput(memory, UINT64_MAX - 7), INVALID_ARGUMENT, "end of the memory object");
  EXPECT_FAILS(setOutput(memory, 8, UINT64_MAX - 3), INVALID_ARGUMENT, "end of the memory object");
  EXPECT_FAILS(setInput(memory, 0, 20), INVALID_ARGUMENT, "needs 16");
  EXPECT_FAILS(setInput(memory, 2), INVALID_ARGUMENT, "'x' is not aligned to 4");
  EXPECT_FAILS(setOutput(file.map(readWrite, 1), 0), INVALID_ARGUMENT, "'y' is not aligned to 4");
  EXPECT_FAILS(setOutput(file.map(INLAY_PROTECT_READ), 0), INVALID_ARGUMENT, "read-only");
  EXPECT_FAILS(setInput(file.map(INLAY_PROTECT_WRITE), 0), INVALID_ARGUMENT, "write-only");
  EXPECT_FAILS(setOutput(nullptr, 0), INVALID_HANDLE, "memory object is NULL");
  EXPECT_OK(setInput(memory, 84));
  EXPECT_FAILS(execute(), INVALID_ARGUMENT, "'y' is not set");
}

TEST_F(Memory, SeesAnOverlapThroughTwoMappingsOfOneFile) {
  InlayMemory first = file.map(), second = file.map(readWrite, 5000);
  EXPECT_OK(setInput(first, 5016));
  EXPECT_FAILS(setOutput(first, 5028), INVALID_ARGUMENT, "'y' overlaps the input 'x'");
  EXPECT_FAILS(setOutput(second, 28), INVALID_ARGUMENT, "'y' overlaps the input 'x'");
  EXPECT_FAILS(setOutput(second, 4), INVALID_ARGUMENT, "'y' overlaps the input 'x'");
  EXPECT_OK(setOutput(second, 0));
  EXPECT_OK(setOutput(second, 32));
  EXPECT_FAILS(setInput(first, 5020), INVALID_ARGUMENT, "'y' overlaps the input 'x'");
  SharedFile other;
  EXPECT_OK(setInput(other.map(), 5032));
  EXPECT_OK(execute());
}

TEST_F(Memory, LetsAnOutputBecomeTheNextInput) {
  InlayMemory memory = file.map();
  file.at(0) = {1, 2, 3, 4};
  for (uint64_t from : {0, 16}) {
    EXPECT_OK(inlayExecutionSetOutput(scale.handle, 0, nullptr, 0));
    EXPECT_OK(setInput(memory, from));
    EXPECT_OK(setOutput(memory, 16 - from));
    EXPECT_OK(execute());
  }
  EXPECT_EQ(file.at(0), (Quad{4, 8, 12, 16}));
}

TEST_F(Memory, ServesSeveralThreadsAtOnce) {
  InlayMemory memory = file.map();
  File section = makeSectionA();
  file.put(4096, section);
  std::jthread swapper([&] {
    Device device;
    InlayBuffer buffer = {
        sizeof(buffer), INLAY_BUFFER_MEMORY, nullptr, section.size(), memory, 4096, nullptr, 0};
    for (int i = 0; i < 100; ++i) {
      EXPECT_OK(
          inlayContextApplyBinarySection(device.handle, nullptr, whole, &buffer, nullptr, nullptr));
      EXPECT_EQ(device.run(), seenA);
    }
  });
  EXPECT_OK(setInput(memory, 0));
  for (int i = 1; i < 200; ++i) {
    file.at(0).fill(float(i));
    EXPECT_OK(setOutput(memory, 16UL * i));
    EXPECT_OK(execute());
    EXPECT_EQ(file.at(16UL * i)[3], float(2 * i));
  }
}
