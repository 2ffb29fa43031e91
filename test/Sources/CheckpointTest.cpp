// Reads checkpoints that are written here byte by byte, whole and damaged.
#include "inlay/Sources/Checkpoint.h"

#include "Safetensors.h"
#include "Support/Scratch.h"

#include <zlib.h>

namespace inlay::sources {
namespace {

using namespace test;

const std::string values = floatBytes({1, 2, 3, 4, 5, 6});

/// An archive of one array, named "w".
std::string npz(bool isDeflated, bool isZip64, const std::string &name = "w.npy") {
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n";
  std::string array = std::string("\x93NUMPY\1\0", 8) +
                      dense({static_cast<uint16_t>(header.size())}) + header + values;
  const uint8_t *bytes = support::asBytes(array).data();
  std::string packed = array;
  if (isDeflated) {
    uLongf size = compressBound(array.size());
    packed.resize(size);
    compress(reinterpret_cast<Bytef *>(packed.data()), &size, bytes, array.size());
    packed = packed.substr(2, size - 6);
  }
  auto half = [](uint64_t value) { return dense({static_cast<uint16_t>(value)}); };
  auto word = [](uint64_t value) { return dense({static_cast<uint32_t>(value)}); };
  auto field = [&](uint64_t value) { return word(isZip64 ? UINT32_MAX : value); };
  std::string extra =
      isZip64 ? half(1) + half(24) + dense<uint64_t>({array.size(), packed.size(), 0}) : "";
  std::string common = half(45) + half(0) + half(isDeflated ? 8 : 0) + word(0) +
                       word(crc32(0, bytes, array.size())) + field(packed.size()) +
                       field(array.size()) + half(name.size()) + half(extra.size());
  std::string member = "PK\3\4" + common + name + extra + packed;
  std::string directory =
      "PK\1\2" + half(45) + common + std::string(10, 0) + field(0) + name + extra;
  std::string file = member + directory;
  if (isZip64)
    file += "PK\6\6" + dense<uint64_t>({44}) + std::string(12, 0) +
            dense<uint64_t>({1, 1, directory.size(), member.size()}) + "PK\6\7" + word(0) +
            dense<uint64_t>({file.size()}) + word(1);
  return file + "PK\5\6" + word(0) + half(1) + half(1) + field(directory.size()) +
         field(member.size()) + half(0);
}

class CheckpointTest : public testing::Test {
protected:
  support::Result<Checkpoint> read(const std::string &bytes) {
    std::filesystem::remove(scratch / "file");
    return readCheckpoint(scratch.write("file", bytes));
  }

  const std::vector<std::string> files = {safetensors({{"w", "2,3", values}}), npz(false, false),
                                          npz(true, false), npz(false, true), npz(true, true)};
  Scratch scratch;
};

TEST_F(CheckpointTest, ReadsEachKind) {
  for (const std::string &file : files) {
    Array array = valueOf(read(file)).at("w");
    EXPECT_EQ(array.type, ElementType::F32);
    EXPECT_EQ(array.shape, (Shape{2, 3}));
    EXPECT_EQ(array.bytes, values);
  }
}

TEST_F(CheckpointTest, RefusesEveryFileThatIsCutShort) {
  for (const std::string &file : files)
    for (size_t size = 0; size + 2 < file.size(); ++size)
      EXPECT_CONTAINS(errorOf(read(file.substr(0, size))), scratch / "file");
}

TEST_F(CheckpointTest, AChangedByteNeverChangesAnArchivesValues) {
  for (const std::string &file : files)
    for (size_t at = 0; at < file.size(); ++at)
      for (int mask : {0x01, 0xff}) {
        std::string damaged = file;
        damaged[at] = static_cast<char>(damaged[at] ^ mask);
        support::Result<Checkpoint> result = read(damaged);
        // Safetensors has no checksum.
        if (result && file.starts_with("PK"))
          EXPECT_EQ(result->at("w").bytes, values) << at;
        else if (result)
          EXPECT_EQ(result->begin()->second.bytes.size(), values.size()) << at;
      }
}

TEST_F(CheckpointTest, RefusesInconsistentHeaders) {
  EXPECT_CONTAINS(errorOf(read(safetensors({{"w", "2,2", values}}))), "the size of 'w'");
  EXPECT_CONTAINS(errorOf(read(safetensors({{"w", "-2,-3", values}}))), "'w' is malformed");
  EXPECT_CONTAINS(errorOf(read(safetensors({{"w", "4611686018427387904,4", ""}}))), "size of 'w'");
  EXPECT_CONTAINS(errorOf(read(safetensors({{"w", "6", values}, {"w", "6", values}}))), "fill");
  EXPECT_CONTAINS(errorOf(read("{\"a\":" + std::string(100'000, '['))), "nested too deeply");
}

TEST_F(CheckpointTest, RefusesAnIndexOfEndlessKeys) {
  std::string keys;
  for (int i = 0; i <= 100'000; ++i)
    keys += R"("a":1,)";
  EXPECT_CONTAINS(errorOf(read("{" + keys + R"("b":1})")), "more than 100000 keys");
}

TEST_F(CheckpointTest, RefusesMembersThatShareTheirBytes) {
  std::string file = npz(false, false);
  size_t start = file.find("PK\1\2"), end = file.find("PK\5\6");
  std::string directory;
  for (int i = 0; i < 100; ++i)
    directory += file.substr(start, end - start);
  file.replace(end + 10, 6, dense<uint16_t>({100}) + dense({uint32_t(directory.size())}));
  EXPECT_CONTAINS(errorOf(read(file.replace(start, end - start, directory))), "members overlap");
}

TEST_F(CheckpointTest, SaysWhatAnotherFileIs) {
  EXPECT_CONTAINS(errorOf(read(lfsPointer)), "Git LFS pointer");
  EXPECT_CONTAINS(errorOf(read(npz(false, false, "archive/data.pkl"))), "PyTorch pickle");
}

TEST_F(CheckpointTest, JoinsShards) {
  scratch.write("1", safetensors({{"a", "6", values}}));
  scratch.write("2", safetensors({{"b", "12", values, "BF16"}}));
  Checkpoint both = valueOf(read(R"({"weight_map": {"a": "1", "b": "2"}})"));
  EXPECT_EQ(both.at("a").bytes, values);
  EXPECT_EQ(both.at("b").type, ElementType::BF16);
  EXPECT_CONTAINS(errorOf(read(R"({"weight_map": {"a": "1", "b": "1"}})")), "'b' is not in '1'");
  EXPECT_CONTAINS(errorOf(read(R"({"weight_map": {"a": "../1"}})")), "same folder");
  EXPECT_CONTAINS(errorOf(read(R"({"weight_map": {"a": "3"}})")), scratch / "3");
}

} // namespace
} // namespace inlay::sources
