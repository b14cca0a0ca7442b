/* Files each rule under its most telling condition. */
#include "policy/rule/index_trie.h"

/* Filing under `args` costs every decision on that tool a look-up, so it must save more. */
#define ARGUMENT_PENALTY 8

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
    size_t before = offers->count;
    if (start.length > 0) {
        offer(offers, BY_PATH, item, key_of(KEY_PATH_START, start));
    }
    if (end.length > 0) {
        offer(offers, BY_PATH, item, key_of_reversed(KEY_PATH_END, end));
    }
    for (struct slice rest = slice_from(glob, start.length); rest.length > 0;) {
        struct slice segment;
        struct key key = key_of(KEY_PATH_SEGMENT, slice_of(""));
        slice_cut(&rest, '/', &segment);
        if (key_add_glob(&key, segment, GLOB_PATH)) {
            offer(offers, BY_PATH, item, key);
        }
    }
    if (offers->count == before) {
        offer(offers, BY_PATH, item, key_of(KEY_PATH_START, start));
    }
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
    if (test->has_range) {
        struct key low = key_of_argument(tool, test->key);
        struct key high = low;
        key_add_number(&low, test->range.low);
        key_add_number(&high, test->range.high);
        while (memcmp(low.bytes, high.bytes, low.length) != 0) {
            low.length--;
        }
        offer(offers, condition, 0, low);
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
