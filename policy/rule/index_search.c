/* Walks the trie along each property of a subject. */
#include "policy/rule/index_trie.h"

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
        for (struct slice rest = slice_of(subject->path); rest.length > 0;) {
            struct slice segment;
            slice_cut(&rest, '/', &segment);
            key = key_of(KEY_PATH_SEGMENT, segment);
            key_add_byte(&key, END_OF_PART);
            walk(search, &key);
        }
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
                            const char *tool, const char *name)
{
    const json_t *value = argument_find(subject->args, name);
    char own_type = json_is_string(value) ? 's' : json_is_number(value) ? 'n' : '\0';
    for (const char *type = VALUE_TYPES; *type != '\0'; type++) {
        struct key key = key_of_argument(tool, name);
        if (*type == own_type) {
            key_add_value(&key, value);
            walk(search, &key);
        } else {
            key_add_byte(&key, *type);
            visit_beneath(search, walk(search, &key));
        }
    }
}

static void search_tool(const struct search *search, const struct subject *subject,
                        const char *tool)
{
    struct key key = key_of(KEY_TOOL, slice_of(tool));
    key_add_byte(&key, END_OF_PART);
    walk(search, &key);
    json_t *names = json_object_get(search->index->argument_keys, tool);
    for (void *at = json_object_iter(names); at != NULL; at = json_object_iter_next(names, at)) {
        search_argument(search, subject, tool, json_object_iter_key(at));
    }
}

void rule_index_visit(const struct rule_index *index, const struct subject *subject,
                      rule_visitor *visit, void *context)
{
    if (subject->area == AREA_UNKNOWN || subject->is_link || subject_is_connection(subject)) {
        for (size_t at = 0; at < index->rule_count; at++) {
            visit(at, context);
        }
        return;
    }
    const struct search search = {index, visit, context};
    search_tool(&search, subject, subject->tool);
    const char *decided_as = subject_tool(subject)->decided_as;
    if (decided_as != NULL) {
        search_tool(&search, subject, decided_as);
    }
    if (subject->command != NULL) {
        search_command(&search, subject->command);
    }
    search_paths(&search, subject);
}
