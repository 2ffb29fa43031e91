/* The calls for sections in the spelling of Qualcomm's QNN, over the handles of inlay.h. It is
 * source-level only: everything here is inline, and claims no binary compatibility.
 *
 * Backend, device and configuration arguments must be NULL. Tensor updates, execution, profiles and
 * signals use Inlay's own calls, and inlayGetLastError() names the cause of a failure that the
 * library found. */
#ifndef INLAY_QNN_H
#define INLAY_QNN_H

#include "inlay/inlay.h"

/* NOLINTBEGIN(readability-identifier-naming, modernize-use-nullptr) */

typedef uint64_t Qnn_ErrorHandle_t;
typedef uint64_t Qnn_ContextBinarySize_t;
typedef InlayContext Qnn_ContextHandle_t;
typedef InlayGraph Qnn_GraphHandle_t;
typedef InlayProfile Qnn_ProfileHandle_t;
typedef InlaySignal Qnn_SignalHandle_t;
typedef InlayMemory Qnn_MemHandle_t;
typedef InlayMetadata QnnSystemContext_Handle_t;
typedef InlayBinaryInfo QnnSystemContext_BinaryInfo_t;
typedef void *Qnn_BackendHandle_t;
typedef void *Qnn_DeviceHandle_t;
typedef struct QnnContext_Config QnnContext_Config_t;

/* A result has the number of Inlay's status. One with no name here is in inlay.h. */
#define QNN_SUCCESS ((Qnn_ErrorHandle_t)INLAY_SUCCESS)
#define QNN_COMMON_ERROR_OPERATION_NOT_PERMITTED                                                   \
  ((Qnn_ErrorHandle_t)INLAY_ERROR_OPERATION_NOT_PERMITTED)
#define QNN_SIGNAL_ERROR_SIGNAL_IN_USE ((Qnn_ErrorHandle_t)INLAY_ERROR_SIGNAL_IN_USE)
#define QNN_CONTEXT_ERROR_UNSUPPORTED_FEATURE ((Qnn_ErrorHandle_t)INLAY_ERROR_UNSUPPORTED_FEATURE)
#define QNN_CONTEXT_ERROR_INVALID_HANDLE ((Qnn_ErrorHandle_t)INLAY_ERROR_INVALID_HANDLE)
#define QNN_CONTEXT_ERROR_INVALID_ARGUMENT ((Qnn_ErrorHandle_t)INLAY_ERROR_INVALID_ARGUMENT)
#define QNN_CONTEXT_ERROR_NOT_FINALIZED ((Qnn_ErrorHandle_t)INLAY_ERROR_NOT_FINALIZED)
#define QNN_CONTEXT_ERROR_GET_BINARY_FAILED ((Qnn_ErrorHandle_t)INLAY_ERROR_GET_BINARY_FAILED)
#define QNN_CONTEXT_ERROR_MEM_ALLOC ((Qnn_ErrorHandle_t)INLAY_ERROR_MEM_ALLOC)
#define QNN_CONTEXT_ERROR_ABORTED ((Qnn_ErrorHandle_t)INLAY_ERROR_ABORTED)
#define QNN_CONTEXT_ERROR_TIMED_OUT ((Qnn_ErrorHandle_t)INLAY_ERROR_TIMED_OUT)

typedef InlayCapability QnnProperty_Key_t;
#define QNN_PROPERTY_CONTEXT_SUPPORT_BINARY_SECTION_FULL_CONTEXT                                   \
  INLAY_CAPABILITY_CONTEXT_SUPPORT_BINARY_SECTION_FULL_CONTEXT
#define QNN_PROPERTY_SUPPORTED QNN_SUCCESS
#define QNN_PROPERTY_NOT_SUPPORTED QNN_CONTEXT_ERROR_UNSUPPORTED_FEATURE

typedef InlaySectionType QnnContext_SectionType_t;
enum {
  QNN_CONTEXT_SECTION_UPDATABLE = INLAY_SECTION_UPDATABLE,
  QNN_CONTEXT_SECTION_UPDATABLE_WEIGHTS = INLAY_SECTION_UPDATABLE_WEIGHTS,
  QNN_CONTEXT_SECTION_UPDATABLE_QUANT_PARAM = INLAY_SECTION_UPDATABLE_QUANT_PARAM,
  QNN_CONTEXT_SECTION_ADAPTER = INLAY_SECTION_ADAPTER
};

typedef int32_t QnnContext_BufferVersion_t;
enum { QNN_CONTEXT_BUFFER_VERSION_1 = 1 };
typedef int32_t QnnContext_MemType_t;
/* A memory handle comes from inlayMemoryCreateFromFd, and the buffer is all of it. */
enum {
  QNN_CONTEXTMEMTYPE_RAW = INLAY_BUFFER_BYTES,
  QNN_CONTEXTMEMTYPE_MEMHANDLE = INLAY_BUFFER_MEMORY
};

typedef struct {
  void *data;
  Qnn_ContextBinarySize_t dataSize;
} QnnContext_BinaryBuffer_t;

typedef struct {
  QnnContext_MemType_t memType;
  __extension__ union { /* C99 has no union without a name. */
    QnnContext_BinaryBuffer_t binaryBuf;
    Qnn_MemHandle_t memHandle;
  };
} QnnContext_BufferV1_t;

typedef struct {
  QnnContext_BufferVersion_t version;
  QnnContext_BufferV1_t v1;
} QnnContext_Buffer_t;

static inline Qnn_ErrorHandle_t inlayQnnResult(InlayStatus status) {
  return status == INLAY_ERROR_DAMAGED_SECTION || status == INLAY_ERROR_FOREIGN_SECTION
             ? QNN_CONTEXT_ERROR_INVALID_ARGUMENT
             : (Qnn_ErrorHandle_t)status;
}

/* Leaves every check to the library, which makes them in the promised order. A buffer of an unknown
 * version counts as none. */
static inline const InlayBuffer *inlayQnnBuffer(const QnnContext_Buffer_t *given,
                                                InlayBuffer *buffer) {
  if (!given || given->version != QNN_CONTEXT_BUFFER_VERSION_1)
    return NULL;
  buffer->size = sizeof(*buffer);
  buffer->kind = given->v1.memType;
  buffer->data = buffer->kind == INLAY_BUFFER_BYTES ? given->v1.binaryBuf.data : NULL;
  buffer->bytes = buffer->kind == INLAY_BUFFER_BYTES ? given->v1.binaryBuf.dataSize : 0;
  buffer->memory = buffer->kind == INLAY_BUFFER_MEMORY ? given->v1.memHandle : NULL;
  buffer->offset = 0;
  buffer->signature = NULL;
  buffer->signatureBytes = 0;
  InlayMemoryInfo info = {sizeof(info), NULL, 0, 0};
  if (buffer->memory && inlayMemoryGetInfo(buffer->memory, &info) == INLAY_SUCCESS)
    buffer->bytes = info.bytes;
  return buffer;
}

static inline Qnn_ErrorHandle_t QnnProperty_hasCapability(QnnProperty_Key_t key) {
  return inlayHasCapability(key) ? QNN_PROPERTY_SUPPORTED : QNN_PROPERTY_NOT_SUPPORTED;
}

/* An authoring context. */
static inline Qnn_ErrorHandle_t QnnContext_create(Qnn_BackendHandle_t backend,
                                                  Qnn_DeviceHandle_t device,
                                                  const QnnContext_Config_t **config,
                                                  Qnn_ContextHandle_t *context) {
  return backend || device || config ? QNN_CONTEXT_ERROR_UNSUPPORTED_FEATURE
                                     : inlayQnnResult(inlayContextCreate(NULL, context));
}

/* In place of composing graphs. */
static inline Qnn_ErrorHandle_t inlayQnnContextAddBinary(Qnn_ContextHandle_t context,
                                                         const void *buffer,
                                                         Qnn_ContextBinarySize_t size) {
  return inlayQnnResult(inlayContextAddBinaryFromBuffer(context, buffer, size));
}

/* A cached context. This and QnnContext_free leave a profile with no events. */
static inline Qnn_ErrorHandle_t
QnnContext_createFromBinary(Qnn_BackendHandle_t backend, Qnn_DeviceHandle_t device,
                            const QnnContext_Config_t **config, const void *binaryBuffer,
                            Qnn_ContextBinarySize_t binaryBufferSize, Qnn_ContextHandle_t *context,
                            Qnn_ProfileHandle_t profile) {
  if (profile)
    inlayProfileReset(profile);
  if (backend || device || config)
    return QNN_CONTEXT_ERROR_UNSUPPORTED_FEATURE;
  return inlayQnnResult(
      inlayContextCreateFromBuffer(binaryBuffer, binaryBufferSize, NULL, context));
}

static inline Qnn_ErrorHandle_t QnnContext_free(Qnn_ContextHandle_t context,
                                                Qnn_ProfileHandle_t profile) {
  if (profile)
    inlayProfileReset(profile);
  return inlayQnnResult(inlayContextFree(context));
}

static inline Qnn_ErrorHandle_t
QnnContext_getBinarySectionSize(Qnn_ContextHandle_t context, Qnn_GraphHandle_t graph,
                                QnnContext_SectionType_t section,
                                Qnn_ContextBinarySize_t *binaryBufferSize) {
  return inlayQnnResult(
      inlayContextGetBinarySectionSize(context, graph, section, binaryBufferSize));
}

static inline Qnn_ErrorHandle_t QnnContext_getBinarySection(
    Qnn_ContextHandle_t context, Qnn_GraphHandle_t graph, QnnContext_SectionType_t section,
    const QnnContext_Buffer_t *binaryBuffer, Qnn_ContextBinarySize_t *writtenBufferSize,
    Qnn_ProfileHandle_t profile, Qnn_SignalHandle_t signal) {
  InlayBuffer buffer;
  return inlayQnnResult(inlayContextGetBinarySection(context, graph, section,
                                                     inlayQnnBuffer(binaryBuffer, &buffer),
                                                     writtenBufferSize, profile, signal));
}

static inline Qnn_ErrorHandle_t
QnnContext_applyBinarySection(Qnn_ContextHandle_t context, Qnn_GraphHandle_t graph,
                              QnnContext_SectionType_t section,
                              const QnnContext_Buffer_t *binaryBuffer, Qnn_ProfileHandle_t profile,
                              Qnn_SignalHandle_t signal) {
  InlayBuffer buffer;
  return inlayQnnResult(inlayContextApplyBinarySection(
      context, graph, section, inlayQnnBuffer(binaryBuffer, &buffer), profile, signal));
}

static inline Qnn_ErrorHandle_t
QnnContext_getBinarySize(Qnn_ContextHandle_t context, Qnn_ContextBinarySize_t *binaryBufferSize) {
  return inlayQnnResult(inlayContextGetBinarySize(context, binaryBufferSize));
}

static inline Qnn_ErrorHandle_t QnnContext_getBinary(Qnn_ContextHandle_t context,
                                                     void *binaryBuffer,
                                                     Qnn_ContextBinarySize_t binaryBufferSize,
                                                     Qnn_ContextBinarySize_t *writtenBufferSize) {
  InlayBuffer buffer = {
      sizeof(buffer), INLAY_BUFFER_BYTES, binaryBuffer, binaryBufferSize, NULL, 0, NULL, 0};
  return inlayQnnResult(inlayContextGetBinary(context, &buffer, writtenBufferSize));
}

static inline Qnn_ErrorHandle_t QnnGraph_retrieve(Qnn_ContextHandle_t context,
                                                  const char *graphName, Qnn_GraphHandle_t *graph) {
  return inlayQnnResult(inlayContextFindGraph(context, graphName, graph));
}

static inline Qnn_ErrorHandle_t
QnnGraph_finalize(Qnn_GraphHandle_t graph, Qnn_ProfileHandle_t profile, Qnn_SignalHandle_t signal) {
  return inlayQnnResult(inlayGraphFinalize(graph, profile, signal));
}

static inline Qnn_ErrorHandle_t QnnSystemContext_create(QnnSystemContext_Handle_t *handle) {
  return inlayQnnResult(inlayMetadataCreate(NULL, handle));
}

static inline Qnn_ErrorHandle_t QnnSystemContext_free(QnnSystemContext_Handle_t handle) {
  return inlayQnnResult(inlayMetadataFree(handle));
}

static inline Qnn_ErrorHandle_t
QnnSystemContext_getMetadata(QnnSystemContext_Handle_t handle, const void *binaryBuffer,
                             Qnn_ContextBinarySize_t binaryBufferSize,
                             const QnnSystemContext_BinaryInfo_t **binaryInfo) {
  return inlayQnnResult(inlayGetMetadata(handle, binaryBuffer, binaryBufferSize, binaryInfo));
}

/* `binaryInfoSize` may be NULL. */
static inline Qnn_ErrorHandle_t
QnnSystemContext_getBinaryInfo(QnnSystemContext_Handle_t handle, const void *binaryBuffer,
                               Qnn_ContextBinarySize_t binaryBufferSize,
                               const QnnSystemContext_BinaryInfo_t **binaryInfo,
                               Qnn_ContextBinarySize_t *binaryInfoSize) {
  InlayStatus status = inlayGetBinaryInfo(handle, binaryBuffer, binaryBufferSize, binaryInfo);
  if (binaryInfoSize)
    *binaryInfoSize = status == INLAY_SUCCESS ? sizeof(**binaryInfo) : 0;
  return inlayQnnResult(status);
}

#define QNN_INTERFACE_VER_NAME v1
#define QNN_INTERFACE_VER_TYPE QnnInterface_V1_t

typedef struct {
  Qnn_ErrorHandle_t (*propertyHasCapability)(QnnProperty_Key_t);
  Qnn_ErrorHandle_t (*contextCreate)(Qnn_BackendHandle_t, Qnn_DeviceHandle_t,
                                     const QnnContext_Config_t **, Qnn_ContextHandle_t *);
  Qnn_ErrorHandle_t (*contextCreateFromBinary)(Qnn_BackendHandle_t, Qnn_DeviceHandle_t,
                                               const QnnContext_Config_t **, const void *,
                                               Qnn_ContextBinarySize_t, Qnn_ContextHandle_t *,
                                               Qnn_ProfileHandle_t);
  Qnn_ErrorHandle_t (*contextFree)(Qnn_ContextHandle_t, Qnn_ProfileHandle_t);
  Qnn_ErrorHandle_t (*contextGetBinarySectionSize)(Qnn_ContextHandle_t, Qnn_GraphHandle_t,
                                                   QnnContext_SectionType_t,
                                                   Qnn_ContextBinarySize_t *);
  Qnn_ErrorHandle_t (*contextGetBinarySection)(Qnn_ContextHandle_t, Qnn_GraphHandle_t,
                                               QnnContext_SectionType_t,
                                               const QnnContext_Buffer_t *,
                                               Qnn_ContextBinarySize_t *, Qnn_ProfileHandle_t,
                                               Qnn_SignalHandle_t);
  Qnn_ErrorHandle_t (*contextApplyBinarySection)(Qnn_ContextHandle_t, Qnn_GraphHandle_t,
                                                 QnnContext_SectionType_t,
                                                 const QnnContext_Buffer_t *, Qnn_ProfileHandle_t,
                                                 Qnn_SignalHandle_t);
  Qnn_ErrorHandle_t (*contextGetBinarySize)(Qnn_ContextHandle_t, Qnn_ContextBinarySize_t *);
  Qnn_ErrorHandle_t (*contextGetBinary)(Qnn_ContextHandle_t, void *, Qnn_ContextBinarySize_t,
                                        Qnn_ContextBinarySize_t *);
  Qnn_ErrorHandle_t (*graphRetrieve)(Qnn_ContextHandle_t, const char *, Qnn_GraphHandle_t *);
  Qnn_ErrorHandle_t (*graphFinalize)(Qnn_GraphHandle_t, Qnn_ProfileHandle_t, Qnn_SignalHandle_t);
  Qnn_ErrorHandle_t (*systemContextCreate)(QnnSystemContext_Handle_t *);
  Qnn_ErrorHandle_t (*systemContextFree)(QnnSystemContext_Handle_t);
  Qnn_ErrorHandle_t (*systemContextGetMetadata)(QnnSystemContext_Handle_t, const void *,
                                                Qnn_ContextBinarySize_t,
                                                const QnnSystemContext_BinaryInfo_t **);
  Qnn_ErrorHandle_t (*systemContextGetBinaryInfo)(QnnSystemContext_Handle_t, const void *,
                                                  Qnn_ContextBinarySize_t,
                                                  const QnnSystemContext_BinaryInfo_t **,
                                                  Qnn_ContextBinarySize_t *);
} QNN_INTERFACE_VER_TYPE;

typedef struct {
  const char *providerName;
  QNN_INTERFACE_VER_TYPE QNN_INTERFACE_VER_NAME;
} QnnInterface_t;

/* There is one provider. */
static inline Qnn_ErrorHandle_t QnnInterface_getProviders(const QnnInterface_t ***providerList,
                                                          uint32_t *numProviders) {
  static const QnnInterface_t provider = {
      "Inlay",
      {QnnProperty_hasCapability, QnnContext_create, QnnContext_createFromBinary, QnnContext_free,
       QnnContext_getBinarySectionSize, QnnContext_getBinarySection, QnnContext_applyBinarySection,
       QnnContext_getBinarySize, QnnContext_getBinary, QnnGraph_retrieve, QnnGraph_finalize,
       QnnSystemContext_create, QnnSystemContext_free, QnnSystemContext_getMetadata,
       QnnSystemContext_getBinaryInfo}};
  static const QnnInterface_t *providers[] = {&provider};
  if (!providerList || !numProviders)
    return QNN_CONTEXT_ERROR_INVALID_ARGUMENT;
  *providerList = providers;
  *numProviders = 1;
  return QNN_SUCCESS;
}

/* NOLINTEND(readability-identifier-naming, modernize-use-nullptr) */

#endif /* INLAY_QNN_H */
