/*
 * Picks the few arguments that say most about a call. An agent chooses their order, names and
 * number, so each kind has places of its own, and the largest amount always has one.
 */
#pragma once

#include "base/json.h"

#define FIELDS_OF_A_KIND 4
#define FIELD_NAME_SIZE 256

/* In the order shown. */
enum field_kind {
    FIELD_NAMED,       /* by the policy */
    FIELD_MAIN_AMOUNT, /* called just "amount", and within nothing */
    FIELD_AMOUNT,
    FIELD_CURRENCY,
    FIELD_RECIPIENT,
    FIELD_SUBJECT, /* a command, a path or the like */
    FIELD_OTHER,
    FIELD_KIND_COUNT,
};

struct field {
    char name[FIELD_NAME_SIZE]; /* dotted */
    json_t *value;
    double weight;
};

/* Starts as all zeros. */
struct telling_fields {
    struct field kept[FIELD_KIND_COUNT][FIELDS_OF_A_KIND]; /* the weightiest first */
    size_t offered[FIELD_KIND_COUNT];
    bool has_unread_body; /* XML, multipart or long text, which may name any amount */
    bool lacked_memory;
};

void telling_fields_release(struct telling_fields *fields);
#define AUTO_TELLING_FIELDS CLEANUP(telling_fields_release)

/* How many of this kind were kept. */
size_t telling_fields_count(const struct telling_fields *fields, enum field_kind kind);

/* The size of the largest amount, which is infinite for a plan's `$ref`; -1 if there is none. */
double telling_fields_largest_amount(const struct telling_fields *fields);

/* Offers one that the policy names. Call it first: the others then pass over that name. */
void telling_fields_add_named(struct telling_fields *fields, const char *name, const json_t *value);

/* Offers all that the value holds. `name` is its own, or "". */
void telling_fields_add_json(struct telling_fields *fields, const char *name, const json_t *value);

/* Offers each pair of a URL's query, with a ? before its name. */
void telling_fields_add_query(struct telling_fields *fields, struct slice query);

/* Offers the members of a request's body if it is JSON or a form, and else the body as one. */
void telling_fields_add_body(struct telling_fields *fields, const json_t *body);
