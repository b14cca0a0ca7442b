/* What a `git push` by code does to each of the `refs` in its arguments. */
#pragma once

#include "base/json.h"

/* In the order shown, which has first what can be lost. */
enum pushed_kind {
    PUSHED_DELETED,
    PUSHED_MOVED,
    PUSHED_NEW,
    PUSHED_KIND_COUNT,
};

static const char *const PUSHED_VERBS[PUSHED_KIND_COUNT] = {"deletes", "moves", "creates"};

static inline enum pushed_kind pushed_kind_of(const json_t *ref)
{
    return json_get_text(ref, "new") == NULL   ? PUSHED_DELETED
           : json_get_text(ref, "old") == NULL ? PUSHED_NEW
                                               : PUSHED_MOVED;
}
