// What only Windows has: handles, its paths, its calling convention, and what it asks of code.
#include "SharedFile.h"
#include "StandIn.h"
#include "inlay/Runtime/Platform/Threads.h"

#include <windows.h>

using namespace inlay::test;

static InlayStatus create(HANDLE handle, uint64_t bytes, int protect, uint64_t offset,
                          InlayMemory &memory) {
  return inlayGetApi(INLAY_API_VERSION)
      ->memoryCreateFromHandle(bytes, protect, handle, offset, &memory);
}

static HANDLE makeMapping(DWORD bytes, DWORD protection = PAGE_READWRITE) {
  return CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, protection, 0, bytes, nullptr);
}

static InlayStatus setInput(const Scale &scale, InlayMemory memory, uint64_t offset) {
  InlayShape shape = {1, {4}};
  return inlayExecutionSetInputFromMemory(scale.handle, 0, INLAY_FLOAT32, &shape, memory, offset,
                                          16);
}

TEST(Windows, AFileMappingIsUsedInPlaceFromAnyOffset) {
  HANDLE mapping = makeMapping(1 << 18), other = makeMapping(1 << 18);
  auto *floats = static_cast<float *>(MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, 0));
  InlayMemory input = nullptr, output = nullptr, apart = nullptr;
  EXPECT_OK(create(mapping, 16, INLAY_PROTECT_READ, 70'000, input));
  EXPECT_OK(create(mapping, 1 << 18, readWrite, 0, output));
  EXPECT_OK(create(other, 1 << 18, readWrite, 0, apart));
  CloseHandle(mapping);
  CloseHandle(other);

  Context context;
  Scale scale(context.handle, 4);
  EXPECT_OK(setInput(scale, input, 0));
  EXPECT_FAILS(inlayExecutionSetOutputFromMemory(scale.handle, 0, output, 70'012, 16),
               INVALID_ARGUMENT, "'y' overlaps the input 'x'");
  EXPECT_OK(inlayExecutionSetOutputFromMemory(scale.handle, 0, apart, 70'012, 16));
  EXPECT_OK(inlayExecutionSetOutputFromMemory(scale.handle, 0, output, 0, 16));
  std::iota(floats + 17'500, floats + 17'504, 1.F);
  EXPECT_OK(inlayExecute(scale.handle, nullptr));
  EXPECT_EQ(std::vector(floats, floats + 4), (std::vector<float>{8, 6, 4, 2}));
  for (InlayMemory memory : {input, output, apart})
    EXPECT_OK(inlayMemoryFree(memory));
  UnmapViewOfFile(floats);
}

TEST(Windows, AFileHandleIsMemory) {
  SharedFile file;
  InlayMemory memory = nullptr;
  EXPECT_OK(create(reinterpret_cast<HANDLE>(_get_osfhandle(file.fd)), 16, readWrite, 4, memory));
  file.at(4) = {1, 2, 3, 4};
  Context context;
  Scale scale(context.handle, 4);
  EXPECT_OK(setInput(scale, memory, 0));
  EXPECT_OK(inlayExecute(scale.handle, nullptr));
  EXPECT_EQ(scale.y, (std::vector<float>{8, 6, 4, 2}));
  EXPECT_OK(inlayMemoryFree(memory));
}

TEST(Windows, RefusesAHandleThatCannotBeMapped) {
  InlayMemory memory = nullptr;
  HANDLE reader = nullptr, writer = nullptr, readOnly = nullptr, mapping = makeMapping(4096),
         reserved = makeMapping(4096, PAGE_READWRITE | SEC_RESERVE),
         event = CreateEventW(nullptr, FALSE, FALSE, nullptr);
  ASSERT_TRUE(CreatePipe(&reader, &writer, nullptr, 0));
  ASSERT_TRUE(DuplicateHandle(GetCurrentProcess(), mapping, GetCurrentProcess(), &readOnly,
                              FILE_MAP_READ, FALSE, 0));
  EXPECT_FAILS(create(reader, 8, readWrite, 0, memory), INVALID_ARGUMENT, "a pipe");
  EXPECT_FAILS(create(event, 8, readWrite, 0, memory), INVALID_ARGUMENT, "cannot be mapped");
  EXPECT_FAILS(create(reserved, 8, readWrite, 0, memory), INVALID_ARGUMENT, "cannot be mapped");
  EXPECT_FAILS(create(mapping, 8, readWrite, 4090, memory), INVALID_ARGUMENT, "which has 4096");
  EXPECT_FAILS(create(readOnly, 8, readWrite, 0, memory), INVALID_ARGUMENT, "and writing");
  for (HANDLE handle : {reader, writer, readOnly, mapping, reserved, event})
    CloseHandle(handle);
  for (HANDLE handle : {mapping, HANDLE(), INVALID_HANDLE_VALUE})
    EXPECT_FAILS(create(handle, 8, readWrite, 0, memory), INVALID_ARGUMENT, "is not open");
}

TEST(Windows, PathsAreUtf8AndMayBeLong) {
  Scratch scratch;
  std::string folder = scratch / std::string(200, 'a'),
              path = folder + "/模型🙂" + std::string(100, 'b');
  std::filesystem::create_directory(folder);
  valueOf(writeBinary(makeBinary(), path));
  InlayContext context = nullptr;
  EXPECT_OK(inlayContextCreateFromPath(path.c_str(), nullptr, &context));
  EXPECT_TRUE(Scale(context, 4).computes());
  EXPECT_OK(inlayContextFree(context));
  EXPECT_TRUE(
      DeleteFileW((L"\\\\?\\" + inlay::platform::toPath(path).make_preferred().native()).c_str()));
  EXPECT_FAILS(inlayContextCreateFromPath(path.c_str(), nullptr, &context), SYSTEM, "no such file");
  EXPECT_FAILS(inlayContextCreateFromPath("caf\xe9", nullptr, &context), SYSTEM, "not UTF-8");
}

TEST(Windows, RefusesCodeThatIsUnsafeThere) {
  inlay::format::Binary binary = makeBinary();
  InlayContextOptions allowing = {};
  allowing.flags = INLAY_CONTEXT_ALLOW_RED_ZONE;
  InlayContext refused = nullptr;
  binary.codes[0].guarantees = INLAY_ABI_NO_RED_ZONE;
  EXPECT_FAILS(load(binary, allowing, &refused), INCOMPATIBLE_BINARY, "does not probe the stack");
  binary.codes[0].guarantees = INLAY_ABI_PROBES_STACK;
  EXPECT_FAILS(load(binary, {}, &refused), INCOMPATIBLE_BINARY, "below the stack pointer");
  EXPECT_TRUE(Scale(Context(allowing, binary).handle, 4).computes());
}

/// It changes registers that System V lets it change, and that a caller on Windows expects to keep.
INLAY_ABI_CALL static int32_t clobber(InlayAbiEnvironment *) {
  __asm__ volatile(
      "pcmpeqd %%xmm6, %%xmm6; pcmpeqd %%xmm15, %%xmm15; mov $-1, %%rsi; mov $-1, %%rdi"
      :
      :
      : "xmm6", "xmm15", "rsi", "rdi");
  return INLAY_ABI_DONE;
}

TEST(Windows, ACallerKeepsItsRegisters) {
  StandIn standIn(makeBinary());
  standIn.callee.entry = clobber;
  CONTEXT before, after;
  RtlCaptureContext(&before);
  InlayStatus status = inlayExecute(standIn.handle, nullptr);
  RtlCaptureContext(&after);
  EXPECT_OK(status);
  EXPECT_EQ(std::tie(after.Rsi, after.Rdi, after.Xmm6.Low, after.Xmm15.High),
            std::tie(before.Rsi, before.Rdi, before.Xmm6.Low, before.Xmm15.High));
}

TEST(Windows, CountsTheCpusThatItMayUse) {
  DWORD_PTR all = 0, system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &all, &system);
  ASSERT_TRUE(SetProcessAffinityMask(GetCurrentProcess(), all & -all));
  EXPECT_EQ(inlay::platform::getUsableCpus(), 1U);
  SetProcessAffinityMask(GetCurrentProcess(), all);
}
