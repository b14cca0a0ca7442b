/* Keeps the values that code holds out of change sets, and out of what people are shown. */
#pragma once

#include "sandbox/changes/describe.h"

#define DESCRIBE_HOLDS_SECRET                                                                   \
    "holds the value of a secret from `env`, which may not be kept; read it from its variable " \
    "instead"

/* Owns the texts that stand in for contents with a secret. */
struct scrubbed_sides {
    struct buffer *texts;
    size_t count;
    size_t bytes;
};

void scrubbed_sides_release(struct scrubbed_sides *scrubbed);
#define AUTO_SCRUBBED_SIDES CLEANUP(scrubbed_sides_release)

/* STATUS_FORBIDDEN if a secret would land. Any other side with one is scrubbed, or withheld. */
MUST_CHECK enum status describe_without_secrets(const struct sandbox_job *job,
                                                struct describe_item *item,
                                                struct scrubbed_sides *scrubbed,
                                                struct error *error);

/* Whether a text has one, or a member of an object does. Lists are passed over. */
MUST_CHECK enum status describe_finds_secret(const struct scrubber *scrubber, json_t *value,
                                             bool *is_found, struct error *error);
