// What the writer writes, the reader reads; and the reader refuses all else.
#include "Support/Scratch.h"
#include "inlay/Format/Cpu.h"
#include "inlay/Format/Reader.h"
#include "inlay/Format/Writer.h"

using namespace inlay::format;
using namespace inlay::test;
using inlay::support::asBytes;
using File = std::vector<uint8_t>;

static Binary makeBinary() {
  Binary binary;
  binary.modelId[3] = 7;
  binary.graphs = {{"g", {{"n", 1, 8}}, {{"x", ElementType::U16, {constant(2), symbol(0)}}}, {}}};
  binary.codes = {{getHostLevel().name, asBytes("code"), {{1, symbol(0), 64, {}}}}};
  binary.frozenWeights = {asBytes("wei"), asBytes("ghts")};
  return binary;
}

/// Empty if the file is sound and runs here.
static std::string findProblem(Bytes file) {
  Reader reader;
  Problem problem;
  if (reader.open(file, problem) && reader.verifyAllChunks(problem))
    reader.chooseCode(problem, allGuarantees);
  return problem.text;
}

static std::string findProblem(const Binary &binary) {
  auto file = serializeBinary(binary);
  return file ? findProblem(*file) : errorOf(file);
}

/// Edits the header and table as another writer might, with a checksum that holds.
template <typename Edit>
static std::string findProblemAfter(Edit edit) {
  File file = valueOf(serializeBinary(makeBinary()));
  auto *header = reinterpret_cast<Header *>(file.data());
  size_t tableEnd = sizeof(Header) + header->chunkCount * sizeof(ChunkEntry);
  edit(*header, reinterpret_cast<ChunkEntry *>(header + 1));
  header->checksum = checksumOfTable(Bytes(file).first(tableEnd));
  return findProblem(file);
}

TEST(Format, ReadsWhatWasWritten) {
  Scratch scratch;
  File file = valueOf(serializeBinary(makeBinary()));
  EXPECT_EQ(valueOf(writeBinary(makeBinary(), scratch / "file")), file.size());
  EXPECT_EQ(readFile(scratch / "file"), std::string(file.begin(), file.end()));
  EXPECT_LT(file.size(), 2 * codeAlignment);

  Reader reader;
  Problem problem;
  ASSERT_TRUE(reader.open(file, problem)) << problem.text;
  EXPECT_EQ(reader.getHeader().modelId[3], 7);
  Bytes weights = reader.getBytes(*reader.findChunk(ChunkKind::FrozenWeights));
  EXPECT_EQ(std::string(weights.begin(), weights.end()), "weights");
  const fb::Tensor &input = *reader.getMetadata().graphs()->Get(0)->inputs()->Get(0);
  EXPECT_STREQ(getElementName(input.type()), "uint16");
  EXPECT_EQ(getSoleSymbol(*input.dims()->Get(1)), 0U);
}

TEST(Format, RefusesEveryCutAndEveryFlipOutsidePadding) {
  File file = valueOf(serializeBinary(makeBinary()));
  for (size_t size = 1; size < file.size(); ++size)
    ASSERT_NE(findProblem(File(file.data(), file.data() + size)).find("cut short"),
              std::string::npos)
        << size;

  Reader reader;
  Problem problem;
  ASSERT_TRUE(reader.open(file, problem));
  std::vector<bool> matters(file.size());
  std::fill_n(matters.begin(), sizeof(Header) + 3 * sizeof(ChunkEntry), true);
  for (uint32_t i = 0; i < 3; ++i)
    std::fill_n(matters.begin() + long(reader.getChunk(i).offset), reader.getChunk(i).size, true);
  for (size_t bit = 0; bit < 8 * file.size(); ++bit) {
    File copy = file;
    copy[bit / 8] ^= 1 << bit % 8;
    ASSERT_EQ(!findProblem(copy).empty(), matters[bit / 8]) << bit;
  }
}

TEST(Format, RefusesABadTableWhoseChecksumHolds) {
  EXPECT_CONTAINS(findProblemAfter([](Header &header, ChunkEntry *) { ++header.major; }),
                  "format version 2");
  EXPECT_CONTAINS(findProblemAfter([](Header &header, ChunkEntry *) { header.flags = 4; }),
                  "flags 0x4");
  EXPECT_EQ(findProblemAfter([](Header &header, ChunkEntry *) { ++header.minor; }), "");
  EXPECT_CONTAINS(findProblemAfter([](Header &, ChunkEntry *table) { table[2].size = UINT64_MAX; }),
                  "out of place");
  EXPECT_CONTAINS(findProblemAfter([](Header &, ChunkEntry *table) { table[2].offset = 0; }),
                  "out of place");
}

TEST(Format, SkipsOnlyTheUnknownChunksThatAllowIt) {
  Binary binary = makeBinary();
  binary.otherChunks = {{ChunkKind(999), {asBytes("later")}}};
  EXPECT_CONTAINS(findProblem(binary), "kind 999");
  binary.otherChunks[0].flags = chunkSkippable;
  EXPECT_EQ(findProblem(binary), "");
}

TEST(Format, RefusesSizesThatAreMalformedOrMayOverflow) {
  const Token huge = {Operation::Constant, INT64_MAX / 4}, n = {Operation::Symbol, 0};
  for (const Expression &size :
       std::vector<Expression>{{},
                               {n, n},
                               {n, {Operation::Add}},
                               symbol(1),
                               symbol(-1),
                               constant(-1),
                               {huge},
                               {huge, n, {Operation::Mul}, n, {Operation::Min}},
                               {n, n, {Operation(99)}}}) {
    Binary badShape = makeBinary(), badArena = makeBinary();
    badShape.graphs[0].inputs[0].dims[0] = badArena.codes[0].entries[0].arenaBytes = size;
    EXPECT_CONTAINS(findProblem(badShape), "'x' has a shape");
    EXPECT_CONTAINS(findProblem(badArena), "'g' needs an amount of memory");
  }
  Binary binary = makeBinary();
  binary.graphs[0].inputs[0].dims = {constant(1LL << 32), constant(1LL << 32)};
  EXPECT_CONTAINS(findProblem(binary), "too large");
  binary = makeBinary();
  binary.codes[0].entries[0].offset = 4;
  EXPECT_CONTAINS(findProblem(binary), "outside the code");
}

TEST(Format, RefusesMalformedGuards) {
  auto findProblemWith = [](const Expression &lhs, const Expression &rhs) {
    Binary binary = makeBinary();
    binary.graphs[0].guards = {{"Add", fb::Relation::AtLeast, lhs, rhs}};
    return findProblem(binary);
  };
  const Token huge = {Operation::Constant, INT64_MAX / 4}, n = {Operation::Symbol, 0};
  EXPECT_EQ(findProblemWith({}, {}), "");
  EXPECT_EQ(findProblemWith({n}, constant(-1)), "");
  for (const Expression &size : std::vector<Expression>{{},
                                                        {n, n},
                                                        {n, {Operation::Add}},
                                                        symbol(1),
                                                        symbol(-1),
                                                        {huge, n, {Operation::Mul}},
                                                        {n, n, {Operation(99)}}}) {
    EXPECT_CONTAINS(findProblemWith(size, {n}), "'Add' has a malformed guard");
    EXPECT_CONTAINS(findProblemWith({n}, size), "'Add' has a malformed guard");
  }
}

TEST(Format, RefusesLengthsThatNoStateHas) {
  const State cache = {{"cache", ElementType::U8, {symbol(0)}}, 8, 0, symbol(0)},
              once = {{"once", ElementType::U8, {}}, 1, -1, {}, 0};
  auto findProblemWith = [](const std::vector<State> &states) {
    Binary binary = makeBinary();
    binary.graphs[0].states = states;
    return findProblem(binary);
  };
  EXPECT_EQ(findProblemWith({once, cache}), "");
  EXPECT_CONTAINS(findProblemWith({once}), "'once' is filled at a length that no cache has");
  for (int32_t symbol : {-2, 1, 256}) {
    State bad = once;
    bad.filledAtZero = symbol;
    EXPECT_CONTAINS(findProblemWith({cache, bad}), "'once' is filled at a length");
  }
  State bad = cache;
  bad.filledAtZero = 0;
  EXPECT_CONTAINS(findProblemWith({bad}), "'cache' is filled at a length");
  bad = cache;
  bad.tensor.dims = {constant(8)};
  EXPECT_CONTAINS(findProblemWith({bad}), "'cache' has a malformed length");
}

/// Of a file whose graph has that many inputs. They share one table, or only its list of tokens.
static std::string findProblemWithSharing(size_t inputCount, size_t tokenCount, bool sharesTables) {
  flatbuffers::FlatBufferBuilder builder;
  std::vector<fb::Token> tokens(tokenCount, {Operation::Constant, 1});
  for (size_t i = 2; i < tokenCount; i += 2)
    tokens[i] = {Operation::Min, 0};
  auto postfix = builder.CreateVectorOfStructs(tokens);
  std::vector<flatbuffers::Offset<fb::Tensor>> inputs;
  while (inputs.size() < inputCount) {
    if (sharesTables && !inputs.empty()) {
      inputs.push_back(inputs[0]);
      continue;
    }
    std::vector dims = {fb::CreateExpression(builder, postfix)};
    inputs.push_back(fb::CreateTensorDirect(builder, "x", ElementType::U8, &dims));
  }
  auto none = builder.CreateVector(std::vector<uint32_t>()).o;
  std::vector graphs = {fb::CreateGraph(builder, builder.CreateString("g"), none,
                                        builder.CreateVector(inputs), none, none)};
  fb::FinishMetadataBuffer(builder, fb::CreateMetadata(builder, builder.CreateString(""),
                                                       builder.CreateVector(graphs), none, none));
  Bytes metadata(builder.GetBufferPointer(), builder.GetSize());
  ChunkEntry table[] = {
      {ChunkKind::Metadata, 0, noGraph, 0, 0, metadata.size(), checksum(metadata), {}}};
  File file(placeChunks(FileType::ContextBinary, table));
  writeHeaderAndTable({FileType::ContextBinary, 0, {}, {}}, table, file.data());
  std::ranges::copy(metadata, &file[table[0].offset]);
  Problem problem;
  Reader().open(file, problem);
  return problem.text;
}

TEST(Format, RefusesMetadataThatStandsForMoreThanItHolds) {
  EXPECT_EQ(findProblemWithSharing(1, 999, /*sharesTables=*/false), "");
  EXPECT_CONTAINS(findProblemWithSharing(999, 999, /*sharesTables=*/false), "malformed");
  EXPECT_CONTAINS(findProblemWithSharing(999, 1, /*sharesTables=*/true), "malformed");
}

TEST(Format, RefusesASectionThatListsCode) {
  File file = valueOf(serializeBinary(makeBinary()));
  auto *header = reinterpret_cast<Header *>(file.data());
  header->type = FileType::PreparedSection;
  header->checksum = checksumOfTable(Bytes(file).first(sizeof(Header) + 3 * sizeof(ChunkEntry)));
  Problem problem;
  EXPECT_FALSE(Reader().open(file, problem, Expected::Section));
  EXPECT_CONTAINS(problem.text, "metadata is malformed");
}

TEST(Format, EvaluatesRanges) {
  // max(-7 * n // 2, -20)
  std::vector<fb::Token> tokens = {{Operation::Constant, -7}, {Operation::Symbol, 0},
                                   {Operation::Mul, 0},       {Operation::Constant, 2},
                                   {Operation::FloorDiv, 0},  {Operation::Constant, -20},
                                   {Operation::Max, 0}};
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::CreateExpressionDirect(builder, &tokens));
  const Range n[] = {{1, 8}};
  Range range =
      evaluate(*flatbuffers::GetRoot<fb::Expression>(builder.GetBufferPointer()), n).value();
  EXPECT_EQ(range.lower, -20);
  EXPECT_EQ(range.upper, -4);
}

TEST(Format, ChoosesTheHighestLevelThatRuns) {
  Binary binary = makeBinary();
  Code code = binary.codes[0];
  binary.codes.clear();
  for (const CpuLevel &level : getCpuLevels()) {
    code.level = level.name;
    binary.codes.push_back(code);
  }
  File file = valueOf(serializeBinary(binary));
  Reader reader;
  Problem problem;
  ASSERT_TRUE(reader.open(file, problem));
  EXPECT_EQ(reader.chooseCode(problem, allGuarantees)->level()->str(), getHostLevel().name);
}

TEST(Format, NamesWhatThisMachineLacks) {
  Binary binary = makeBinary();
  binary.codes[0].level = getHostArchitecture() == std::string("aarch64") ? "x86-64" : "aarch64";
  EXPECT_CONTAINS(findProblem(binary), "needs an " + binary.codes[0].level + " CPU");
  EXPECT_CONTAINS(findProblem(binary), std::string("--target ") + getHostLevel().name);
  binary = makeBinary();
  binary.codes[0].abiVersion = 77;
  EXPECT_CONTAINS(findProblem(binary), "ABI version 77");
}

#if defined(__x86_64__)
TEST(Format, FindsTheFeaturesThatTheCompilersLibraryFinds) {
#define EXPECT_SAME(name)                                                                          \
  EXPECT_EQ(hostHasFeature(name), __builtin_cpu_supports(name) != 0) << (name)
  EXPECT_SAME("sse4.2");
  EXPECT_SAME("avx2");
  EXPECT_SAME("fma");
  EXPECT_SAME("bmi2");
  EXPECT_SAME("avx512f");
  EXPECT_SAME("avx512vl");
}
#endif
