// Refuses each block, mapping and thread of each call in turn. The call must fail, change nothing,
// leak nothing, and succeed when it is made again.
#include "Resources.h"
#include "SharedFile.h"

#include <sstream>

using namespace inlay;
using namespace inlay::test;

namespace {

/// The second graph has both kinds of state, and the first has scales that sections change.
format::Binary makeStateful() {
  using namespace format;
  Binary binary = makeQuantized();
  binary.graphs[1].symbols = {{"past", 0, 4}};
  binary.graphs[1].states = {{{"sum", ElementType::F32, {constant(4)}}, 16},
                             {{"cache", ElementType::F32, {symbol(0)}}, 16, 0, constant(1)}};
  return binary;
}

struct Files {
  static constexpr InlaySectionType half = INLAY_SECTION_UPDATABLE_WEIGHTS;

  Scratch scratch;
  File base = valueOf(serializeBinary(makeStateful())),
       other = valueOf(serializeBinary(makeBinary()));
  File prepared = makeSectionA(), raw = makeSectionB(portable), weights = makeSectionA(half);
  std::string basePath = scratch.write("base", base), otherPath = scratch.write("other", other),
              rawPath = scratch.write("raw", raw);
};

/// An authoring context, and a place for each thing that a call can make.
struct World {
  World(const Files &newFiles, bool hasAllocator)
      : files(newFiles), allocator(hasAllocator ? &ledger.allocator : nullptr),
        author(files.base, allocator) {}
  ~World() {
    inlayContextFree(context);
    inlayExecutionFree(execution);
    inlaySectionFree(section);
    inlayThreadPoolFree(pool);
    inlayProfileFree(profile);
    inlaySignalFree(signal);
    inlayMetadataFree(metadata);
    inlayMemoryFree(memory);
  }

  template <typename Options>
  Options getOptions() const {
    Options options = {};
    options.size = sizeof(options);
    options.allocator = allocator;
    if constexpr (requires { options.threadCount; })
      options.threadCount = 3;
    return options;
  }
  template <typename Options, typename Handle>
  InlayStatus create(InlayStatus (*call)(const Options *, Handle *), Handle &handle) const {
    const auto options = getOptions<Options>();
    return call(&options, &handle);
  }
  /// Where the offset is not aligned, the runtime copies.
  void share(const File &file, size_t offset = 0) {
    shared.put(offset, file);
    EXPECT_OK(
        inlayMemoryCreateFromFd(offset + file.size(), INLAY_PROTECT_READ, shared.fd, 0, &memory));
  }
  InlayStatus apply(const File &file, InlaySectionType type = whole) const {
    return author.apply(file, type);
  }
  InlayStatus getSection(InlaySectionType type) {
    InlayBuffer buffer = bufferOf(room);
    return inlayContextGetBinarySection(author.handle, nullptr, type, &buffer, &written, nullptr,
                                        nullptr);
  }

  /// All that a caller can see.
  std::string describe() const;

  const Files &files;
  Ledger ledger;
  const InlayAllocator *allocator;
  Author author;
  SharedFile shared;
  const InlayContextOptions contextOptions = getOptions<InlayContextOptions>();

  InlayContext context = nullptr;
  InlayExecution execution = nullptr;
  InlaySection section = nullptr;
  InlayThreadPool pool = nullptr;
  InlayProfile profile = nullptr;
  InlaySignal signal = nullptr;
  InlayMetadata metadata = nullptr;
  InlayMemory memory = nullptr;
  const InlayBinaryInfo *info = nullptr;
  InlayTensorInfo tensor = {};
  std::array<Quad, 5> output = {};
  File room = File(SharedFile::size);
  uint64_t written = 0;
};

void describeContext(std::ostream &out, InlayContext context, InlaySection pinned) {
  InlayContextInfo info = {sizeof(info), nullptr, 0, 0, 0};
  EXPECT_OK(inlayContextGetInfo(context, &info));
  out << info.graphCount << " graphs, " << info.threadCount << " threads\n";
  if (info.graphCount == 0)
    return;
  for (const char *name : {"first", "second"}) {
    for (InlaySection section : {InlaySection(), pinned}) {
      Gather gather(context, name);
      InlayExecuteOptions options = {sizeof(options), nullptr, nullptr, section};
      out << name << ": " << inlayExecute(gather.handle, &options) << " "
          << testing::PrintToString(gather.y) << "\n";
    }
  }
  if (info.graphCount > 2)
    out << "scale: " << Scale(context, 100).computes() << "\n";
  File binary(SharedFile::size);
  InlayBuffer buffer = bufferOf(binary);
  uint64_t bytes = 0;
  out << "binary: " << inlayContextGetBinary(context, &buffer, &bytes) << " "
      << format::checksum(binary) << "\n";
}

std::string World::describe() const {
  std::ostringstream out;
  describeContext(out, author.handle, section);
  if (context)
    describeContext(out, context, nullptr);
  int64_t length = -1;
  inlayExecutionGetStateLength(execution, &length);
  out << "made: " << !!execution << !!section << !!pool << !!profile << !!signal << !!metadata
      << !!memory << "\nstate: " << length << "\ndescribed: " << (info ? info->graphCount : 0)
      << "\nscale: " << (tensor.scales ? tensor.scales[0] : 0) << "\nwritten: " << written << " "
      << format::checksum(format::Bytes(room).first(written));
  return out.str();
}

struct Case {
  const char *name;
  std::function<InlayStatus(World &)> call;
  std::function<void(World &)> prepare = [](World &) {};
};

void PrintTo(const Case &given, std::ostream *out) { *out << given.name; }

void addOther(World &w) { EXPECT_OK(w.author.add(w.files.other)); }
void tuneBoth(World &w) {
  addOther(w);
  w.author.with({{"gain", 1}, {"scale", 2}});
}
void createMetadata(World &w) { EXPECT_OK(w.create(inlayMetadataCreate, w.metadata)); }

const Case contextCases[] = {
    {"CreateFromPath",
     [](World &w) {
       return inlayContextCreateFromPath(w.files.basePath.c_str(), &w.contextOptions, &w.context);
     }},
    {"CreateFromBuffer",
     [](World &w) {
       return inlayContextCreateFromBuffer(w.files.base.data(), w.files.base.size(),
                                           &w.contextOptions, &w.context);
     }},
    {"CreateFromMemory",
     [](World &w) {
       return inlayContextCreateFromMemory(w.memory, 0, w.files.base.size(), &w.contextOptions,
                                           &w.context);
     },
     [](World &w) { w.share(w.files.base); }},
    {"CreateFromSeveralBinaries",
     [](World &w) {
       return inlayContextCreateFromBuffer(w.room.data(), w.room.size(), &w.contextOptions,
                                           &w.context);
     },
     [](World &w) {
       tuneBoth(w);
       w.room = w.author.getBinary();
     }},
    {"CreateForAuthoring", [](World &w) { return w.create(inlayContextCreate, w.context); }},
    {"AddFromPath",
     [](World &w) {
       return inlayContextAddBinaryFromPath(w.author.handle, w.files.otherPath.c_str());
     }},
    {"AddFromBuffer", [](World &w) { return w.author.add(w.files.other); }},
    {"AddFromUnalignedMemory",
     [](World &w) {
       return inlayContextAddBinaryFromMemory(w.author.handle, w.memory, 4, w.files.other.size());
     },
     [](World &w) { w.share(w.files.other, 4); }}};

const Case objectCases[] = {
    {"ThreadPool", [](World &w) { return w.create(inlayThreadPoolCreate, w.pool); }},
    {"Profile", [](World &w) { return w.create(inlayProfileCreate, w.profile); }},
    {"Signal", [](World &w) { return w.create(inlaySignalCreate, w.signal); }},
    {"Metadata", [](World &w) { return w.create(inlayMetadataCreate, w.metadata); }},
    {"Memory",
     [](World &w) {
       return inlayMemoryCreateFromFd(100, INLAY_PROTECT_READ, w.shared.fd, 8, &w.memory);
     }},
    {"DescribeBinary",
     [](World &w) {
       return inlayGetMetadata(w.metadata, w.files.base.data(), w.files.base.size(), &w.info);
     },
     createMetadata},
    {"DescribeUnalignedSection",
     [](World &w) {
       return inlayGetBinaryInfo(w.metadata, w.shared.data + 1, w.files.raw.size(), &w.info);
     },
     [](World &w) {
       createMetadata(w);
       w.share(w.files.raw, 1);
     }},
    {"DescribeScales",
     [](World &w) {
       w.tensor.size = sizeof(w.tensor);
       return inlayGraphGetOutput(w.author.graph("first"), 0, &w.tensor);
     },
     tuneBoth},
    {"ExecutionWithALargeArena",
     [](World &w) { return inlayExecutionCreate(w.author.graph("scale"), nullptr, &w.execution); },
     addOther},
    {"ExecutionWithState",
     [](World &w) {
       return inlayExecutionCreate(w.author.graph("second"), nullptr, &w.execution);
     }},
    {"ExecuteWithAProfile",
     [](World &w) {
       InlayExecuteOptions options = {sizeof(options), w.profile, nullptr, nullptr};
       return inlayExecute(w.execution, &options);
     },
     [](World &w) {
       EXPECT_OK(w.create(inlayProfileCreate, w.profile));
       EXPECT_OK(inlayExecutionCreate(w.author.graph("second"), nullptr, &w.execution));
       EXPECT_OK(inlayExecutionSetOutput(w.execution, 0, w.output.data(), sizeof(w.output)));
     }}};

const Case updateCases[] = {
    {"Update", [](World &w) { return w.author.update("gain", 1); }},
    {"UpdateFromMemory",
     [](World &w) {
       const InlayShape shape = {1, {4}};
       return inlayContextUpdateTensorFromMemory(w.author.handle, nullptr, "gain", INLAY_FLOAT32,
                                                 &shape, w.memory, 0, sizeof(Quad));
     },
     [](World &w) { w.share(File(sizeof(Quad))); }},
    {"Finalize", [](World &w) { return w.author.finalize(); },
     [](World &w) {
       for (const char *tensor : {"gain", "bias", "offset", "slot"})
         EXPECT_OK(w.author.update(tensor, 1));
     }},
    {"GetSize",
     [](World &w) {
       return inlayContextGetBinarySectionSize(w.author.handle, nullptr, whole, &w.written);
     }},
    {"GetPreparedSection", [](World &w) { return w.getSection(whole); }, tuneBoth},
    {"GetPortableSection", [](World &w) { return w.getSection(portable); }, tuneBoth},
    {"GetAdapter", [](World &w) { return w.getSection(INLAY_SECTION_ADAPTER); }},
    {"GetBinary",
     [](World &w) {
       InlayBuffer buffer = bufferOf(w.room);
       return inlayContextGetBinary(w.author.handle, &buffer, &w.written);
     },
     tuneBoth}};

const Case sectionCases[] = {
    {"ApplyPrepared", [](World &w) { return w.apply(w.files.prepared); }},
    {"ApplyPortable", [](World &w) { return w.apply(w.files.raw); }},
    {"ApplyAHalf", [](World &w) { return w.apply(w.files.weights, Files::half); }, tuneBoth},
    {"ApplyOverAnUpdate", [](World &w) { return w.apply(w.files.prepared); },
     [](World &w) { EXPECT_OK(w.author.update("gain", 1)); }},
    {"Check",
     [](World &w) {
       InlayBuffer buffer = bufferOf(w.files.raw);
       return inlayContextCheckBinarySection(w.author.handle, nullptr, whole, &buffer);
     }},
    {"OpenPath",
     [](World &w) {
       return inlaySectionOpenPath(w.author.handle, w.files.rawPath.c_str(), nullptr, &w.section);
     }},
    {"OpenMemory",
     [](World &w) {
       InlayBuffer buffer = {sizeof(buffer), INLAY_BUFFER_MEMORY,
                             nullptr,        w.files.prepared.size(),
                             w.memory,       0,
                             nullptr,        0};
       return inlaySectionOpenBuffer(w.author.handle, &buffer, nullptr, &w.section);
     },
     [](World &w) { w.share(w.files.prepared); }},
    {"ApplyAnOpenedHalf",
     [](World &w) { return inlayContextApplySection(w.author.handle, nullptr, w.section); },
     [](World &w) {
       tuneBoth(w);
       w.section = w.author.open(w.files.weights);
     }},
    {"GetActive",
     [](World &w) { return inlayContextGetActiveSection(w.author.handle, &w.section); }, tuneBoth},
    {"ReturnToBase", [](World &w) { return inlayContextReturnToBase(w.author.handle, nullptr); },
     tuneBoth}};

class Fault : public testing::TestWithParam<Case> {
protected:
  /// False if the call needed no more than was granted.
  bool meetShortage(bool hasAllocator, size_t granted, bool lasts) const {
    World world(files, hasAllocator);
    GetParam().prepare(world);
    beginShortage(granted, lasts);
    InlayStatus status = GetParam().call(world);
    std::optional<Need> refused = endShortage();
    // Code that cannot run where it lies is copied.
    if (refused && !(refused == Need::Protection && status == INLAY_SUCCESS)) {
      bool isTold = (status == INLAY_ERROR_MEM_ALLOC && refused != Need::Thread) ||
                    (status == INLAY_ERROR_SYSTEM && refused != Need::Block);
      EXPECT_TRUE(isTold) << status << ": " << inlayGetLastError();
      EXPECT_EQ(world.describe(), before);
      status = GetParam().call(world);
    }
    EXPECT_OK(status);
    EXPECT_EQ(world.describe(), after);
    return refused.has_value();
  }

  const Files files;
  std::string before, after;
};

} // namespace

TEST_P(Fault, ChangesNothingAndLeaksNothing) {
  const Resources atFirst = countResources();
  {
    World world(files, /*hasAllocator=*/true);
    GetParam().prepare(world);
    before = world.describe();
    EXPECT_OK(GetParam().call(world));
    after = world.describe();
    // The ledger maps its large blocks.
    size_t small = std::ranges::count_if(world.ledger.live, [](const auto &block) {
      return block.second < inlay::platform::largeBlock;
    });
    EXPECT_EQ(countResources().blocks - atFirst.blocks, small + (world.memory ? 1 : 0))
        << "the caller's allocator supplies all but memory objects";
  }
  for (bool hasAllocator : {false, true}) {
    for (bool lasts : {false, true}) {
      size_t granted = 0;
      for (; meetShortage(hasAllocator, granted, lasts); ++granted) {
        ASSERT_FALSE(HasFailure()) << "at request " << granted;
        ASSERT_EQ(countResources(), atFirst) << "at request " << granted;
      }
      EXPECT_GT(granted, 0U);
      RecordProperty("requests", int(granted));
    }
  }
  EXPECT_EQ(countResources(), atFirst);
}

INSTANTIATE_TEST_SUITE_P(Contexts, Fault, testing::ValuesIn(contextCases),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Objects, Fault, testing::ValuesIn(objectCases),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Updates, Fault, testing::ValuesIn(updateCases),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Sections, Fault, testing::ValuesIn(sectionCases),
                         testing::PrintToStringParamName());

TEST(Handles, MayRunOutInTheMiddleOfACall) {
  const Files files;
  const Resources atFirst = countResources();
  {
    Author author;
    std::vector<InlaySignal> signals;
    for (InlaySignal signal = nullptr; inlaySignalCreate(nullptr, &signal) == INLAY_SUCCESS;)
      signals.push_back(signal);
    auto freeOne = [&] {
      EXPECT_OK(inlaySignalFree(signals.back()));
      signals.pop_back();
    };
    // The binary has two graphs, and a context is a third handle.
    freeOne();
    EXPECT_FAILS(author.add(files.other), MEM_ALLOC, "handles are in use");
    EXPECT_EQ(author.run(), firstBase);
    freeOne();
    InlayContext context = nullptr;
    EXPECT_FAILS(inlayContextCreateFromPath(files.otherPath.c_str(), nullptr, &context), MEM_ALLOC,
                 "handles are in use");
    EXPECT_OK(author.add(files.other));
    while (!signals.empty())
      freeOne();
  }
  EXPECT_EQ(countResources(), atFirst);
}
