// The scales of inputs and outputs, as sections change them.
#include "Updatable.h"

using namespace inlay;
using namespace inlay::test;

namespace {

File makeBase() { return valueOf(format::serializeBinary(makeQuantized())); }

InlayTensorInfo getOutput(const Host &host, InlaySection pinned = nullptr) {
  InlayTensorInfo info = {};
  info.size = sizeof(info);
  EXPECT_OK(pinned ? inlaySectionGetOutput(pinned, host.graph("first"), 0, &info)
                   : inlayGraphGetOutput(host.graph("first"), 0, &info));
  return info;
}

/// The last scale of each output that the file describes.
std::vector<float> getDescribedScales(const File &file) {
  InlayMetadata metadata = nullptr;
  const InlayBinaryInfo *info = nullptr;
  EXPECT_OK(inlayMetadataCreate(nullptr, &metadata));
  EXPECT_OK(inlayGetMetadata(metadata, file.data(), file.size(), &info));
  std::vector<float> scales;
  for (const InlayGraphMetadata *graph : std::span(info->graphs, info->graphCount))
    for (const InlayTensorInfo *output : std::span(graph->outputs, graph->outputCount))
      scales.push_back(output->scales[output->scaleCount - 1]);
  EXPECT_OK(inlayMetadataFree(metadata));
  return scales;
}

} // namespace

TEST(Quantization, FollowsTheActiveSectionUnlessOneIsPinned) {
  Device device(makeBase());
  InlayTensorInfo base = getOutput(device);
  EXPECT_OK(device.apply(Author(makeBase()).with({{"scale", 2}}).getSection()));
  InlayTensorInfo first = getOutput(device);
  InlaySection pinned = nullptr;
  EXPECT_OK(inlayContextGetActiveSection(device.handle, &pinned));
  constexpr InlaySectionType half = INLAY_SECTION_UPDATABLE_QUANT_PARAM;
  EXPECT_OK(device.apply(Author(makeBase()).with({{"scale", 4}}).getSection(half), half));
  EXPECT_EQ(getOutput(device).scales[3], 4);
  EXPECT_EQ(getOutput(device, pinned).scales[3], 2);
  EXPECT_OK(inlaySectionFree(pinned));
  EXPECT_EQ(base.scales[3], 7);
  EXPECT_EQ(first.scales[3], 2);
  EXPECT_EQ(first.zeroPoints[3], 3);
}

TEST(Quantization, ASectionDescribesOnlyWhatItSets) {
  Author author(makeBase());
  author.with({{"scale", 2}});
  using Scales = std::vector<float>;
  for (InlaySectionType type : {whole, portable, int(INLAY_SECTION_UPDATABLE_QUANT_PARAM)})
    EXPECT_EQ(getDescribedScales(author.getSection(type)), Scales{2});
  EXPECT_EQ(getDescribedScales(author.getSection(INLAY_SECTION_UPDATABLE_WEIGHTS)), Scales{});
  EXPECT_EQ(getDescribedScales(author.getBinary()), (Scales{2, 0.5F}));
  EXPECT_EQ(getOutput(Device(author.getBinary())).scales[0], 2);
}

TEST(Quantization, RefusesAScaleOutsideItsDomain) {
  Author author(makeBase());
  for (float scale : {0.0F, -1.0F, std::numeric_limits<float>::infinity()})
    EXPECT_FAILS(author.update("scale", scale), INVALID_ARGUMENT, "not positive and finite");
}
