// The shell's patterns.
#include "inlay/Support/Glob.h"

#include <gtest/gtest.h>

using inlay::support::matchesGlob;

TEST(Glob, MatchesWholeNames) {
  for (const char *glob : {"*", "layers.*.bias", "*.?.*", "layers.[0-9].bias", "layers.[!a-z].bias",
                           "*[[:digit:]]*", "layers\\.3.bias**", "*[]3].bias"})
    EXPECT_TRUE(matchesGlob(glob, "layers.3.bias")) << glob;
  for (const char *glob : {"", "layers", "*.weight", "Layers.*", "layers.[^3].bias",
                           "*[[:upper:]]*", "layers.[3.bias", "layers.3.bias?", "layers.\\?.bias"})
    EXPECT_FALSE(matchesGlob(glob, "layers.3.bias")) << glob;
  EXPECT_TRUE(matchesGlob("a[", "a["));
  EXPECT_FALSE(matchesGlob("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(1000, 'a')));
}

#ifdef __GLIBC__
#include <fnmatch.h>

#include <random>

TEST(Glob, AgreesWithFnmatch) {
  std::mt19937 random(0); // NOLINT(bugprone-random-generator-seed)
  auto draw = [&](const std::vector<const char *> &pieces) {
    std::string text;
    for (size_t count = random() % 5; count > 0; --count)
      text += pieces[random() % pieces.size()];
    return text;
  };
  int matches = 0;
  for (int i = 0; i < 50'000; ++i) {
    std::string glob = draw({"a", "1", "*", "*", "?", "]", "\\*", "\\[", "[a-c]", "[!a]", "[]a]",
                             "[a-]", "[\\]]", "[^[:digit:]b]"}),
                name = draw({"a", "b", "1", "*", "[", "]", "-"});
    bool expected = fnmatch(glob.c_str(), name.c_str(), 0) == 0;
    ASSERT_EQ(matchesGlob(glob, name), expected) << glob << " on " << name;
    matches += expected;
  }
  EXPECT_GT(matches, 1000);
}
#endif
