// The calls that take no handle, and the function table.
#include "Error.h"
#include "inlay/Format/Expression.h"

using namespace inlay;
using format::fb::ElementType;

static_assert(INLAY_MAX_RANK == format::maxRank);
static_assert(INLAY_FLOAT32 == int(ElementType::F32) && INLAY_INT8 == int(ElementType::I8) &&
              INLAY_UINT8 == int(ElementType::U8) && INLAY_BOOL == int(ElementType::Bool));

static ElementType toFormat(InlayElementType type) {
  return type < 0 || type > int(ElementType::MAX) ? ElementType::Invalid : ElementType(type);
}

const char *inlayGetVersion() { return INLAY_VERSION; }
const char *inlayGetElementName(InlayElementType type) {
  return format::getElementName(toFormat(type));
}
size_t inlayGetElementBytes(InlayElementType type) {
  return format::getElementBytes(toFormat(type));
}

int inlayHasCapability(InlayCapability capability) {
  return capability >= INLAY_CAPABILITY_CONTEXT_SUPPORT_BINARY_SECTION &&
         capability <= INLAY_CAPABILITY_EXECUTION_SUPPORT_ROW_SECTIONS;
}

static constexpr InlayApi api = {
    .size = sizeof(InlayApi),
    .version = INLAY_API_VERSION,
    .getVersion = inlayGetVersion,
    .getLastError = inlayGetLastError,
    .getElementName = inlayGetElementName,
    .getElementBytes = inlayGetElementBytes,
    .hasCapability = inlayHasCapability,
    .getPreferredAlignment = inlayGetPreferredAlignment,
    .memoryCreateFromFd = inlayMemoryCreateFromFd,
    .memoryFree = inlayMemoryFree,
    .memoryGetInfo = inlayMemoryGetInfo,
    .threadPoolCreate = inlayThreadPoolCreate,
    .threadPoolFree = inlayThreadPoolFree,
    .contextCreateFromPath = inlayContextCreateFromPath,
    .contextCreateFromBuffer = inlayContextCreateFromBuffer,
    .contextCreateFromMemory = inlayContextCreateFromMemory,
    .contextCreate = inlayContextCreate,
    .contextAddBinaryFromPath = inlayContextAddBinaryFromPath,
    .contextAddBinaryFromBuffer = inlayContextAddBinaryFromBuffer,
    .contextAddBinaryFromMemory = inlayContextAddBinaryFromMemory,
    .contextFree = inlayContextFree,
    .contextGetInfo = inlayContextGetInfo,
    .contextGetGraph = inlayContextGetGraph,
    .contextFindGraph = inlayContextFindGraph,
    .graphGetInfo = inlayGraphGetInfo,
    .graphGetSymbol = inlayGraphGetSymbol,
    .graphGetInput = inlayGraphGetInput,
    .graphGetOutput = inlayGraphGetOutput,
    .graphGetInputShape = inlayGraphGetInputShape,
    .graphGetStep = inlayGraphGetStep,
    .graphGetStepNode = inlayGraphGetStepNode,
    .executionCreate = inlayExecutionCreate,
    .executionFree = inlayExecutionFree,
    .executionSetInput = inlayExecutionSetInput,
    .executionSetInputFromMemory = inlayExecutionSetInputFromMemory,
    .executionSetOutput = inlayExecutionSetOutput,
    .executionSetOutputFromMemory = inlayExecutionSetOutputFromMemory,
    .executionGetOutputShape = inlayExecutionGetOutputShape,
    .execute = inlayExecute,
    .executionResetState = inlayExecutionResetState,
    .executionGetStateLength = inlayExecutionGetStateLength,
    .executionTruncateState = inlayExecutionTruncateState,
    .profileCreate = inlayProfileCreate,
    .profileFree = inlayProfileFree,
    .profileGetEventCount = inlayProfileGetEventCount,
    .profileGetEvent = inlayProfileGetEvent,
    .signalCreate = inlaySignalCreate,
    .signalFree = inlaySignalFree,
    .signalSetTimeout = inlaySignalSetTimeout,
    .signalTrigger = inlaySignalTrigger,
    .graphGetUpdatable = inlayGraphGetUpdatable,
    .contextUpdateTensor = inlayContextUpdateTensor,
    .contextUpdateTensorFromMemory = inlayContextUpdateTensorFromMemory,
    .contextFinalize = inlayContextFinalize,
    .graphFinalize = inlayGraphFinalize,
    .contextGetBinarySectionSize = inlayContextGetBinarySectionSize,
    .contextGetBinarySection = inlayContextGetBinarySection,
    .contextApplyBinarySection = inlayContextApplyBinarySection,
    .contextGetBinarySize = inlayContextGetBinarySize,
    .contextGetBinary = inlayContextGetBinary,
    .sectionOpenPath = inlaySectionOpenPath,
    .sectionOpenBuffer = inlaySectionOpenBuffer,
    .sectionFree = inlaySectionFree,
    .sectionGetInfo = inlaySectionGetInfo,
    .sectionGetInput = inlaySectionGetInput,
    .sectionGetOutput = inlaySectionGetOutput,
    .contextApplySection = inlayContextApplySection,
    .contextReturnToBase = inlayContextReturnToBase,
    .contextCheckBinarySection = inlayContextCheckBinarySection,
    .contextGetActiveSection = inlayContextGetActiveSection,
    .metadataCreate = inlayMetadataCreate,
    .metadataFree = inlayMetadataFree,
    .getMetadata = inlayGetMetadata,
    .getBinaryInfo = inlayGetBinaryInfo,
    .profileReset = inlayProfileReset,
    .executionSetSeed = inlayExecutionSetSeed,
    .graphGetState = inlayGraphGetState,
    .executionGetStateShape = inlayExecutionGetStateShape,
    .executionReadState = inlayExecutionReadState,
    .executionWriteState = inlayExecutionWriteState,
    .executionGetFailedGuard = inlayExecutionGetFailedGuard,
    .executionSetRowSections = inlayExecutionSetRowSections,
    .contextAddBinary = inlayContextAddBinary,
    .memoryCreateFromHandle = inlayMemoryCreateFromHandle,
};

const InlayApi *inlayGetApi(uint32_t version) {
  if (version >= 1 && version <= INLAY_API_VERSION)
    return &api;
  runtime::fail(INLAY_ERROR_UNSUPPORTED_FEATURE,
                "API version %u was asked for, and this library has versions 1 to %d", version,
                INLAY_API_VERSION);
  return nullptr;
}
