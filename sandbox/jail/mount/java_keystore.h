/*
 * Java's file of trusted authorities, `cacerts`, in the JKS format that every version reads. Each
 * call takes a descriptor of our own copy, open for reading and writing.
 */
#pragma once

#include "base/buffer.h"

/* False for PKCS #12, the other format that a `cacerts` may have. */
bool java_keystore_is_jks(int fd);

/* Replaces the contents with a keystore that trusts the certificates of a PEM file. */
MUST_CHECK enum status java_keystore_from_pem(int fd, const char *pem_path, struct error *error);

/* Adds a certificate in DER, and seals the keystore with Java's usual password. */
MUST_CHECK enum status java_keystore_add(int fd, const char *alias, struct slice certificate,
                                         struct error *error);
