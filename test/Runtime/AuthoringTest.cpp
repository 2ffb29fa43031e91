// Authoring contexts: updates, whole binaries, several binaries, and metadata.
#include "Updatable.h"
#include "inlay/qnn.h"

#include <cfenv>
#include <cmath>

using namespace inlay;
using namespace inlay::test;

TEST(Authoring, RefusesBadUpdatesByName) {
  Author author;
  Quad quad = {};
  auto update = [&](InlayElementType type, InlayShape shape, size_t bytes) {
    return inlayContextUpdateTensor(author.handle, nullptr, "filter", type, &shape, quad.data(),
                                    bytes);
  };
  EXPECT_FAILS(update(INLAY_FLOAT32, {1, {4}}, 16), INVALID_ARGUMENT,
               "'filter' has shape [4], and the tensor has [2, 2]");
  EXPECT_FAILS(update(INLAY_INT32, {2, {2, 2}}, 16), INVALID_ARGUMENT, "'filter' has type int32");
  EXPECT_FAILS(update(INLAY_FLOAT32, {2, {2, 2}}, 12), INVALID_ARGUMENT, "'filter' has 12 bytes");
  quad = {INFINITY, -INFINITY, 0, -NAN};
  EXPECT_FAILS(update(INLAY_FLOAT32, {2, {2, 2}}, 16), INVALID_ARGUMENT,
               "'filter' has NaN at element 3");
  EXPECT_FAILS(author.update("stem", 1), INVALID_ARGUMENT, "'stem' is frozen");
  EXPECT_FAILS(author.update("offset", 1, "first"), INVALID_ARGUMENT,
               "no updatable tensor is called 'offset'");
  EXPECT_EQ(author.run(), firstBase);

  Device device;
  InlayShape shape = {1, {4}};
  EXPECT_FAILS(inlayContextUpdateTensor(device.handle, nullptr, "gain", INLAY_FLOAT32, &shape,
                                        quad.data(), 16),
               OPERATION_NOT_PERMITTED, "cached");
  EXPECT_FAILS(inlayGraphFinalize(device.graph("first"), nullptr, nullptr), OPERATION_NOT_PERMITTED,
               "cached");
}

TEST(Authoring, DoesNotExecuteWhatIsNotFinalized) {
  Author author;
  Gather gather(author.handle, "first");
  EXPECT_OK(author.update("gain", 1));
  EXPECT_FAILS(inlayExecute(gather.handle, nullptr), NOT_FINALIZED, "'first'");
  EXPECT_OK(inlayContextReturnToBase(author.handle, nullptr));
  EXPECT_EQ(gather.run(), firstBase);
}

TEST(Authoring, PreparesInTheDefaultFloatMode) {
  const float nearest = 0.7F * 3;
  for (int mode : {FE_UPWARD, FE_DOWNWARD}) {
    Author author;
    EXPECT_OK(author.update("filter", 0.7F));
    std::fesetround(mode);
    EXPECT_OK(author.finalize());
    EXPECT_EQ(std::fegetround(), mode);
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(author.run()[0], nearest);
  }
}

TEST(Authoring, NeverMixesInARawValueThatASectionReplaced) {
  Author author;
  EXPECT_OK(author.apply(makeSectionA()));
  EXPECT_EQ(author.getSection(), makeSectionA());
  EXPECT_EQ(author.with({{"bias", 9}}).run(), (Seen{12, 9, 2, 10, 18}));

  File room(1 << 16);
  InlayBuffer buffer = bufferOf(room);
  uint64_t written = 0;
  EXPECT_FAILS(inlayContextGetBinarySection(author.handle, nullptr, portable, &buffer, &written,
                                            nullptr, nullptr),
               GET_BINARY_FAILED, "is not known");
  Author again(author.getBinary());
  for (const Author *each : {&author, &again}) {
    EXPECT_OK(each->update("gain", 5));
    EXPECT_FAILS(each->finalize(), INVALID_ARGUMENT, "the raw value of 'filter' is not known");
    EXPECT_EQ(each->with({{"filter", 4}}).run()[0], 20);
  }

  // What the section left as in the base is known, and so is all that a portable one holds.
  Author knowing;
  EXPECT_OK(knowing.apply(makeSectionA()));
  EXPECT_EQ(knowing.with({{"filter", 5}}).run()[0], 15);
  EXPECT_OK(knowing.apply(makeSectionA(portable)));
  EXPECT_EQ(knowing.with({{"gain", 5}}).run()[0], 20);
}

TEST(Authoring, GivesAWholeBinary) {
  EXPECT_EQ(Author().getBinary(), valueOf(serializeBinary(makeUpdatable())));
  File file = Author().with({{"filter", 4}}, "second").getBinary();
  Device device(file);
  EXPECT_EQ(device.run(), firstBase);
  EXPECT_EQ(device.run("second")[0], 12);
  EXPECT_OK(device.apply(makeSectionB()));
  EXPECT_EQ(device.run(), seenB);
  Author again(file);
  EXPECT_EQ(again.with({{"gain", 1}}).run()[0], 2);
  EXPECT_EQ(again.run("second")[0], 4);
}

TEST(Authoring, TakesSeveralBinaries) {
  for (bool isSameModel : {false, true}) {
    format::Binary other = makeUpdatable();
    other.modelId[1] = isSameModel ? 0 : 1;
    other.graphs[0].name = "third";
    other.graphs[1].name = "fourth";
    Author author;
    EXPECT_FAILS(author.add(valueOf(serializeBinary(makeUpdatable()))), INVALID_ARGUMENT,
                 "'first'");
    EXPECT_OK(author.add(valueOf(serializeBinary(other))));
    EXPECT_OK(author.add(valueOf(serializeBinary(makeBinary()))));
    Device device(author.getBinary());
    EXPECT_FAILS(author.update("gain", 1), INVALID_ARGUMENT, "name one graph");
    File section = author.with({{"gain", 1}}, "first").with({{"gain", 2}}, "third").getSection();
    EXPECT_OK(device.apply(section, whole, "third"));
    EXPECT_EQ(device.run(), firstBase);
    EXPECT_OK(device.apply(section));
    EXPECT_EQ(device.run()[0], 2);
    EXPECT_EQ(device.run("third")[0], 4);
    EXPECT_TRUE(Scale(device.handle, 10).computes());
    EXPECT_FAILS(Device().apply(section), FOREIGN_SECTION, "another base");
    section.resize(author.getSection(whole, "first").size() + 1000);
    EXPECT_FAILS(device.apply(section), DAMAGED_SECTION, "cut short");
  }
}

TEST(Authoring, RefusesOnlyToExecuteAForeignBinary) {
  format::Binary binary = makeUpdatable();
  binary.codes[0].level =
      format::getHostArchitecture() == std::string("aarch64") ? "x86-64" : "aarch64";
  Author author(valueOf(serializeBinary(binary)));
  InlayExecution execution = nullptr;
  EXPECT_FAILS(inlayExecutionCreate(author.graph("first"), nullptr, &execution), UNSUPPORTED_CPU,
               "--target");
  Device device;
  EXPECT_OK(device.apply(author.with({{"gain", 1}}).getSection()));
  EXPECT_EQ(device.run()[0], 2);
}

TEST(Authoring, AStrippedBinaryTakesOnlyPreparedSections) {
  format::Binary binary = makeUpdatable();
  binary.updates.isStripped = true;
  Author author(valueOf(serializeBinary(binary)));
  EXPECT_FAILS(author.apply(makeSectionA(portable)), UNSUPPORTED_FEATURE, "stripped");
  uint64_t bytes = 0;
  EXPECT_FAILS(inlayContextGetBinarySectionSize(author.handle, nullptr, whole, &bytes),
               UNSUPPORTED_FEATURE, "stripped");
  EXPECT_OK(author.apply(makeSectionA()));
  EXPECT_EQ(author.run(), seenA);
}

TEST(Authoring, TheWriterRefusesUnsoundRecipes) {
  auto findProblem = [](auto edit) {
    format::Binary binary = makeUpdatable();
    edit(binary.updates);
    return errorOf(serializeBinary(binary));
  };
  using format::Updates;
  EXPECT_CONTAINS(findProblem([](Updates &all) { all.recipes.pop_back(); }), "not one recipe");
  EXPECT_CONTAINS(findProblem([](Updates &all) { all.recipes[0].function = 1; }), "does not exist");
  EXPECT_CONTAINS(findProblem([](Updates &all) { all.recipes[0].inputs[1] = {3}; }),
                  "that graph's");
  EXPECT_CONTAINS(findProblem([](Updates &all) { all.recipes[5].inputs[1] = {1}; }),
                  "part of its inputs");
  EXPECT_CONTAINS(findProblem([](Updates &all) { all.raw[1].name = "filter"; }),
                  "name or the site");
}

TEST(Metadata, DescribesBinariesAndSections) {
  QnnSystemContext_Handle_t system = nullptr;
  const InlayBinaryInfo *info = nullptr;
  ASSERT_EQ(QnnSystemContext_create(&system), QNN_SUCCESS);
  File file = valueOf(serializeBinary(makeUpdatable()));
  file.back() ^= 1;
  EXPECT_FAILS(inlayGetBinaryInfo(system, file.data(), file.size(), &info), DAMAGED_BINARY,
               "checksum");
  ASSERT_EQ(QnnSystemContext_getMetadata(system, file.data(), file.size(), &info), QNN_SUCCESS);
  EXPECT_EQ(info->size, sizeof(*info));
  EXPECT_EQ(info->sectionType, 0);
  ASSERT_EQ(info->graphCount, 2U);
  EXPECT_EQ(info->graphs[0]->size, sizeof(InlayGraphMetadata));
  EXPECT_EQ(info->graphs[0]->updatableCount, 5U);
  EXPECT_EQ(info->graphs[1]->outputs[0]->scales[0], 0.5F);
  EXPECT_EQ(info->graphs[1]->outputs[0]->zeroPoints[0], 3);

  file = Author().getSection(whole, "second");
  file.insert(file.begin(), 0);
  ASSERT_EQ(QnnSystemContext_getBinaryInfo(system, &file[1], file.size() - 1, &info, nullptr),
            QNN_SUCCESS);
  std::ranges::fill(file, 0);
  EXPECT_EQ(info->sectionType, whole);
  ASSERT_EQ(info->graphCount, 1U);
  const InlayGraphMetadata &graph = *info->graphs[0];
  EXPECT_STREQ(graph.name, "second");
  EXPECT_EQ(graph.modelId[0], 1);
  EXPECT_EQ(graph.outputCount, 0U) << "no section changes its quantization";
  EXPECT_STREQ(graph.updatables[2]->name, "offset");
  EXPECT_EQ(graph.updatables[2]->digest[1], format::digest(quadOf(11))[1]);
  EXPECT_EQ(QnnSystemContext_free(system), QNN_SUCCESS);
}
