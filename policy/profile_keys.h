/* The readers that profile.c's table of keys names. Private to policy/. */
#pragma once

#include "policy/profile.h"

#define LARGEST_COUNT 1000000000
#define COUNT_FIELD(key, type, member) \
    YAML_FIELD(key, YAML_AS_INTEGER, type, member), .least = 1, .most = LARGEST_COUNT

typedef enum status profile_reader(const struct yaml_node *node, void *target, struct error *error);

/* The target of these is the profile. */
profile_reader profile_read_network, profile_read_other_hosts, profile_read_mounts,
    profile_read_scratch, profile_read_git, profile_read_env;

/* That of these is the member that they fill. */
profile_reader profile_read_absolute, profile_read_hide, profile_read_folders, profile_read_limits;

/* A lone word is never read as a list of one, or a misspelt keyword would be. */
bool profile_is_keyword(const struct yaml_node *node, const char *marks_of_an_item);

void profile_release_pairs(struct policy_pair **pairs, size_t *count);

/* What a profile starts with. Some defaults depend on `file_write`, and are filled in last. */
extern const struct policy_limits PROFILE_FIRST_LIMITS;
void profile_complete_limits(struct policy_limits *limits, bool has_drafts);
