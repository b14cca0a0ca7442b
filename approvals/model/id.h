/* Opaque ids that sort by the time they were made: a prefix, a timestamp, and random digits. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define ID_ACTION "act_"
#define ID_AGENT "agt_"
#define ID_USER "usr_"
#define ID_DRAFT "drf_"
#define ID_GRANT "grt_"
#define ID_NODE "nod_"
#define ID_LEGAL_HOLD "hld_"

/* Actors that are neither an agent nor a person. */
#define ACTOR_GATEWAY "gateway"   /* Assent itself */
#define ACTOR_OPERATOR "operator" /* whoever holds the state folder */

#define ID_LENGTH 36

struct id {
    char text[ID_LENGTH + 1];
};

MUST_CHECK enum status id_generate(const char *prefix, struct id *id, struct error *error);

bool id_is_valid(const char *prefix, struct slice text);

/* Empty if the text is NULL or too long to be an id. */
struct id id_from(const char *text);

static inline bool id_is(const struct id *id, const char *text)
{
    return text != NULL && slice_is(slice_of(id->text), text);
}

/* Sorts after every id made before this time, and before all others. */
struct id id_floor(const char *prefix, int64_t wall_ms);

int64_t id_time_ms(const struct id *id);
