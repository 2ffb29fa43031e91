// What only Linux has: fork, CPU quotas, and seals.
#include "../../lib/Runtime/Platform/Linux/Cgroups.h"
#include "SharedFile.h"
#include "inlay/Runtime/Platform/Threads.h"

#include <sys/mman.h>
#include <sys/wait.h>

#include <thread>

using namespace inlay::test;

static_assert(INLAY_PROTECT_READ == PROT_READ && INLAY_PROTECT_WRITE == PROT_WRITE);

TEST(Linux, APipeOrAHandleIsNoMemory) {
  InlayMemory memory = nullptr;
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  EXPECT_FAILS(inlayMemoryCreateFromFd(8, PROT_READ, ends[0], 0, &memory), INVALID_ARGUMENT,
               "a pipe");
  close(ends[0]);
  close(ends[1]);
  EXPECT_FAILS(inlayMemoryCreateFromHandle(8, PROT_READ, ends, 0, &memory), UNSUPPORTED_FEATURE,
               "inlayMemoryCreateFromFd");
}

TEST(Linux, ASealedFileCanOnlyBeRead) {
  SharedFile file;
  file.unmap();
  ASSERT_EQ(fcntl(file.fd, F_ADD_SEALS, F_SEAL_WRITE), 0);
  EXPECT_NE(file.map(PROT_READ), nullptr);
  InlayMemory memory = nullptr;
  EXPECT_FAILS(inlayMemoryCreateFromFd(8, readWrite, file.fd, 0, &memory), INVALID_ARGUMENT,
               "sealed");
}

TEST(Linux, CodeNeedsNoGuarantees) {
  inlay::format::Binary binary = makeBinary();
  binary.codes[0].guarantees = 0;
  Context context({}, binary);
  EXPECT_TRUE(Scale(context.handle, 4).computes());
}

TEST(ThreadPool, WorksWithoutItsWorkersAfterFork) {
  Context context(withThreads(4));
  Scale scale(context.handle, 5000);
  EXPECT_TRUE(scale.computes());
  pid_t child = fork();
  if (child == 0)
    _exit(!scale.computes(7) || inlayExecutionFree(scale.handle) ||
          inlayContextFree(context.handle));
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, CountsTheCpusThatItMayUse) {
  Scratch scratch;
  auto write = [&](const char *name, const std::string &text) { return scratch.write(name, text); };
  auto count = [&](const char *membership) {
    return inlay::platform::getCgroupCpus(write("self", membership).c_str(),
                                          (scratch / "root").c_str());
  };
  write("root/a/cpu.max", "250000 100000\n");
  write("root/a/b/cpu.max", "max 100000\n");
  write("root/cpu/cpu.cfs_quota_us", "50000\n");
  write("root/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(count("0::/a/b\n"), 3U);
  EXPECT_EQ(count("5:cpuset:/\n0::/\n"), SIZE_MAX);
  EXPECT_EQ(count("4:cpuacct,cpu:/docker/1\n"), 1U);

  std::jthread([] {
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(inlay::platform::getUsableCpus(), 1U);
  }).join();
}
