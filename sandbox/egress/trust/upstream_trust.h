/* The authorities by which the proxy verifies servers: those that `http_request` trusts. */
#pragma once

#include <openssl/x509_vfy.h>

#include "base/error.h"

/* Debian's, which the sandbox has under the same name. */
#define SYSTEM_CA_BUNDLE "/etc/ssl/certs/ca-certificates.crt"

/*
 * Before the proxy is confined, which keeps the descriptor. `path` is the gateway's SSL_CERT_FILE,
 * or NULL for the system's bundle. -1 if it cannot be opened: then no server is trusted.
 */
int upstream_trust_open(const char *path);

/*
 * Reads that file, at the first request. The store is for any thread, and X509_STORE_free() frees
 * it. It decodes only the authorities that it is asked for: all would take tens of milliseconds.
 */
MUST_CHECK enum status upstream_trust_load(int fd, X509_STORE **store, struct error *error);
