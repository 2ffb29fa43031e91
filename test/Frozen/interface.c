/* Holds today's headers and library to the facts that a release recorded, in the file INLAY_FACTS.
 * Most are checked by compiling and linking this. */
#include "inlay/abi.h"
#include "inlay/qnn.h"
#include "inlay/trust.h"

#include <dlfcn.h>
#include <stdio.h>

static int failures;

static void expect(int holds, const char *complaint) {
  if (!holds)
    failures += fprintf(stderr, "%s\n", complaint) != 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define KEEPS(fact, what) _Static_assert(fact, what " has changed");
#define TYPE(name, ...) KEEPS(__builtin_types_compatible_p(__typeof__(name), __VA_ARGS__), #name)
#define CONSTANT(name, value) KEEPS((name) == (value), #name)
#define FIXED(type, bytes) KEEPS(sizeof(type) == (bytes), "the size of " #type)
#define GROWING(type, bytes) KEEPS(sizeof(type) >= (bytes), "the size of " #type)
#define FIELD(type, field, offset, ...)                                                            \
  KEEPS(offsetof(type, field) == (offset), "the offset of " #type "." #field)                      \
  TYPE(((type *)0)->field, __VA_ARGS__)
#define EXPORTED(function, member)                                                                 \
  expect(api->member == function, "the table does not have " #function);
/* NOLINTEND(bugprone-macro-parentheses) */

int main(void) {
  const InlayApi *api = inlayGetApi(1);
#include INLAY_FACTS
  expect(dlopen("libinlay.so.0", RTLD_LAZY | RTLD_NOLOAD) != NULL, "the library has another name");
  return failures != 0;
}
