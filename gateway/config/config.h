/*
 * assent.yaml. Every key is optional, and so is the file.
 *
 * A configuration is a snapshot: it is whole when it has been loaded, never changes afterwards, and
 * points at nothing that runs. Any thread may read it.
 */
#pragma once

#include "gateway/config/channels.h"
#include "gateway/config/mcp_servers.h"
#include "gateway/config/networks.h"
#include "gateway/config/secrets.h"
#include "gateway/config/sign_in.h"
#include "gateway/config/timeouts.h"
#include "gateway/config/verifiers.h"
#include "policy/policy.h"

struct config_listen {
    char host[256]; /* an address, without brackets */
    uint16_t port;  /* 0: any that is free */
    bool is_https;
};

/* The `tls` of assent.yaml: two PEM files, or two NULLs. */
struct certificate_files {
    char *chain;
    char *key;
};

enum config_logged_requests {
    CONFIG_LOG_NONE,
    CONFIG_LOG_FAILED,
    CONFIG_LOG_ALL,
};

struct config_log {
    bool is_json;
    enum config_logged_requests requests;
};

struct config {
    char *folder; /* the real path of the state folder, which relative paths start from */
    struct config_listen listen;
    struct certificate_files tls;
    struct networks trusted_proxies;
    struct networks metrics_from;
    struct config_log log;
    char *public_url; /* without a final slash; NULL: derived from the listening address */
    char *database;   /* may hold a password: show only its store_location_name() */
    struct secret_value key_passphrase;
    int64_t retention_ms; /* 0: content is kept */
    int64_t checkpoint_every_ms;
    int64_t concurrent_runs;
    int64_t mcp_wait_ms; /* how long an MCP call waits for its action */
    struct timeouts timeouts;
    struct sign_in_settings sign_in;
    struct secrets secrets;
    struct channels channels;
    struct upstream_servers mcp_servers;
    struct verifier_list verifiers;

    /* Who approves a change of policy. A quorum of 0 means that the file takes force unasked. */
    struct policy_requirement policy_changes;
};

/* Which secrets to read with it. A command should not need those that it does not use. */
enum config_secrets {
    CONFIG_NO_SECRETS,
    CONFIG_KEY_PASSPHRASE,
    CONFIG_ALL_SECRETS,
};

/* Reads FOLDER/assent.yaml. Free the configuration after a failure too. */
MUST_CHECK enum status config_load(const char *folder, enum config_secrets secrets,
                                   const struct config **config, struct error *error);

/* The same, with the secrets of one channel alone. */
MUST_CHECK enum status config_load_for_channel(const char *folder, const char *name,
                                               const struct config **config,
                                               const struct channel **channel, struct error *error);

/* Wipes its secrets. NULL is skipped. */
void config_free(const struct config *loaded);
DEFINE_CLEANUP(cleanup_config, const struct config, config_free)
#define AUTO_CONFIG CLEANUP(cleanup_config)

/* HOST:PORT, with an IPv6 address in brackets. */
MUST_CHECK enum status config_parse_listen(struct slice text, struct config_listen *listen,
                                           struct error *error);

/* http://HOST:PORT, or https. */
void config_append_address(struct buffer *out, const struct config_listen *listen);

/* Where people open a gateway that listens there, without a final slash. */
void config_append_url(struct buffer *out, const struct config *config,
                       const struct config_listen *listen);
