/* The trie and its keys, which filing a rule and finding it must spell alike. */
#pragma once

#include <ctype.h>

#include "base/glob.h"
#include "base/path.h"
#include "policy/rule/index.h"

#define LONGEST_KEY 160 /* a longer one is cut, which only makes it less selective */
#define END_OF_PART '\001'

/* The first byte of a key. */
enum key_kind {
    KEY_TOOL = 't',
    KEY_COMMAND = 'c',
    KEY_PATH_START = 'p',
    KEY_PATH_END = 'e', /* backwards */
    KEY_PATH_SEGMENT = 's',
    KEY_HOST = 'h', /* backwards */
    KEY_URL_PATH = 'u',
    KEY_ARGUMENT = 'a',
};

/* Links are places in the arrays. Node 0 is the root and entry 0 is unused, so 0 is no link. */
struct index_node {
    uint32_t child;
    uint32_t sibling;
    uint32_t entry;
    char byte;
};

struct index_entry {
    uint32_t rule_number;
    uint32_t next;
};

struct key {
    size_t length;
    char bytes[LONGEST_KEY];
};

static inline void key_add_byte(struct key *key, char byte)
{
    if (key->length < LONGEST_KEY) {
        key->bytes[key->length++] = byte;
    }
}

static inline void key_add(struct key *key, struct slice text)
{
    for (size_t at = 0; at < text.length && key->length < LONGEST_KEY; at++) {
        key->bytes[key->length++] = text.data[at];
    }
}

static inline struct key key_of(enum key_kind kind, struct slice text)
{
    struct key key = {.length = 1, .bytes = {(char)kind}};
    key_add(&key, text);
    return key;
}

static inline struct key key_of_reversed(enum key_kind kind, struct slice text)
{
    struct key key = key_of(kind, slice_of(""));
    for (size_t at = text.length; at > 0 && key.length < LONGEST_KEY; at--) {
        key_add_byte(&key, text.data[at - 1]);
    }
    return key;
}

static inline void key_add_part(struct key *key, struct slice text)
{
    key_add(key, text);
    key_add_byte(key, END_OF_PART);
}

/* Adds what every match starts with. True if that is the whole of it. */
static inline bool key_add_glob(struct key *key, struct slice glob, enum glob_kind kind)
{
    struct slice start = glob_literal_prefix(glob, kind);
    key_add(key, start);
    if (start.length == glob.length) {
        key_add_byte(key, END_OF_PART);
    }
    return start.length == glob.length;
}

static inline struct key key_of_argument(const char *tool, const char *name)
{
    struct key key = key_of(KEY_ARGUMENT, slice_of(""));
    key_add_part(&key, slice_of(tool));
    key_add_part(&key, slice_of(name));
    return key;
}

/* In bytes that sort as the numbers do, so that a range has a start which all within it share. */
static inline void key_add_number(struct key *key, double number)
{
    const uint64_t sign = (uint64_t)1 << 63;
    uint64_t bits = 0;
    number += 0.0; /* -0 becomes 0 */
    memcpy(&bits, &number, sizeof bits);
    bits = (bits & sign) != 0 ? ~bits : bits | sign;
    key_add_byte(key, 'n');
    for (int shift = 56; shift >= 0; shift -= 8) {
        key_add_byte(key, (char)(bits >> shift));
    }
}

/* A value's type, then the value. */
#define VALUE_TYPES "sn"

static inline void key_add_value(struct key *key, const json_t *value)
{
    if (json_is_string(value)) {
        key_add_byte(key, 's');
        key_add_part(key, json_slice(value));
    } else if (json_is_number(value)) {
        key_add_number(key, json_number_value(value));
    }
}

static inline struct key key_of_url_path(struct slice path)
{
    struct key key = key_of(KEY_URL_PATH, path);
    for (size_t at = 1; at < key.length; at++) {
        key.bytes[at] = (char)tolower((unsigned char)key.bytes[at]);
    }
    return key;
}

static inline uint32_t child_of(const struct rule_index *index, uint32_t node, char byte)
{
    uint32_t child = index->nodes[node].child;
    while (child != 0 && index->nodes[child].byte != byte) {
        child = index->nodes[child].sibling;
    }
    return child;
}
