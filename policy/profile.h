/* What a loaded policy holds, and how its parts are read. Private to policy/. */
#pragma once

#include "base/path.h"
#include "policy/rule/index.h"
#include "policy/tool_set.h"

#define POLICY_LONGEST_NAME 128
#define POLICY_EXTENDS_LIMIT 16

enum write_mode {
    WRITE_NOTHING = 0,
    WRITE_ANYWHERE,
    WRITE_AFTER_REVIEW,
    WRITE_WITHIN_GLOBS,
    WRITE_IN_DRAFT,
};

/* The part of a profile that only decisions need. */
struct policy_rules {
    struct tool_set tools;
    struct tool_set caller_tools;
    struct tool_set asked_tools;
    enum write_mode write_mode;
    struct string_list write_globs;
    bool may_delete;
    struct rule *items; /* sorted by id */
    size_t count;
    struct rule_index index;
};

struct policy {
    struct hash_text hash;
    struct policy_profile *profiles;
    size_t profile_count;
    json_t *profile_places; /* name to index */
    json_t *agents;         /* name to {profile, owner?} */
};

/* A profile's mapping, after those that it extends. */
struct lineage {
    const struct yaml_node *nodes[POLICY_EXTENDS_LIMIT + 1];
    size_t count;
};

/* These fill a zeroed profile. Release it after a failure too. */
MUST_CHECK enum status profile_read(const char *name, const struct lineage *lineage,
                                    struct policy_profile *profile, struct error *error);
MUST_CHECK enum status profile_read_one_agent(const char *name, const struct yaml_node *sandbox,
                                              struct policy_profile *profile, struct error *error);
void policy_profile_release(struct policy_profile *profile);

/* values.c: what both profiles and rules hold. */
MUST_CHECK enum status name_read(const struct yaml_node *node, const char *what,
                                 struct error *error);
MUST_CHECK enum status tool_glob_check(const struct yaml_node *node, struct error *error);
MUST_CHECK enum status path_globs_read(const struct yaml_node *node, const char *workspace,
                                       struct string_list *globs, struct error *error);
MUST_CHECK enum status requirement_read(const struct yaml_node *node, void *requirement,
                                        struct error *error);
MUST_CHECK enum status requirement_copy(const struct policy_requirement *from,
                                        struct policy_requirement *to, struct error *error);
bool requirement_equal(const struct policy_requirement *left,
                       const struct policy_requirement *right);
void requirement_release(struct policy_requirement *requirement);
