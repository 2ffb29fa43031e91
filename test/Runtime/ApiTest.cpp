// The C API: loading, handles, tensors, profiles and allocators.
#include "Fixture.h"

using namespace inlay;
using namespace inlay::test;

TEST(Context, RunsFromAPathAfterTheFileIsGone) {
  Scratch scratch;
  valueOf(writeBinary(makeBinary(), scratch / "m"));
  const InlayApi *api = inlayGetApi(INLAY_API_VERSION);
  InlayContext context = nullptr;
  EXPECT_OK(api->contextCreateFromPath((scratch / "m").c_str(), nullptr, &context));
  std::filesystem::remove(scratch / "m");
  for (int64_t n : {int64_t(0), int64_t(1), int64_t(1001), longest})
    EXPECT_TRUE(Scale(context, n).computes()) << n;
  EXPECT_OK(api->contextFree(context));
  EXPECT_EQ(inlayGetApi(INLAY_API_VERSION + 1), nullptr);
}

TEST(Context, SaysWhyItRefusesAFile) {
  Scratch scratch;
  InlayContext context = nullptr;
  auto open = [&](const std::string &content, uint64_t flags = 0) {
    InlayContextOptions options = {sizeof(options), nullptr, nullptr, 1, flags, nullptr};
    return inlayContextCreateFromPath(scratch.write("m", content).c_str(), &options, &context);
  };
  EXPECT_FAILS(inlayContextCreateFromPath((scratch / "m").c_str(), nullptr, &context), SYSTEM,
               "no such file");
  EXPECT_FAILS(open(""), NOT_A_BINARY, "empty");
  EXPECT_FAILS(open(lfsPointer), NOT_A_BINARY, "git lfs pull");
  EXPECT_FAILS(open("\x08\x09\x12\x07pytorch"), NOT_A_BINARY, "ONNX file; make one with");

  std::vector<uint8_t> bytes = valueOf(serializeBinary(makeBinary()));
  std::string file(bytes.begin(), bytes.end()), badCode = file;
  EXPECT_FAILS(open(file.substr(0, file.size() - 1)), DAMAGED_BINARY, "cut short");
  badCode[format::codeAlignment] ^= 1;
  EXPECT_FAILS(open(badCode), DAMAGED_BINARY, "code");
  file.back() ^= 1;
  EXPECT_FAILS(open(file, INLAY_CONTEXT_VERIFY_ALL), DAMAGED_BINARY, "weights");
  EXPECT_OK(open(file));
  EXPECT_OK(inlayContextFree(context));

  format::Binary binary = makeBinary();
  binary.codes[0].extraFeatures = {"no-cpu-has-this"};
  EXPECT_FAILS(load(binary, {}, &context), UNSUPPORTED_CPU, "needs no-cpu-has-this; compile");
  EXPECT_EQ(context, nullptr);
}

TEST(Context, DescribesItsGraphs) {
  Context context;
  InlayGraph graph = nullptr;
  EXPECT_FAILS(inlayContextFindGraph(context.handle, nullptr, &graph), INVALID_ARGUMENT,
               "'scale', 'call'");
  EXPECT_OK(inlayContextGetGraph(context.handle, 0, &graph));
  InlayTensorInfo info = {};
  EXPECT_FAILS(inlayGraphGetInput(graph, 0, &info), INVALID_ARGUMENT, "sizeof");
  info.size = sizeof(info);
  EXPECT_FAILS(inlayGraphGetInput(graph, 2, &info), INVALID_ARGUMENT, "no input 2");
  EXPECT_OK(inlayGraphGetOutput(graph, 0, &info));
  EXPECT_STREQ(info.name, "y");
  EXPECT_EQ(info.shape.dims[0], -1);
  EXPECT_EQ(info.symbols[0], 0);
  EXPECT_EQ(info.maxBytes, size_t(4 * longest));

  InlayGraphInfo older = {offsetof(InlayGraphInfo, inputCount), nullptr, 9, 9, 9, 9, 9, 9};
  EXPECT_OK(inlayGraphGetInfo(graph, &older));
  EXPECT_EQ(older.symbolCount, 1U);
  EXPECT_EQ(older.inputCount, 9U);
  struct {
    InlayExecutionOptions known;
    uint64_t unknown;
  } newer = {{sizeof(newer), nullptr, 0}, 1};
  InlayExecution execution = nullptr;
  EXPECT_FAILS(inlayExecutionCreate(graph, &newer.known, &execution), UNSUPPORTED_FEATURE, "newer");
}

TEST(Handles, AreRecognizedWhenStaleWhileChildrenLiveOn) {
  Context context;
  Scale scale(context.handle, 100);
  EXPECT_OK(inlayContextFree(context.handle));
  Context inTheSameSlot;
  EXPECT_FAILS(inlayContextFree(context.handle), INVALID_HANDLE, "freed");
  EXPECT_FAILS(inlayGraphGetInfo(scale.graph, nullptr), INVALID_HANDLE, "freed");
  EXPECT_FAILS(inlayContextFree(nullptr), INVALID_HANDLE, "NULL");
  EXPECT_FAILS(inlayContextFree(reinterpret_cast<InlayContext>(&scale)), INVALID_HANDLE, "never");
  EXPECT_FAILS(inlayProfileFree(reinterpret_cast<InlayProfile>(scale.handle)), INVALID_HANDLE,
               "execution");
  EXPECT_TRUE(scale.computes());
}

TEST(Execution, RefusesWrongTensorsAndData) {
  Context context;
  Scale scale(context.handle, 4);
  scale.which = 2;
  EXPECT_FAILS(inlayExecute(scale.handle, nullptr), CHECK_FAILED,
               "'pick' (Gather+Mul) refused its data: the index");
  EXPECT_OK(inlayExecutionSetOutput(scale.handle, 0, scale.y.data(), 12));
  EXPECT_FAILS(inlayExecute(scale.handle, nullptr), INVALID_ARGUMENT, "'y' needs 16 bytes");
  EXPECT_FAILS(inlayExecutionSetOutput(scale.handle, 0, scale.x.data(), 16), INVALID_ARGUMENT,
               "overlaps the input 'x'");

  auto set = [&](InlayElementType type, InlayShape shape, size_t bytes, size_t offset = 0) {
    return inlayExecutionSetInput(scale.handle, 0, type, &shape,
                                  reinterpret_cast<char *>(scale.x.data()) + offset, bytes);
  };
  EXPECT_FAILS(set(INLAY_INT32, {1, {4}}, 16), INVALID_ARGUMENT, "'x' has type int32");
  EXPECT_FAILS(set(INLAY_FLOAT32, {2, {2, 2}}, 16), INVALID_ARGUMENT, "'x' has shape [2, 2]");
  EXPECT_FAILS(set(INLAY_FLOAT32, {1, {longest + 1}}, 16), INVALID_ARGUMENT, "n=0 to 300000");
  EXPECT_FAILS(set(INLAY_FLOAT32, {1, {4}}, 12), INVALID_ARGUMENT, "12 bytes");
  EXPECT_FAILS(set(INLAY_FLOAT32, {1, {2}}, 8, 1), INVALID_ARGUMENT, "aligned");
  EXPECT_FAILS(inlayExecute(scale.handle, nullptr), INVALID_ARGUMENT, "'x' is not set");
}

TEST(Execution, BindsSymbolsAcrossInputs) {
  format::Binary binary = makeBinary();
  format::Expression n = format::symbol(0), twice = {n[0], n[0], {format::Operation::Add}};
  binary.graphs[0].inputs = {{"a", format::ElementType::U8, {n}},
                             {"b", format::ElementType::U8, {n, twice}}};
  Context context({}, binary);
  const int64_t bound = 5;
  InlayExecutionOptions options = {sizeof(options), &bound, 0};
  Execution execution(context.handle, "scale", &options);
  const char data[100] = {};
  size_t bytes = 0;
  auto bind = [&](int64_t a, int64_t rows, int64_t columns) {
    InlayShape first = {1, {a}}, second = {2, {rows, columns}};
    EXPECT_OK(
        inlayExecutionSetInput(execution.handle, 1, INLAY_UINT8, &second, data, rows * columns));
    InlayStatus status = inlayExecutionSetInput(execution.handle, 0, INLAY_UINT8, &first, data, a);
    return status ? status : inlayExecutionGetOutputShape(execution.handle, 0, nullptr, &bytes);
  };
  EXPECT_FAILS(bind(6, 3, 6), INVALID_ARGUMENT, "n=0 to 5");
  EXPECT_FAILS(bind(2, 3, 6), INVALID_ARGUMENT, "'n' is 2 in the input 'a' and 3 in 'b'");
  EXPECT_FAILS(bind(3, 3, 5), INVALID_ARGUMENT, "takes [n=3, 6]");
  EXPECT_OK(bind(3, 3, 6));
  EXPECT_EQ(bytes, 12U);
}

TEST(Profile, HoldsTheLastCallAlone) {
  Context context;
  Scale scale(context.handle, 1000);
  InlayExecuteOptions options = {sizeof(options), nullptr, nullptr, nullptr};
  EXPECT_OK(inlayProfileCreate(nullptr, &options.profile));
  EXPECT_TRUE(scale.computes(1, &options) && scale.computes(2, &options));
  size_t count = 0;
  InlayProfileEvent event = {sizeof(event), 0, 0, 0, 0, 0, 0};
  EXPECT_OK(inlayProfileGetEventCount(options.profile, &count));
  EXPECT_OK(inlayProfileGetEvent(options.profile, 0, &event));
  EXPECT_EQ(count, 2U);
  EXPECT_EQ(event.count, 1);
  EXPECT_EQ(event.flops, 1000);
  EXPECT_EQ(event.bytes, 4000);
  EXPECT_OK(inlayProfileFree(options.profile));
}

TEST(Allocator, IsNotCalledByAnExecution) {
  Ledger ledger;
  Context context({0, &ledger.allocator, nullptr, 2, 0, nullptr});
  Scale scale(context.handle, 1000);
  ledger.budget = 0;
  EXPECT_TRUE(scale.computes());
}
