// Sections of the changes alone, and contexts that require signatures.
#include "Updatable.h"
#include "inlay/Format/Container.h"

using namespace inlay;
using namespace inlay::test;

TEST(ChangedOnly, GivesTheBaseWithTheChanges) {
  for (InlaySectionType form : {0, int(INLAY_SECTION_PORTABLE)}) {
    Author author;
    File all = author.with({{"bias", 3}}).getSection(whole | form);
    File changes = author.getSection(whole | form | INLAY_SECTION_CHANGED_ONLY);
    EXPECT_LT(changes.size(), all.size());
    Device device;
    EXPECT_OK(device.apply(makeSectionB()));
    EXPECT_OK(device.apply(changes, whole | INLAY_SECTION_CHANGED_ONLY));
    EXPECT_EQ(device.run(), author.run());

    Device other(Author().with({{"filter", 8}}).getBinary());
    EXPECT_OK(other.apply(all));
    EXPECT_EQ(other.apply(changes), INLAY_ERROR_FOREIGN_SECTION);
  }
}

namespace {

/// The signatures of this test: a checksum of the bytes, and a version.
struct Stamp {
  explicit Stamp(const File &file, uint64_t newVersion = 1)
      : checksum(format::checksum(file)), version(newVersion) {}
  uint64_t checksum, version;
};

/// The caller's bytes, which are overwritten as soon as they have passed.
File *victim = nullptr;

InlayStatus verifyStamp(InlayVerification *check) {
  EXPECT_STREQ(check->keys, "the keys");
  const auto *stamp = static_cast<const Stamp *>(check->signature);
  if (stamp->checksum !=
      format::checksum({static_cast<const uint8_t *>(check->data), check->bytes}))
    return INLAY_ERROR_UNTRUSTED;
  if (File *file = std::exchange(victim, nullptr))
    std::ranges::fill(*file, 0xcc);
  check->version = stamp->version;
  return INLAY_SUCCESS;
}

struct Guarded : Host {
  Guarded() { options.trust = &trust; }

  InlayStatus load(const File &file, const Stamp &stamp) {
    trust.signature = &stamp;
    trust.signatureBytes = sizeof(stamp);
    return inlayContextCreateFromBuffer(file.data(), file.size(), &options, &handle);
  }
  InlayStatus applySigned(const File &file, const Stamp &stamp) const {
    InlayBuffer buffer = sign(file, stamp);
    return inlayContextApplyBinarySection(handle, nullptr, whole, &buffer, nullptr, nullptr);
  }
  static InlayBuffer sign(const File &file, const Stamp &stamp) {
    InlayBuffer buffer = bufferOf(file);
    buffer.signature = &stamp;
    buffer.signatureBytes = sizeof(stamp);
    return buffer;
  }

  InlayTrustOptions trust = {sizeof(trust), verifyStamp, "the keys", nullptr, 0, 1, 1};
  InlayContextOptions options = {sizeof(options), nullptr, nullptr, 1, 0, nullptr};
};

} // namespace

TEST(Trust, UsesTheBytesThatItVerified) {
  File binary = valueOf(serializeBinary(makeUpdatable())), section = makeSectionA();
  Guarded device;
  victim = &binary;
  EXPECT_OK(device.load(binary, Stamp(binary)));
  victim = &section;
  EXPECT_OK(device.applySigned(section, Stamp(section)));
  EXPECT_EQ(victim, nullptr);
  EXPECT_EQ(device.run(), seenA);
}

TEST(Trust, ARefusalChangesNothing) {
  const File binary = valueOf(serializeBinary(makeUpdatable())), a = makeSectionA(),
             b = makeSectionB();
  Guarded device;
  EXPECT_EQ(device.load(binary, Stamp(a)), INLAY_ERROR_UNTRUSTED);
  EXPECT_EQ(device.load(binary, Stamp(binary, 0)), INLAY_ERROR_OUTDATED);
  EXPECT_OK(device.load(binary, Stamp(binary)));
  EXPECT_OK(device.applySigned(a, Stamp(a)));
  EXPECT_EQ(device.apply(b), INLAY_ERROR_UNTRUSTED);
  EXPECT_EQ(device.applySigned(b, Stamp(a)), INLAY_ERROR_UNTRUSTED);
  EXPECT_EQ(device.applySigned(b, Stamp(b, 0)), INLAY_ERROR_OUTDATED);
  EXPECT_EQ(device.run(), seenA);
}

TEST(Trust, GuardsAnAuthoringContext) {
  const File binary = valueOf(serializeBinary(makeUpdatable()));
  Guarded author;
  EXPECT_OK(inlayContextCreate(&author.options, &author.handle));
  EXPECT_EQ(inlayContextAddBinaryFromBuffer(author.handle, binary.data(), binary.size()),
            INLAY_ERROR_UNTRUSTED);
  Stamp stamp(binary, 9);
  InlayBuffer buffer = Guarded::sign(binary, stamp);
  EXPECT_OK(inlayContextAddBinary(author.handle, &buffer));
  InlayContextInfo info = {sizeof(info), nullptr, 0, 0, 0};
  EXPECT_OK(inlayContextGetInfo(author.handle, &info));
  EXPECT_EQ(info.version, 9);
}

TEST(Trust, KeysNeedAFunction) {
  Guarded author;
  author.trust.verify = nullptr;
  EXPECT_EQ(inlayContextCreate(&author.options, &author.handle), INLAY_ERROR_INVALID_ARGUMENT);
}
