// Reading files, and writing them whole or not at all.
#include "Support/Scratch.h"

using namespace inlay::support;
using namespace inlay::test;

TEST(MappedFile, NamesWhatItCannotRead) {
  Scratch scratch;
  EXPECT_CONTAINS(errorOf(MappedFile::open(scratch / "gone")), "gone': there is no such file");
  EXPECT_CONTAINS(errorOf(MappedFile::open(scratch / ".")), "folder");
  EXPECT_TRUE(valueOf(MappedFile::open(scratch.write("empty", std::string()))).bytes().empty());
  EXPECT_CONTAINS(wrongKindOfFile("m", asBytes(lfsPointer), "a model").message, "git lfs pull");
}

TEST(OutputFile, KeepsTheOldFileUntilTheCommit) {
  Scratch scratch;
  std::string path = scratch.write("file", std::string("old"));
  valueOf(valueOf(OutputFile::create(path)).write(asBytes("abandoned")));
  EXPECT_EQ(readFile(path), "old");
  valueOf(writeFile(path, asBytes("new")));
  EXPECT_EQ(readFile(path), "new");
  EXPECT_EQ(scratch.countFiles(), 1);
}

TEST(OutputFile, NamesWhatItCannotWrite) {
  Scratch scratch;
  EXPECT_CONTAINS(errorOf(writeFile(scratch / "no/file", {})), "its folder does not exist");
  EXPECT_CONTAINS(errorOf(writeFile(scratch / ".", {})), "it is a folder");
  EXPECT_EQ(scratch.countFiles(), 0);
}

TEST(OutputFile, TakesNamesInUtf8) {
  Scratch scratch;
  valueOf(writeFile(scratch / "é模型🙂", asBytes("new")));
  EXPECT_EQ(std::filesystem::directory_iterator(scratch / ".")->path().filename().u32string(),
            U"é模型🙂");
  EXPECT_EQ(valueOf(MappedFile::open(scratch / "é模型🙂")).bytes().size(), 3U);
}
