/* The certificate that this process serves HTTPS with. The main thread loads it. */
#pragma once

#include <gnutls/abstract.h>

#include "gateway/config/config.h"

/* TLS 1.2 and 1.3, with forward secrecy and authenticated ciphers only. */
#define CERTIFICATE_PRIORITIES                                                           \
    "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:-DHE-RSA:-CIPHER-ALL:+AES-128-GCM:" \
    "+AES-256-GCM:+CHACHA20-POLY1305"

/* Reads the files, checks that they belong together and are valid now, and says until when. */
MUST_CHECK enum status certificate_check(const struct certificate_files *files, const char *folder,
                                         int64_t *expires_ms, struct error *error);

/* The same, and puts them in force for new connections. */
MUST_CHECK enum status certificate_load(const struct certificate_files *files, const char *folder,
                                        struct error *error);

/* Loads them again, if there are any, or leaves the old ones in force and logs why. */
void certificate_reload(const struct certificate_files *files, const char *folder);

/* Wipes the key, once no handshake can ask for it. */
void certificate_stop(void);

/* For the handshake, on any thread. */
gnutls_certificate_retrieve_function3 certificate_retrieve;

struct certificate_health {
    int64_t expires_ms;
    bool is_refusing; /* the last reload failed */
};

struct certificate_health certificate_health(void);
