/*
 * Strict YAML, for files that people write: a tree whose nodes know where they stand, and readers
 * that let the expected type decide what a scalar means.
 *
 * Every failure's message starts "FILE:LINE:COLUMN: ".
 */
#pragma once

#include "base/json.h"
#include "base/list.h"

#define YAML_SIZE_LIMIT (4 * MIB)
#define YAML_DEPTH_LIMIT 64

/* These two count what an alias stands for each time that it is used. */
#define YAML_NODE_LIMIT 1000000
#define YAML_EXPANDED_LIMIT (16 * MIB)

enum yaml_kind {
    YAML_SCALAR,
    YAML_LIST,
    YAML_MAPPING,
};

struct yaml_entry {
    const struct yaml_node *key; /* a scalar, unique in its mapping; NULL in a list */
    const struct yaml_node *value;
};

/* Borrowed from its file. Aliases and `<<` are already worked in. */
struct yaml_node {
    enum yaml_kind kind;
    const char *file_name;
    size_t line; /* from 1, as is the column */
    size_t column;
    char *text;    /* of a scalar, without NUL inside; otherwise NULL */
    bool is_plain; /* a scalar without quotes */
    /* A scalar of one line with an escape, such as \u00A0, other than \" and \\. */
    bool has_escapes;
    struct yaml_entry *entries;
    size_t count;

    /* What it amounts to with its aliases expanded. */
    size_t total_nodes;
    size_t total_bytes;
    size_t levels;
};

struct yaml_file {
    const struct yaml_node *root; /* a null scalar if the file is empty */
    char *name;
    struct yaml_node **nodes;
    size_t node_count;
};

/*
 * Fills a zeroed file from UTF-8, or UTF-16 with a byte order mark. Refuses repeated keys, a second
 * document, NUL, unknown tags and cycles. Release the file after a failure too.
 */
MUST_CHECK enum status yaml_parse(struct slice text, const char *file_name, struct yaml_file *file,
                                  struct error *error);
void yaml_file_release(struct yaml_file *file);
#define AUTO_YAML CLEANUP(yaml_file_release)

/* Puts the node's place before the message that is there. */
void yaml_locate(const struct yaml_node *node, struct error *error);

/* For `return yaml_fail(...)`: STATUS_INVALID, at the node. */
#define yaml_fail(node, error, ...) \
    (error_set((error), __VA_ARGS__), yaml_locate((node), (error)), STATUS_INVALID)

/* Passes on the status of a call that knows nothing of YAML, placing a failure at the node. */
static inline MUST_CHECK enum status yaml_at(const struct yaml_node *node, enum status status,
                                             struct error *error)
{
    if (status != STATUS_OK) {
        yaml_locate(node, error);
    }
    return status;
}

/* Nothing, `~` or `null`, without quotes. */
bool yaml_is_null(const struct yaml_node *node);

/* A mapping's value for the key, or NULL. */
const struct yaml_node *yaml_get(const struct yaml_node *node, const char *key);

/* Reads any node as a list: null has no items, and what is no list is its own only item. */
size_t yaml_item_count(const struct yaml_node *node);
const struct yaml_node *yaml_item(const struct yaml_node *node, size_t index);

/* Fails unless the node is a mapping, or null, which has no entries. */
MUST_CHECK enum status yaml_expect_mapping(const struct yaml_node *node, struct error *error);

/* Whether the node is true, yes, on, false, no or off, in any case, quoted or not. */
bool yaml_is_boolean(const struct yaml_node *node, bool *value);
MUST_CHECK enum status yaml_read_boolean(const struct yaml_node *node, bool *value,
                                         struct error *error);

/* Borrows a scalar that is not null. */
MUST_CHECK enum status yaml_read_slice(const struct yaml_node *node, struct slice *text,
                                       struct error *error);

/* These two replace, and release, what was there. One text counts as a list of one. */
MUST_CHECK enum status yaml_read_text(const struct yaml_node *node, char **text,
                                      struct error *error);
MUST_CHECK enum status yaml_read_texts(const struct yaml_node *node, struct string_list *texts,
                                       struct error *error);

MUST_CHECK enum status yaml_read_integer(const struct yaml_node *node, int64_t least, int64_t most,
                                         int64_t *value, struct error *error);

/* Decimal, as in 12, -0.5 or 1e3, and no larger than JSON_LARGEST_INTEGER. */
bool yaml_is_number(const struct yaml_node *node, double *value);
MUST_CHECK enum status yaml_read_number(const struct yaml_node *node, double *value,
                                        struct error *error);

/* As base/units.h reads them, and more than zero. */
MUST_CHECK enum status yaml_read_size(const struct yaml_node *node, int64_t *bytes,
                                      struct error *error);
MUST_CHECK enum status yaml_read_duration(const struct yaml_node *node, int64_t *span_ms,
                                          struct error *error);

/* Which of `words` the node is. A failure names `what` ("effect") and the likely word. */
MUST_CHECK enum status yaml_read_choice(const struct yaml_node *node, const char *what,
                                        const char *const *words, size_t count, int *index,
                                        struct error *error);

/* What a field holds, and so the type of the member at its offset. */
enum yaml_type {
    YAML_AS_NODE,     /* const struct yaml_node *, for the caller to read */
    YAML_AS_BOOLEAN,  /* bool */
    YAML_AS_TEXT,     /* char *, to free */
    YAML_AS_TEXTS,    /* struct string_list */
    YAML_AS_INTEGER,  /* int64_t, from `least` to `most` */
    YAML_AS_SIZE,     /* int64_t, in bytes */
    YAML_AS_DURATION, /* int64_t, in milliseconds, from `least` to `most` unless that is 0 */
    YAML_AS_CUSTOM,   /* whatever `read` takes; at offset 0, the whole object */
};

struct yaml_field {
    const char *name;
    enum yaml_type type;
    bool required;
    size_t offset;
    int64_t least;
    int64_t most;
    enum status (*read)(const struct yaml_node *node, void *member, struct error *error);
};

/* Opens a row: {YAML_FIELD("quorum", YAML_AS_INTEGER, struct need, quorum), .most = 9}. */
#define YAML_FIELD(key, as, object_type, member) \
    .name = (key), .type = (as), .offset = offsetof(object_type, member)

/*
 * Reads a mapping into `object`, in the order of `fields` (at most 32). Refuses other keys, naming
 * the likely one. A member whose key is absent keeps its value.
 */
MUST_CHECK enum status yaml_read_fields(const struct yaml_node *node,
                                        const struct yaml_field *fields, size_t count, void *object,
                                        struct error *error);

/* Without quotes, null, true, false and decimal numbers become those. All else is a string. */
MUST_CHECK enum status yaml_to_json(const struct yaml_node *node, json_t **value,
                                    struct error *error);
