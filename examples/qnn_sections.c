/* In QNN's spelling: asks a section what it holds, applies it, and writes a context binary whose
 * base is the result.   Usage: inlay-example-qnn MODEL.inlay TUNED.section OUT.inlay */
#include <inlay/qnn.h>

#include <stdio.h>
#include <stdlib.h>

static void stop(const char *message, const char *subject) {
  fprintf(stderr, "%s%s\n", message, subject);
  exit(1);
}

static void check(Qnn_ErrorHandle_t result) {
  if (result != QNN_SUCCESS)
    stop(inlayGetLastError(), "");
}

static QnnContext_BinaryBuffer_t load(const char *path) {
  FILE *file = fopen(path, "rb");
  long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
  void *data = size > 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)size) : NULL;
  if (!data || fread(data, (size_t)size, 1, file) != 1)
    stop("cannot read ", path);
  fclose(file);
  return (QnnContext_BinaryBuffer_t){data, (Qnn_ContextBinarySize_t)size};
}

static QnnContext_SectionType_t describe(QnnContext_BinaryBuffer_t section) {
  QnnSystemContext_Handle_t system = NULL;
  const QnnSystemContext_BinaryInfo_t *info = NULL;
  check(QnnSystemContext_create(&system));
  check(QnnSystemContext_getMetadata(system, section.data, section.dataSize, &info));
  for (size_t i = 0; i < info->graphCount; ++i)
    printf("%s: %zu tensors\n", info->graphs[i]->name, info->graphs[i]->updatableCount);
  QnnContext_SectionType_t type = info->sectionType;
  check(QnnSystemContext_free(system));
  return type;
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: %s MODEL.inlay TUNED.section OUT.inlay\n", argv[0]);
    return 2;
  }
  QnnContext_BinaryBuffer_t binary = load(argv[1]);
  QnnContext_Buffer_t section = {
      .version = QNN_CONTEXT_BUFFER_VERSION_1,
      .v1 = {.memType = QNN_CONTEXTMEMTYPE_RAW, .binaryBuf = load(argv[2])}};
  QnnContext_SectionType_t type = describe(section.v1.binaryBuf);

  Qnn_ContextHandle_t context = NULL;
  check(QnnContext_create(NULL, NULL, NULL, &context));
  check(inlayQnnContextAddBinary(context, binary.data, binary.dataSize));
  check(QnnContext_applyBinarySection(context, NULL, type, &section, NULL, NULL));
  free(binary.data);
  free(section.v1.binaryBuf.data);

  Qnn_ContextBinarySize_t size = 0, written = 0;
  check(QnnContext_getBinarySize(context, &size));
  void *result = malloc(size);
  check(QnnContext_getBinary(context, result, size, &written));
  check(QnnContext_free(context, NULL));
  FILE *file = fopen(argv[3], "wb");
  if (!file || fwrite(result, written, 1, file) != 1 || fclose(file) != 0)
    stop("cannot write ", argv[3]);
  free(result);
  return 0;
}
