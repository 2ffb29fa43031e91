// Paths as Windows spells them.
#include "Support/Scratch.h"
#include "inlay/Runtime/Platform/Tools.h"
#include "inlay/Support/BuildFiles.h"

using namespace inlay::support;
using namespace inlay::test;

TEST(Windows, AResponseFileKeepsBackslashes) {
  Scratch scratch;
  std::string argument =
      "@" + scratch.write("words", std::string("C:\\new\\\r\n\"\\\\server\\my models\\\" last"));
  std::array<char *, 2> argv = {nullptr, argument.data()};
  EXPECT_EQ(valueOf(expandResponseFiles(argv.size(), argv.data())),
            (std::vector<std::string>{"C:\\new\\", "\\\\server\\my models\\", "last"}));
}

TEST(Windows, AFileNamesNothingOutsideItsFolder) {
  Scratch scratch;
  std::string owner = scratch.write("model/owner", std::string("x"));
  scratch.write("model/below/data", std::string("x"));
  scratch.write("secret", std::string("x"));
  EXPECT_EQ(readFile(valueOf(findBeside(owner, "below\\data"))), "x");
  for (const char *name : {"..\\secret", "below\\..\\..\\secret", "\\secret", "C:secret", "C:\\x"})
    EXPECT_CONTAINS(errorOf(findBeside(owner, name)), "not inside the folder") << name;
}

TEST(Windows, ADeviceIsWrittenDirectly) { EXPECT_TRUE(writeFile("NUL", asBytes("gone"))); }

TEST(Windows, SomeNamesAreNoFiles) {
  using inlay::platform::isReservedInFileName;
  for (const char *name : {"aux", "NUL.x", "com1", ":0", "\\", "?"})
    EXPECT_TRUE(isReservedInFileName(name, 0)) << name;
  for (const char *name : {"auxiliary", "come", "past.0", "é"})
    EXPECT_FALSE(isReservedInFileName(name, 0)) << name;
}
