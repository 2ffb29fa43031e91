/* Succeeds if the runtime knows the example's binary for a part of the program: it then takes the
 * binary with no signature, and refuses a copy. */
#include <inlay/inlay.h>

#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(readability-identifier-naming) */
extern const unsigned char classifier_binary[];
extern const size_t classifier_binary_size;
/* NOLINTEND(readability-identifier-naming) */

static InlayStatus refuse(InlayVerification *verification) { return INLAY_ERROR_UNTRUSTED; }

int main(void) {
  InlayTrustOptions trust = {.size = sizeof(trust), .verify = refuse, .keys = ""};
  InlayContextOptions options = {.size = sizeof(options), .trust = &trust};
  InlayContext context = NULL;
  void *copy = memcpy(malloc(classifier_binary_size), classifier_binary, classifier_binary_size);
  return inlayContextCreateFromBuffer(copy, classifier_binary_size, &options, &context) !=
             INLAY_ERROR_UNTRUSTED ||
         inlayContextCreateFromBuffer(classifier_binary, classifier_binary_size, &options,
                                      &context) != INLAY_SUCCESS;
}
