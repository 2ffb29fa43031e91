// What the tools have in place of libinlay-trust where their target has no libsodium.
#include "inlay/trust.h"

#include <cstdio>

InlayStatus inlayVerifyMinisign(InlayVerification *verification) {
  std::snprintf(verification->problem, sizeof(verification->problem),
                "cannot have its signature verified: this program was built without libsodium");
  return INLAY_ERROR_UNSUPPORTED_FEATURE;
}

InlayStatus inlayDescribeMinisign(const void *, size_t, InlaySignatureInfo *) {
  return INLAY_ERROR_UNSUPPORTED_FEATURE;
}
