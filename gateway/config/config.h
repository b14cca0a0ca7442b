/* assent.yaml. Every key is optional, and so is the file. */
#pragma once

#include "gateway/config/mcp_servers.h"
#include "gateway/config/secrets.h"
#include "gateway/config/sign_in.h"
#include "gateway/config/timeouts.h"
#include "gateway/config/verifiers.h"
#include "gateway/http/certificate.h"
#include "gateway/http/remote_address.h"
#include "gateway/notify/channel.h"
#include "policy/policy.h"

struct config_listen {
    char host[256]; /* an address, without brackets */
    uint16_t port;  /* 0: any that is free */
    bool is_https;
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
    char *folder;     /* the real path of the state folder, which relative paths start from */
    char *workspaces; /* the default ones, if another node has said where; else NULL */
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
    struct secrets secrets; /* their values are loaded only to serve */
    struct channels channels;
    struct upstream_servers mcp_servers;
    struct verifier_list verifiers;

    /* Who approves a change of policy. A quorum of 0 means that the file takes force unasked. */
    struct policy_requirement policy_changes;
};

/* Fills a zeroed configuration from FOLDER/assent.yaml. Release it after a failure too. */
MUST_CHECK enum status config_load(const char *folder, struct config *config, struct error *error);
void config_release(struct config *config);
#define AUTO_CONFIG CLEANUP(config_release)

/* HOST:PORT, with an IPv6 address in brackets. */
MUST_CHECK enum status config_parse_listen(struct slice text, struct config_listen *listen,
                                           struct error *error);

/* http://HOST:PORT, or https. */
void config_append_url(struct buffer *out, const struct config_listen *listen);
