#include "policy/index.h"

#include <ctype.h>
#include <stdio.h>

#include "base/glob.h"
#include "base/path.h"

#define LONGEST_KEY 160 /* a longer one is cut, which only makes it less selective */
#define END_OF_PART '\001'

/* Filing under `args` costs every decision on that tool a look-up, so it must save more. */
#define ARGUMENT_PENALTY 8

/* The first byte of a key. */
enum key_kind {
    KEY_TOOL = 't',
    KEY_COMMAND = 'c',
    KEY_PATH_START = 'p',
    KEY_PATH_END = 'e', /* backwards */
    KEY_HOST = 'h',     /* backwards */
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

static void key_add_byte(struct key *key, char byte)
{
    if (key->length < LONGEST_KEY) {
        key->bytes[key->length++] = byte;
    }
}

static void key_add(struct key *key, struct slice text)
{
    for (size_t at = 0; at < text.length && key->length < LONGEST_KEY; at++) {
        key->bytes[key->length++] = text.data[at];
    }
}

static struct key key_of(enum key_kind kind, struct slice text)
{
    struct key key = {.length = 1, .bytes = {(char)kind}};
    key_add(&key, text);
    return key;
}

static struct key key_of_reversed(enum key_kind kind, struct slice text)
{
    struct key key = key_of(kind, slice_of(""));
    for (size_t at = text.length; at > 0 && key.length < LONGEST_KEY; at--) {
        key_add_byte(&key, text.data[at - 1]);
    }
    return key;
}

static void key_add_part(struct key *key, struct slice text)
{
    key_add(key, text);
    key_add_byte(key, END_OF_PART);
}

/* Adds what every match starts with. True if that is the whole of it. */
static bool key_add_glob(struct key *key, struct slice glob, enum glob_kind kind)
{
    struct slice start = glob_literal_prefix(glob, kind);
    key_add(key, start);
    if (start.length == glob.length) {
        key_add_byte(key, END_OF_PART);
    }
    return start.length == glob.length;
}

static struct key key_of_argument(const char *tool, const char *name)
{
    struct key key = key_of(KEY_ARGUMENT, slice_of(""));
    key_add_part(&key, slice_of(tool));
    key_add_part(&key, slice_of(name));
    return key;
}

/* A value's type, then the value. */
#define VALUE_TYPES "sn"

static void key_add_value(struct key *key, const json_t *value)
{
    if (json_is_string(value)) {
        key_add_byte(key, 's');
        key_add_part(key, json_slice(value));
    } else if (json_is_number(value)) {
        double number = json_number_value(value) + 0.0; /* -0 becomes 0 */
        key_add_byte(key, 'n');
        key_add(key, slice_make(&number, sizeof number));
    }
}

/* Filing */

/*
 * A way to file a rule. It needs a key for each item of one condition; an item may offer several
 * keys, any one of which will do.
 */
struct offer {
    size_t condition;
    size_t item;
    struct key key;
};

enum {
    BY_TOOL,
    BY_COMMAND,
    BY_PATH,
    BY_HOST,
    BY_URL_PATH,
    BY_FIRST_ARGUMENT
};

struct offers {
    struct offer *items; /* by condition, then by item */
    size_t count;
    bool lacks_memory;
};

static void offers_release(struct offers *offers)
{
    free(offers->items);
}

static void offer(struct offers *offers, size_t condition, size_t item, struct key key)
{
    struct offer *added = LIST_PUSH(offers->items, offers->count);
    if (added == NULL) {
        offers->lacks_memory = true;
    } else {
        *added = (struct offer){condition, item, key};
    }
}

static void offer_command(struct offers *offers, size_t item, const struct string_list *words)
{
    /* A star can stand for slashes too, and then says nothing of the base name. */
    struct slice program = slice_of(words->items[0]);
    struct key key = key_of(KEY_COMMAND, slice_of(""));
    bool is_exact = strchr(words->items[0], '*') == NULL;
    if (is_exact) {
        key_add_part(&key, path_base_name(program));
    }
    for (size_t at = 1; at < words->count && at <= 4 && is_exact; at++) {
        struct key with_word = key;
        key_add_glob(&with_word, slice_of(words->items[at]), GLOB_WORD);
        offer(offers, BY_COMMAND, item, with_word);
    }
    if (words->count == 1 || !is_exact) {
        offer(offers, BY_COMMAND, item, key);
    }
}

static void offer_path(struct offers *offers, size_t item, struct slice glob)
{
    size_t end_at = glob.length;
    while (end_at > 0 && glob.data[end_at - 1] != '*' && glob.data[end_at - 1] != '?') {
        end_at--;
    }
    struct slice end = slice_from(glob, end_at);
    end = slice_from(end, slice_starts_with(end, "/") ? 1 : 0); /* ** may stand for no folder */
    struct slice start = glob_literal_prefix(glob, GLOB_PATH);
    if (start.length > 0 || end.length == 0) {
        offer(offers, BY_PATH, item, key_of(KEY_PATH_START, start));
    }
    if (end.length > 0) {
        offer(offers, BY_PATH, item, key_of_reversed(KEY_PATH_END, end));
    }
}

static struct key key_of_url_path(struct slice path)
{
    struct key key = key_of(KEY_URL_PATH, path);
    for (size_t at = 1; at < key.length; at++) {
        key.bytes[at] = (char)tolower((unsigned char)key.bytes[at]);
    }
    return key;
}

/* Either reading of the path may be the one that matches, so the key is what they share. */
static void offer_url_path(struct offers *offers, size_t item, const char *normal,
                           const char *loose)
{
    size_t shared = 0;
    while (loose[shared] != '\0' && loose[shared] != '*' && loose[shared] != '?' &&
           loose[shared] == tolower((unsigned char)normal[shared])) {
        shared++;
    }
    offer(offers, BY_URL_PATH, item, key_of_url_path(slice_make(loose, shared)));
}

static void offer_argument(struct offers *offers, size_t condition, const char *tool,
                           const struct argument_test *test)
{
    for (size_t at = 0; at < json_array_size(test->values); at++) {
        struct key key = key_of_argument(tool, test->key);
        key_add_value(&key, json_array_get(test->values, at));
        offer(offers, condition, at, key);
    }
    for (size_t at = 0; at < test->globs.count; at++) {
        struct key key = key_of_argument(tool, test->key);
        key_add_byte(&key, 's');
        key_add_glob(&key, slice_of(test->globs.items[at]), GLOB_TEXT);
        offer(offers, condition, at, key);
    }
}

static enum status list_offers(const struct rule *rule, struct offers *offers, struct error *error)
{
    bool has_one_tool = false;
    for (size_t at = 0; at < rule->tools.count; at++) {
        struct key key = key_of(KEY_TOOL, slice_of(""));
        has_one_tool = key_add_glob(&key, slice_of(rule->tools.items[at]), GLOB_TEXT) && at == 0;
        offer(offers, BY_TOOL, at, key);
    }
    for (size_t at = 0; at < rule->command_count; at++) {
        offer_command(offers, at, &rule->commands[at].words);
    }
    for (size_t at = 0; at < rule->paths.count; at++) {
        offer_path(offers, at, slice_of(rule->paths.items[at]));
    }
    for (size_t at = 0; at < rule->host_texts.count; at++) {
        struct key key = key_of_reversed(KEY_HOST, slice_of(rule->hosts[at].host.name));
        key_add_byte(&key, rule->hosts[at].is_wildcard ? '.' : END_OF_PART);
        offer(offers, BY_HOST, at, key);
    }
    for (size_t at = 0; at < rule->url_paths.count; at++) {
        offer_url_path(offers, at, rule->url_paths.items[at], rule->loose_url_paths.items[at]);
    }
    for (size_t at = 0; at < rule->argument_count && has_one_tool; at++) {
        offer_argument(offers, BY_FIRST_ARGUMENT + at, rule->tools.items[0], &rule->arguments[at]);
    }
    if (offers->count == 0) {
        offer(offers, BY_TOOL, 0, key_of(KEY_TOOL, slice_of("")));
    }
    return offers->lacks_memory ? fail_memory(error) : STATUS_OK;
}

/* `crowds` counts, for each key, the rules that could be filed under it. */
static size_t crowd_at(const json_t *crowds, const struct key *key)
{
    return (size_t)json_integer_value(json_object_getn(crowds, key->bytes, key->length));
}

static enum status count_offers(const struct rule *rule, json_t *crowds, struct error *error)
{
    CLEANUP(offers_release) struct offers offers = {0};
    TRY(list_offers(rule, &offers, error));
    for (size_t at = 0; at < offers.count; at++) {
        const struct key *key = &offers.items[at].key;
        json_t *crowd = json_integer((json_int_t)crowd_at(crowds, key) + 1);
        if (json_object_setn_new_nocheck(crowds, key->bytes, key->length, crowd) != 0) {
            return fail_memory(error);
        }
    }
    return STATUS_OK;
}

/* Keeps the least crowded key of each item. */
static void drop_alternatives(struct offers *offers, const json_t *crowds)
{
    size_t kept = 0;
    for (size_t at = 0; at < offers->count; at++) {
        const struct offer *next = &offers->items[at];
        struct offer *last = kept == 0 ? NULL : &offers->items[kept - 1];
        if (last == NULL || last->condition != next->condition || last->item != next->item) {
            offers->items[kept++] = *next;
        } else if (crowd_at(crowds, &next->key) < crowd_at(crowds, &last->key)) {
            *last = *next;
        }
    }
    offers->count = kept;
}

/* On a tie the later condition wins: a tool's name is what the most subjects share. */
static size_t least_crowded_condition(const struct offers *offers, const json_t *crowds)
{
    size_t best = 0;
    size_t best_crowd = SIZE_MAX;
    for (size_t at = 0; at < offers->count;) {
        size_t condition = offers->items[at].condition;
        size_t worst = 0;
        for (; at < offers->count && offers->items[at].condition == condition; at++) {
            size_t crowd = crowd_at(crowds, &offers->items[at].key);
            worst = crowd > worst ? crowd : worst;
        }
        worst += condition >= BY_FIRST_ARGUMENT ? ARGUMENT_PENALTY : 0;
        if (worst <= best_crowd) {
            best = condition;
            best_crowd = worst;
        }
    }
    return best;
}

static uint32_t child_of(const struct rule_index *index, uint32_t node, char byte)
{
    uint32_t child = index->nodes[node].child;
    while (child != 0 && index->nodes[child].byte != byte) {
        child = index->nodes[child].sibling;
    }
    return child;
}

static enum status insert(struct rule_index *index, const struct key *key, size_t rule_number,
                          struct error *error)
{
    uint32_t node = 0;
    for (size_t at = 0; at < key->length; at++) {
        uint32_t child = child_of(index, node, key->bytes[at]);
        if (child == 0) {
            struct index_node *added = LIST_PUSH(index->nodes, index->node_count);
            if (added == NULL) {
                return fail_memory(error);
            }
            *added =
                (struct index_node){.sibling = index->nodes[node].child, .byte = key->bytes[at]};
            child = index->nodes[node].child = (uint32_t)(index->node_count - 1);
        }
        node = child;
    }
    struct index_entry *entry = LIST_PUSH(index->entries, index->entry_count);
    if (entry == NULL) {
        return fail_memory(error);
    }
    *entry = (struct index_entry){(uint32_t)rule_number, index->nodes[node].entry};
    index->nodes[node].entry = (uint32_t)(index->entry_count - 1);
    return STATUS_OK;
}

static enum status file_rule(struct rule_index *index, const struct rule *rules, size_t number,
                             const json_t *crowds, struct error *error)
{
    const struct rule *rule = &rules[number];
    CLEANUP(offers_release) struct offers offers = {0};
    TRY(list_offers(rule, &offers, error));
    drop_alternatives(&offers, crowds);
    size_t condition = least_crowded_condition(&offers, crowds);
    for (size_t at = 0; at < offers.count; at++) {
        if (offers.items[at].condition == condition) {
            TRY(insert(index, &offers.items[at].key, number, error));
        }
    }
    if (condition < BY_FIRST_ARGUMENT) {
        return STATUS_OK;
    }
    const char *tool = rule->tools.items[0];
    if (json_object_get(index->argument_keys, tool) == NULL) {
        TRY(json_put(index->argument_keys, tool, json_object(), error));
    }
    return json_put(json_object_get(index->argument_keys, tool),
                    rule->arguments[condition - BY_FIRST_ARGUMENT].key, json_true(), error);
}

enum status rule_index_build(const struct rule *rules, size_t count, struct rule_index *index,
                             struct error *error)
{
    AUTO_JSON json_t *crowds = json_object();
    index->rule_count = count;
    index->argument_keys = json_object();
    if (LIST_PUSH(index->nodes, index->node_count) == NULL ||
        LIST_PUSH(index->entries, index->entry_count) == NULL) {
        return fail_memory(error);
    }
    for (size_t at = 0; at < count; at++) {
        TRY(count_offers(&rules[at], crowds, error));
    }
    for (size_t at = 0; at < count; at++) {
        TRY(file_rule(index, rules, at, crowds, error));
    }
    return STATUS_OK;
}

void rule_index_release(struct rule_index *index)
{
    free(index->nodes);
    free(index->entries);
    json_decref(index->argument_keys);
}

/* Finding */

struct search {
    const struct rule_index *index;
    rule_visitor *visit;
    void *context;
};

static void visit_entries(const struct search *search, uint32_t node)
{
    const struct index_entry *entries = search->index->entries;
    for (uint32_t at = search->index->nodes[node].entry; at != 0; at = entries[at].next) {
        search->visit(entries[at].rule_number, search->context);
    }
}

/* Visits the rules on the way from `node` along the text. Gives where that ends; 0 if nowhere. */
static uint32_t walk_from(const struct search *search, uint32_t node, const struct key *key,
                          size_t start)
{
    for (size_t at = start; at < key->length; at++) {
        node = child_of(search->index, node, key->bytes[at]);
        if (node == 0) {
            break;
        }
        visit_entries(search, node);
    }
    return node;
}

static uint32_t walk(const struct search *search, const struct key *key)
{
    return walk_from(search, 0, key, 0);
}

/* For a subject whose key could go on in any way. */
static void visit_beneath(const struct search *search, uint32_t node)
{
    const struct index_node *nodes = search->index->nodes;
    for (uint32_t at = node == 0 ? 0 : nodes[node].child; at != 0; at = nodes[at].sibling) {
        visit_entries(search, at);
        visit_beneath(search, at);
    }
}

static void search_command(const struct search *search, const struct shell_command *command)
{
    struct key key = key_of(KEY_COMMAND, slice_of(""));
    if (command->count == 0) {
        visit_beneath(search, command->doubt == NULL ? 0 : walk(search, &key));
        return;
    }
    key_add_part(&key, path_base_name(slice_of(command->words[0].text)));
    size_t program_length = key.length;
    uint32_t program = walk(search, &key);
    for (size_t at = 1; at < command->count && program != 0; at++) {
        if (!shell_word_is_known(&command->words[at])) {
            visit_beneath(search, program);
            return;
        }
        key.length = program_length;
        key_add_part(&key, slice_of(command->words[at].text));
        walk_from(search, program, &key, program_length);
    }
}

/* A slash after each path lets a folder meet the rules for all beneath it. */
static void search_paths(const struct search *search, const struct subject *subject)
{
    if (subject->path != NULL) {
        struct key key = key_of(KEY_PATH_START, slice_of(subject->path));
        key_add_byte(&key, '/');
        walk(search, &key);
        key = key_of_reversed(KEY_PATH_END, slice_of(subject->path));
        walk(search, &key);
    }
    if (subject->url != NULL) {
        struct key key = key_of_reversed(KEY_HOST, slice_of(subject->url->host.name));
        key_add_byte(&key, END_OF_PART);
        walk(search, &key);
        const char *const readings[] = {subject->url->path, subject->loose_url_path};
        for (size_t at = strcmp(readings[0], readings[1]) == 0; at < COUNT_OF(readings); at++) {
            key = key_of_url_path(slice_of(readings[at]));
            key_add_byte(&key, '/');
            walk(search, &key);
        }
    }
}

/* An argument that is missing or of another type satisfies every `ask` and `deny` on it. */
static void search_argument(const struct search *search, const struct subject *subject,
                            const char *name)
{
    const json_t *value = argument_find(subject->args, name);
    char own_type = json_is_string(value) ? 's' : json_is_number(value) ? 'n' : '\0';
    for (const char *type = VALUE_TYPES; *type != '\0'; type++) {
        struct key key = key_of_argument(subject->tool, name);
        if (*type == own_type) {
            key_add_value(&key, value);
            walk(search, &key);
        } else {
            key_add_byte(&key, *type);
            visit_beneath(search, walk(search, &key));
        }
    }
}

void rule_index_visit(const struct rule_index *index, const struct subject *subject,
                      rule_visitor *visit, void *context)
{
    if (subject->area == AREA_UNKNOWN || subject->is_link) {
        for (size_t at = 0; at < index->rule_count; at++) {
            visit(at, context);
        }
        return;
    }
    const struct search search = {index, visit, context};
    struct key key = key_of(KEY_TOOL, slice_of(subject->tool));
    key_add_byte(&key, END_OF_PART);
    walk(&search, &key);
    if (subject->command != NULL) {
        search_command(&search, subject->command);
    }
    search_paths(&search, subject);
    json_t *names = json_object_get(index->argument_keys, subject->tool);
    for (void *at = json_object_iter(names); at != NULL; at = json_object_iter_next(names, at)) {
        search_argument(&search, subject, json_object_iter_key(at));
    }
}
