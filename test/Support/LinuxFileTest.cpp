// Links, pipes, permissions and limits, as a written file meets them on Linux.
#include "Support/Scratch.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

using namespace inlay::support;
using namespace inlay::test;
namespace fs = std::filesystem;

TEST(OutputFile, KeepsThePermissions) {
  Scratch scratch;
  std::string path = scratch.write("file", std::string("old"));
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  valueOf(writeFile(path, asBytes("new")));
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(OutputFile, WritesThroughLinks) {
  Scratch scratch;
  fs::create_symlink("target", scratch / "link");
  valueOf(writeFile(scratch / "link", asBytes("new")));
  EXPECT_TRUE(fs::is_symlink(scratch / "link"));
  EXPECT_EQ(readFile(scratch / "target"), "new");
  fs::create_symlink("loop", scratch / "loop");
  EXPECT_CONTAINS(errorOf(writeFile(scratch / "loop", asBytes("new"))), "cannot write");
}

TEST(OutputFile, WritesToAPipeWithoutReplacingIt) {
  Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  std::thread writer([&] { EXPECT_TRUE(writeFile(scratch / "pipe", asBytes("12345"))); });
  EXPECT_EQ(valueOf(MappedFile::open(scratch / "pipe")).bytes().size(), 5U);
  writer.join();
  EXPECT_TRUE(fs::is_fifo(scratch / "pipe"));
}

TEST(OutputFile, LeavesNothingWhenThereIsNoRoom) {
  Scratch scratch;
  rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  rlimit tiny = {4, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  Status written = writeFile(scratch / "file", asBytes("more than four bytes"));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_CONTAINS(errorOf(written), "cannot write");
  EXPECT_EQ(scratch.countFiles(), 0);
}
