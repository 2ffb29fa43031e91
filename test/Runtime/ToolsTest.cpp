// inlay-run, inlay-inspect and the C examples, called as a user calls them.
#include "StandIn.h"
#include "Updatable.h"

#include <sys/wait.h>

using namespace inlay::test;
using namespace std::string_literals;

namespace {
class Tools : public testing::Test {
protected:
  Tools() {
    valueOf(writeBinary(makeBinary(), scratch / "m"));
    scratch.write("x=1", "\0\0\x80\x3f\0\0\0\x40"s); // 1, 2
    scratch.write("which", "\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0"s);
  }

  /// Returns what it printed, on both streams.
  std::string call(const std::string &command, int expectedStatus = 0) {
    std::string line =
        "cd '" + scratch / "" + "' && '" INLAY_TEST_BIN "'/" + command + " >log 2>&1";
    int status = std::system(line.c_str()); // NOLINT(bugprone-command-processor)
    std::string printed = readFile(scratch / "log");
    EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == expectedStatus) << command << "\n"
                                                                            << printed;
    return printed;
  }

  Scratch scratch;
  const std::string run = "inlay-run m --graph scale ",
                    inputs = "--input x=x=1 --input x=é=which@0 ";
};
} // namespace

TEST_F(Tools, RunWritesOutputsThatItCanRead) {
  EXPECT_EQ(call(run + inputs + "--output-dir out/new"), "");
  EXPECT_CONTAINS(call(run + "--input x=out/new/0.npy --input x=é=which@0"),
                  "y: float32 [2]\n  9 18\n");
  EXPECT_CONTAINS(call("inlay-run " + inputs + "m --graph scale"), "-6 -3");
  EXPECT_CONTAINS(call(run + "--input x=x=1 x=é=which@0"), "-6 -3");
}

TEST_F(Tools, RunReadsSeveralTensorsFromOneFile) {
  // The second file's tensors are not aligned, so they are copied.
  for (size_t start : {4088, 3}) {
    scratch.write("both", std::string(start, '-') + readFile(scratch / "which").substr(0, 8) +
                              readFile(scratch / "x=1"));
    EXPECT_CONTAINS(call(run + "--input x=é=both@" + std::to_string(start) + " x=both@" +
                         std::to_string(start + 8)),
                    "-6 -3");
  }
}

TEST_F(Tools, RunTimesAndProfiles) {
  EXPECT_TRUE(call(run + inputs + "--repeat 3 --json").starts_with("{\"load_ms\":"));
  EXPECT_CONTAINS(call(run + inputs + "--profile"), "Gather+Mul  pick, times");
  std::string random = call(run + "--random-inputs --seed 1");
  EXPECT_EQ(call(run + "--random-inputs --seed 1"), random);
  EXPECT_NE(call(run + "--random-inputs --seed 2"), random);
}

TEST_F(Tools, RunRefuses) {
  EXPECT_CONTAINS(call(run + "--input x=x=1 --input x=é=which@8 --output-dir out", 1), "'pick'");
  EXPECT_FALSE(std::filesystem::exists(scratch / "out"));
  EXPECT_CONTAINS(call(run + "--input x=x=1", 1), "no data is given for 'x=é' (int64 [])");
  EXPECT_CONTAINS(call(run + "--input z=x=1", 1), "it takes 'x'");
  EXPECT_CONTAINS(call(run + "--input x=which@1 --random-inputs", 1), "dimension 'n'");
  EXPECT_CONTAINS(call(run + inputs + inputs, 1), "twice");
  EXPECT_CONTAINS(call("inlay-run m", 1), "--graph");
  for (const char *wrong : {"--threads 0", "--repeat -1", "--input x", "--unknown", "--seed x"})
    EXPECT_CONTAINS(call(run + wrong, 2), "--help");
}

TEST_F(Tools, RunTakesSizes) {
  EXPECT_CONTAINS(call(run + "--random-inputs"), "y: float32 [300000]");
  EXPECT_CONTAINS(call("inlay-run --dim n=5 m --graph scale --random-inputs"), "y: float32 [5]");
  const std::string random = run + "--random-inputs ";
  EXPECT_CONTAINS(call(random + "--dim m=5", 1), "those are 'n' (0 to 300000)");
  for (const char *size : {"-1", "300001"})
    EXPECT_CONTAINS(call(random + "--dim n=" + size, 1), "outside the range");
  EXPECT_CONTAINS(call(random + "--dim n=5 --dim n=6", 1), "contradicts");
  call(run + inputs + "--output-dir out");
  EXPECT_CONTAINS(call(random + "--input x=out/0.npy --dim n=5", 1), "is 2, and --dim makes it 5");
  for (const char *wrong : {"n", "n=", "=5", "n=1:5", "n=99999999999999999999"})
    EXPECT_CONTAINS(call(random + "--dim " + wrong, 2), "NAME=N");
}

TEST_F(Tools, RunFindsSizesThatMeetTheGuards) {
  using namespace inlay::format;
  Binary binary = makeBinary();
  Graph &graph = binary.graphs[0];
  graph.symbols.insert(graph.symbols.end(), {{"a", 1, 50}, {"b", 1, 1000}});
  graph.inputs.push_back({"z", ElementType::U8, {symbol(1), symbol(2)}});
  graph.outputs.push_back({"w", ElementType::U8, {symbol(1), symbol(2)}});
  graph.guards = {
      {"Add", fb::Relation::Multiple, symbol(0), constant(64), "n is a multiple of 64", "a size"},
      {"Mul", fb::Relation::Equal, combine(symbol(1), Operation::Mul, constant(3)), symbol(2)},
      {"Sub", fb::Relation::Multiple, symbol(2), constant(7), "", "a size"},
      {"Range", fb::Relation::AtMost, {}, {}, "found is at most 9"}};
  valueOf(writeBinary(binary, scratch / "m"));
  const std::string random = run + "--random-inputs ";
  EXPECT_CONTAINS(call(random), "y: float32 [299968]");
  EXPECT_CONTAINS(call(random), "w: uint8 [49, 147]");
  EXPECT_CONTAINS(call(random + "--dim b=21"), "w: uint8 [7, 21]");
  EXPECT_CONTAINS(call(random + "--dim n=65", 1), "'Add' needs a size that is a multiple of 64");
  EXPECT_CONTAINS(call(random + "--dim a=8", 1), "'Mul' needs");
  std::string listed = call("inlay-inspect m");
  EXPECT_CONTAINS(listed, "guard   Add: n is a multiple of 64\n");
  EXPECT_CONTAINS(listed, "guard   Range: found is at most 9, checked during a run\n");
}

TEST_F(Tools, InspectDescribesAndVerifies) {
  EXPECT_CONTAINS(call("inlay-inspect m"), "input   x: float32 [n]");
  EXPECT_CONTAINS(call("inlay-inspect m --json"), "\"arena_bytes\": 1200000");
  std::string file = readFile(scratch / "m");
  file.back() ^= 1;
  scratch.write("m", file);
  EXPECT_CONTAINS(call("inlay-inspect m", 1), "frozen weights");
  EXPECT_CONTAINS(call("inlay-inspect", 2), "FILE");
}

TEST_F(Tools, TheExamplesOfExecutionRun) {
  inlay::format::Binary binary = makeBinary();
  binary.graphs.pop_back();
  binary.codes[0].entries.pop_back();
  binary.graphs[0].symbols[0].upper = 3;
  valueOf(writeBinary(binary, scratch / "one"));
  EXPECT_EQ(call("inlay-example-execute one"),
            "y: 3 elements of float32, of which the first is 2\n");
  EXPECT_EQ(call("inlay-example-frames one"), "frame 1 is done; output 0 begins with 2\n"
                                              "frame 2 is done; output 0 begins with 4\n"
                                              "frame 3 is done; output 0 begins with 6\n");
  EXPECT_CONTAINS(call("inlay-example-frames absent", 1), "no such file");
}

TEST_F(Tools, RunAppliesASection) {
  valueOf(writeBinary(makeUpdatable(), scratch / "u"));
  scratch.write("a", makeSectionA());
  EXPECT_CONTAINS(call("inlay-run u --graph first"), "6 6 6 6 5");
  EXPECT_CONTAINS(call("inlay-run u --graph first --section a"), "12 12 12 12 1");
  EXPECT_CONTAINS(call("inlay-run u --graph first --section u", 1), "'u' is a context binary");
  EXPECT_CONTAINS(call(run + "--section a", 1), "another base");
}

TEST_F(Tools, InspectListsUpdatableTensorsAndSections) {
  valueOf(writeBinary(makeUpdatable(), scratch / "u"));
  std::string binary = call("inlay-inspect u");
  EXPECT_CONTAINS(binary, "weight  filter: float32 [2, 2] of conv");
  EXPECT_CONTAINS(binary, "lora_a  slot: float32 [4, 1] of conv");
  scratch.write("a", makeSectionA(INLAY_SECTION_ADAPTER));
  std::string section = call("inlay-inspect a");
  EXPECT_CONTAINS(section, "a prepared ADAPTER section");
  EXPECT_CONTAINS(section, "base model_id: 0100");
  EXPECT_CONTAINS(section, "slot");
  EXPECT_EQ(section.find("filter"), std::string::npos);
  EXPECT_EQ(section.find("second"), std::string::npos);
  scratch.write("p", makeSectionA(portable));
  EXPECT_CONTAINS(call("inlay-inspect p"), "offset: float32 [4], left to the base");
  EXPECT_CONTAINS(call("inlay-inspect p --json"), "\"portable\": true");
}

TEST_F(Tools, TheExamplesOfSectionsRun) {
  valueOf(writeBinary(makeUpdatable(), scratch / "u"));
  EXPECT_EQ(call("inlay-example-update u gain 4 s"), "active: a fine-tune\nactive: the base\n");
  EXPECT_EQ(call("inlay-example-qnn u s tuned"), "first: 5 tensors\n");
  EXPECT_CONTAINS(call("inlay-run tuned --graph first"), "8 8 8 8 5");
}
