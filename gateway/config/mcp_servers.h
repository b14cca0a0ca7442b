/* The `mcp_servers` of assent.yaml. */
#pragma once

#include "gateway/config/secrets.h"

#define UPSTREAM_MOST_SERVERS 64
#define UPSTREAM_SEPARATOR "__"

/* A header, or a variable of the environment. */
struct upstream_pair {
    char *name;
    struct secret_value value;
    bool is_secret; /* else it was written out, and its text is there from the start */
};

struct upstream_pairs {
    struct upstream_pair *items;
    size_t count;
};

struct upstream_settings {
    char *name;
    struct url url; /* its text is NULL if there is a command */
    struct upstream_pairs headers;
    struct string_list command;
    struct upstream_pairs env;
};

struct upstream_servers {
    struct upstream_settings *items;
    size_t count;
};

void upstream_servers_release(struct upstream_servers *servers);

/* Fits YAML_AS_CUSTOM, for a member that is a struct upstream_servers. */
MUST_CHECK enum status upstream_servers_read(const struct yaml_node *node, void *member,
                                             struct error *error);

/* Loads the secrets among their headers and variables. */
MUST_CHECK enum status upstream_servers_load(struct upstream_servers *servers, const char *folder,
                                             struct error *error);

/* The server that SERVER__TOOL names, or NULL. `own_name` gets TOOL. */
const struct upstream_settings *upstream_servers_find(const struct upstream_servers *servers,
                                                      const char *tool, const char **own_name);

/* What makes it this server and no other: its settings, with secrets by their source alone. */
MUST_CHECK enum status upstream_settings_to_json(const struct upstream_settings *settings,
                                                 json_t **identity, struct error *error);
