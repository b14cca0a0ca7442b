/* Patterns that load, but not as their author most likely meant them. */
#pragma once

#include "base/yaml.h"

/* STATUS_INVALID at the first such pattern in a profile's own mapping, naming the cause. */
MUST_CHECK enum status spelling_check(const struct yaml_node *profile, struct error *error);

enum spelling_kind {
    SPELLING_WHOLE, /* a path or a value, in which a space is just a character */
    SPELLING_COMMAND,
};

/* Looks only for characters that pass for others, in every key and value. `node` may be NULL. */
MUST_CHECK enum status spelling_check_texts(const struct yaml_node *node, enum spelling_kind kind,
                                            struct error *error);
