/* libinlay-trust: verifies the signatures that minisign makes, with libsodium.
 *
 *   InlayTrustOptions trust = {.size = sizeof(trust), .verify = inlayVerifyMinisign, .keys = text};
 *   InlayContextOptions options = {.size = sizeof(options), .trust = &trust};
 *
 * `keys` is the content of one or more of minisign's public key files, or their keys alone, each
 * on a line of its own. A word `version:N` in a signature's trusted comment gives its version. */
#ifndef INLAY_TRUST_H
#define INLAY_TRUST_H

#include "inlay.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An InlayVerify. */
INLAY_API InlayStatus inlayVerifyMinisign(InlayVerification *verification);

typedef struct InlaySignatureInfo {
  size_t size;
  uint64_t keyId; /* minisign prints it in hexadecimal */
  uint64_t version;
} InlaySignatureInfo;

/* What a signature claims. It verifies nothing, and gives INLAY_ERROR_UNTRUSTED for a malformed
 * one. It leaves the last error as it is. */
INLAY_API InlayStatus inlayDescribeMinisign(const void *signature, size_t bytes,
                                            InlaySignatureInfo *info);

#ifdef __cplusplus
}
#endif

#endif /* INLAY_TRUST_H */
