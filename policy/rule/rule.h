/* A compiled rule, and how one is held against a part of an action. Private to policy/. */
#pragma once

#include "base/url.h"
#include "policy/policy.h"
#include "policy/rule/argument.h"
#include "policy/rule/command.h"
#include "policy/tool.h"

/* A condition without items is absent. */
struct rule {
    struct policy_rule_info info;
    struct string_list tools;
    struct command_pattern *commands;
    size_t command_count;
    struct string_list paths;
    struct string_list host_texts;
    struct host_pattern *hosts; /* as many as host_texts */
    struct string_list url_paths;
    struct string_list loose_url_paths; /* the same, through url_path_loosen() */
    struct string_list methods;
    struct argument_test *arguments;
    size_t argument_count;
    struct policy_requirement requirement; /* of an `ask` */
    bool takes_untrusted;                  /* of an `allow` */
};

/* Fills a zeroed rule for a profile whose other keys are read. Release it after a failure too. */
MUST_CHECK enum status rule_read(const struct yaml_node *node, const struct policy_profile *profile,
                                 struct rule *rule, struct error *error);
void rule_release(struct rule *rule);

/* Whether the rule's `tool`, and the kinds of its other conditions, leave room for this tool. */
bool rule_concerns_tool(const struct rule *rule, const char *tool);

/* The same for a name that a profile may have given to a caller's tool: see tool_in_profile(). */
bool rule_concerns_named(const struct rule *rule, const char *name, const struct tool *tool);

enum path_area {
    AREA_NONE = 0, /* the subject has no path */
    AREA_WORKSPACE,
    AREA_MOUNT,
    AREA_TEMPORARY, /* a draft's /tmp and home folder, which no submission holds */
    AREA_OUTSIDE,
    AREA_UNKNOWN, /* only a run would tell */
};

/* Whether it bears on a request that code makes with no secret. */
bool rule_binds_code(const struct rule *rule);

/* Whether it denies every request to its hosts. */
bool rule_closes_hosts(const struct rule *rule);

/* Which rules a subject with a `url` meets. */
enum traffic {
    TRAFFIC_IN_FULL = 0,
    TRAFFIC_BY_CODE,     /* those that bind code */
    TRAFFIC_UNINSPECTED, /* a connection: each `ask` and `deny` that any request on it could match
                          */
    TRAFFIC_UNLISTED,    /* a connection: those that close its host */
};

/* What is decided alone: an action, or one of its commands, redirects or changes. */
struct subject {
    const char *tool;
    json_t *args;
    const struct shell_command *command;
    enum path_area area;
    const char *path; /* NULL in AREA_NONE and AREA_UNKNOWN */
    bool is_link;
    const struct url *url;
    const char *loose_url_path;
    const char *method;
    enum traffic traffic;
    bool is_callers;
    bool is_implied; /* the action does this on the way, so no `allow` is needed, or counts */
};

const struct tool *subject_tool(const struct subject *subject);
bool subject_is_connection(const struct subject *subject);

/* Holds all but `args` and `budget`. An `allow` never gives MATCH_MAYBE. */
enum match rule_match(const struct rule *rule, const struct subject *subject, const char **pattern);

/* Holds `host` alone. */
bool rule_matches_host(const struct rule *rule, const struct url *url, const char **pattern);

/* Holds `args`. Sets `*is_exhausted` if a regex hit its limit. */
MUST_CHECK enum status rule_match_arguments(const struct rule *rule, const json_t *args,
                                            bool *matches, bool *is_exhausted, struct error *error);

/*
 * Appends a URL's path as a lenient server might read it: unescaped, in lower case, and without
 * backslashes, ;parameters, empty segments or the dot segments that then appear.
 */
void url_path_loosen(struct slice path, struct buffer *out);
