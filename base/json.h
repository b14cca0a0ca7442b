/* Strict reading of JSON, and helpers that make jansson's failures hard to miss. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"
#include "base/list.h"

#define JSON_DEPTH_LIMIT 64
#define JSON_VALUE_LIMIT 100000
#define JSON_LARGEST_INTEGER 9007199254740991 /* 2^53 - 1 */

DEFINE_CLEANUP(cleanup_json, json_t, json_decref)
#define AUTO_JSON CLEANUP(cleanup_json)

/*
 * Reads text from outside. Refuses what could be shown one way and run another: repeated keys,
 * NUL, invalid UTF-8, numbers beyond JSON_LARGEST_INTEGER, and decimals longer than any double.
 * Also nesting past JSON_DEPTH_LIMIT, and more values than JSON_VALUE_LIMIT.
 */
MUST_CHECK enum status json_parse_strict(struct slice text, json_t **value, struct error *error);

/* The same for a result, which may hold any number: see json_from_numeral(). */
MUST_CHECK enum status json_parse_result(struct slice text, json_t **value, struct error *error);

/* Reads text that Assent wrote, which can hold NUL in strings and nests a little deeper. */
MUST_CHECK enum status json_parse_stored(struct slice text, json_t **value, struct error *error);

/* The same for content, which can be another program's: see json_from_numeral(). */
MUST_CHECK enum status json_parse_content(struct slice text, json_t **value, struct error *error);

/*
 * Reads another program's message, which is not decided on. Of repeated keys the last counts.
 * Invalid UTF-8, half a surrogate pair and NUL in a key become U+FFFD. An integer too large for 64
 * bits becomes a real. NULL if it cannot be read.
 */
json_t *json_parse_loosely(struct slice text);

/* The same for a message that is passed on, whose numbers stay exact: see json_from_numeral(). */
MUST_CHECK enum status json_parse_relayed(struct slice text, json_t **value, struct error *error);

/*
 * A new value for a number that neither 64 bits nor a double would give back, which is written as
 * `numeral` again. To jansson it is a string that is not UTF-8, so that it is copied and compared
 * like any value. Code that changes the strings of a result must ask json_numeral() first.
 */
json_t *json_from_numeral(struct slice numeral);

/* The text of such a number; empty for any other value. */
struct slice json_numeral(const json_t *value);

/* Like json_is_number(), with those numbers too. */
bool json_is_any_number(const json_t *value);

/* Whether it is a number that json_parse_strict() could refuse or change. */
bool json_is_long_number(const json_t *value);

struct json_weight {
    size_t values;
    size_t text_bytes; /* of strings and keys */
};

/* Adds the value's weight, with all that it holds. */
void json_weigh(const json_t *value, struct json_weight *weight);

/* Whether the value, or any that it holds, passes the test. */
bool json_holds(const json_t *value, bool (*test)(const json_t *));

/* About how much memory the value takes. */
size_t json_memory_bytes(const json_t *value);

/* Without memory for an optional member, jansson's json_pack() leaves it out. Ours gives NULL. */
extern _Thread_local unsigned json_failed_allocations;
json_t *json_unless_short(json_t *value, unsigned failed_before);
#define JSON_PACK_AS(before, ...)                            \
    __extension__({                                          \
        const unsigned before = json_failed_allocations;     \
        json_unless_short((json_pack)(__VA_ARGS__), before); \
    })
#define JSON_PACK_NAMED(number, ...) JSON_PACK_AS(failed_before_##number, __VA_ARGS__)
#define JSON_PACK_NUMBERED(number, ...) JSON_PACK_NAMED(number, __VA_ARGS__)
#define json_pack(...) JSON_PACK_NUMBERED(__COUNTER__, __VA_ARGS__)

/* The types that a field may have; combine with |. */
enum json_kind {
    KIND_STRING = 1 << JSON_STRING,
    KIND_INTEGER = 1 << JSON_INTEGER,
    KIND_NUMBER = 1 << JSON_INTEGER | 1 << JSON_REAL,
    KIND_BOOLEAN = 1 << JSON_TRUE | 1 << JSON_FALSE,
    KIND_OBJECT = 1 << JSON_OBJECT,
    KIND_ARRAY = 1 << JSON_ARRAY,
    KIND_ANY = 0xFF,
    KIND_TEXT = KIND_STRING | 0x100, /* what a person types: its limit is in characters */
};

struct json_field {
    const char *name;
    unsigned kinds;
    bool required;
    size_t longest; /* of a string, in bytes; 0 leaves it to the limit on the whole text */
};

/*
 * STATUS_INVALID unless `object` is one with only these fields, the required ones among them,
 * each of its kind. An optional field may be null. At most 32 fields.
 */
MUST_CHECK enum status json_check_fields(const json_t *object, const struct json_field *fields,
                                         size_t count, struct error *error);

/* A string's bytes; empty for anything else. */
static inline struct slice json_slice(const json_t *string)
{
    return slice_make(json_string_value(string), json_string_length(string));
}

/* A member's value; NULL, empty, 0 or false if it is absent or of another type. */
static inline const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_getn(object, key, slice_of(key).length));
}

static inline struct slice json_get_slice(const json_t *object, const char *key)
{
    return json_slice(json_object_getn(object, key, slice_of(key).length));
}

static inline int64_t json_get_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_getn(object, key, slice_of(key).length));
}

static inline bool json_get_boolean(const json_t *object, const char *key)
{
    return json_is_true(json_object_getn(object, key, slice_of(key).length));
}

/* Like json_equal(), but 1.0 is 1, as it is once stored, and NULL is NULL. */
bool json_same(const json_t *left, const json_t *right);

/* A new string, with U+FFFD for bytes that are not UTF-8. NULL without memory. */
json_t *json_from_bytes(struct slice bytes);

/* A new string holding the bytes in standard base64. NULL without memory. */
json_t *json_from_base64_of(struct slice bytes);

/* A new array of strings. NULL without memory. */
json_t *json_from_strings(const struct string_list *list);

/* A new array of the names whose bit is set in `flags`. NULL without memory. */
json_t *json_from_flags(unsigned flags, const char *const *names, size_t count);

/* Adds an array's strings to the list. STATUS_INVALID if it holds anything else. */
MUST_CHECK enum status json_to_strings(const json_t *array, struct string_list *list,
                                       struct error *error);

/* These take over `value`, and read a NULL value or container as a failed allocation. */
MUST_CHECK enum status json_put(json_t *object, const char *key, json_t *value,
                                struct error *error);
MUST_CHECK enum status json_push(json_t *array, json_t *value, struct error *error);
MUST_CHECK enum status json_yield(json_t **out, json_t *value, struct error *error);

struct json_text {
    const char *key;
    const char *text;
};

/* Puts those whose text is not NULL. */
MUST_CHECK enum status json_put_texts(json_t *object, const struct json_text *members, size_t count,
                                      struct error *error);

/* Appends compact JSON with members in the order they were added. For replies and messages. */
void json_append(struct buffer *out, const json_t *value);

/* Appends the RFC 8785 form. For whatever is hashed or signed. */
void json_append_canonical(struct buffer *out, const json_t *value);

/* Appends valid UTF-8 as a JSON string, in its RFC 8785 form. */
void json_append_string(struct buffer *out, struct slice text);
