/*
 * The certificate authority of one sandbox that has inspected hosts. The proxy makes it, and its
 * key is nowhere else. Only the sandbox trusts it: see trust.h.
 */
#pragma once

#include <gnutls/abstract.h>

#include "base/host.h"

#define AUTHORITY_NAME "Assent sandbox"
/* What `openssl x509 -subject_hash` makes of that name. */
#define AUTHORITY_NAME_HASH "c60fb85b"

/* In DER. It has no pointer, so the proxy can send it to its supervisor as it is. */
struct authority_certificate {
    size_t length; /* 0: there is no authority */
    unsigned char bytes[640];
};

struct authority;

/* Needs no file, and no system call but getrandom and the clock's. */
MUST_CHECK enum status authority_new(struct authority **authority, struct error *error);
void authority_free(struct authority *authority);
DEFINE_CLEANUP(cleanup_authority, struct authority, authority_free)
#define AUTO_AUTHORITY CLEANUP(cleanup_authority)

const struct authority_certificate *authority_certificate(const struct authority *authority);

/* What a GnuTLS certificate callback gives: a chain of one, and its key. */
struct authority_leaf {
    gnutls_pcert_st certificate;
    gnutls_privkey_t key; /* the authority's to free; NULL in an empty leaf */
};

/* For a name or an address, on any thread. It costs one signature, so nothing is cached. */
MUST_CHECK enum status authority_issue(struct authority *authority, const struct host *host,
                                       struct authority_leaf *leaf, struct error *error);

/* Once the session that used it has ended. A leaf of zeros may be released too. */
void authority_leaf_release(struct authority_leaf *leaf);
#define AUTO_LEAF CLEANUP(authority_leaf_release)
