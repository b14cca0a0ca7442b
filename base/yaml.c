/* Builds the tree from libyaml's events, so that each limit is checked before it is passed. */
#include "base/yaml.h"

#include <yaml.h>

#include "base/text.h"

struct builder {
    yaml_parser_t parser;
    yaml_event_t event;
    struct slice source;
    struct yaml_file *file;
    json_t *anchors; /* name to place in file->nodes; null while the node is still open */
    size_t total_nodes;
    size_t total_bytes;
};

static void builder_release(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    yaml_parser_delete(&builder->parser);
    json_decref(builder->anchors);
}

void yaml_file_release(struct yaml_file *file)
{
    for (size_t at = 0; at < file->node_count; at++) {
        free(file->nodes[at]->text);
        free(file->nodes[at]->entries);
        free(file->nodes[at]);
    }
    free(file->nodes);
    free(file->name);
    *file = (struct yaml_file){0};
}

void yaml_locate(const struct yaml_node *node, struct error *error)
{
    error_prefix(error, "%s:%zu:%zu", node->file_name, node->line, node->column);
}

static enum status at_mark(const struct builder *builder, yaml_mark_t mark, enum status status,
                           struct error *error)
{
    return fail_within(error, status, "%s:%zu:%zu", builder->file->name, mark.line + 1,
                       mark.column + 1);
}

#define fail_here(builder, error, status, ...) \
    at_mark((builder), (builder)->event.start_mark, fail((error), (status), __VA_ARGS__), (error))

/* libyaml places a fault of encoding by its offset alone. */
static yaml_mark_t mark_of_offset(struct slice source, size_t offset)
{
    yaml_mark_t mark = {0};
    for (size_t at = 0; at < offset && at < source.length; at++) {
        mark.line += source.data[at] == '\n';
        mark.column = source.data[at] == '\n' ? 0 : mark.column + 1;
    }
    return mark;
}

/* The usual causes of a syntax error, going by its line and the one before. */
static const char *likely_cause(struct slice source, size_t line_number)
{
    struct slice line = slice_of("");
    const char *cause = "";
    for (size_t at = 0; at <= line_number && source.length > 0; at++) {
        slice_cut(&source, '\n', &line);
        if (at + 1 < line_number) {
            continue;
        }
        struct slice text = slice_trim(line);
        if (memchr(line.data, '\t', (size_t)(text.data - line.data)) != NULL) {
            cause = "; indent with spaces, not tabs";
        } else if (memmem(line.data, line.length, "\xC2\xA0", 2) != NULL) {
            cause = "; replace the no-break space (U+00A0) on or before this line with a plain one";
        } else if (slice_starts_with(text, "```")) {
            cause = "; remove the lines of ```";
        } else if (slice_starts_with(text, "//")) {
            cause = "; a comment starts with #";
        }
    }
    return cause;
}

static enum status next_event(struct builder *builder, struct error *error)
{
    const yaml_parser_t *parser = &builder->parser;
    yaml_event_delete(&builder->event);
    if (yaml_parser_parse(&builder->parser, &builder->event)) {
        return STATUS_OK;
    }
    if (parser->error == YAML_MEMORY_ERROR) {
        return fail_memory(error);
    }
    if (parser->error == YAML_READER_ERROR) {
        error_set(error, "%s; save the file as UTF-8", parser->problem);
        return at_mark(builder, mark_of_offset(builder->source, parser->problem_offset),
                       STATUS_MALFORMED, error);
    }
    const char *context = parser->context == NULL ? "" : parser->context;
    const char *cause = strstr(context, "an alias") != NULL
                            ? "; put quotes around text that starts with *"
                            : likely_cause(builder->source, parser->problem_mark.line);
    error_set(error, "not YAML: %s%s%s%s", parser->problem, context[0] == '\0' ? "" : " ", context,
              cause);
    return at_mark(builder, parser->problem_mark, STATUS_MALFORMED, error);
}

static enum status count_toward_limits(struct builder *builder, const struct yaml_node *node,
                                       size_t depth, struct error *error)
{
    builder->total_nodes += node->total_nodes;
    builder->total_bytes += node->total_bytes;
    if (depth + node->levels > YAML_DEPTH_LIMIT) {
        return fail_here(builder, error, STATUS_TOO_LARGE, "nesting is deeper than %d levels",
                         YAML_DEPTH_LIMIT);
    }
    if (builder->total_nodes > YAML_NODE_LIMIT || builder->total_bytes > YAML_EXPANDED_LIMIT) {
        return fail_here(builder, error, STATUS_TOO_LARGE,
                         "with aliases expanded, the file passes the limit of %d values or %zu MB",
                         YAML_NODE_LIMIT, YAML_EXPANDED_LIMIT / MIB);
    }
    return STATUS_OK;
}

static struct yaml_node *add_node(struct builder *builder, enum yaml_kind kind)
{
    struct yaml_file *file = builder->file;
    AUTO_FREE struct yaml_node *node = malloc(sizeof *node);
    struct yaml_node **owner = node == NULL ? NULL : LIST_PUSH(file->nodes, file->node_count);
    if (owner == NULL) {
        return NULL;
    }
    *node = (struct yaml_node){
        .kind = kind,
        .file_name = file->name,
        .line = builder->event.start_mark.line + 1,
        .column = builder->event.start_mark.column + 1,
        .total_nodes = 1,
        .levels = kind == YAML_SCALAR ? 0 : 1,
    };
    *owner = TAKE(node);
    return *owner;
}

static enum status add_entry(struct yaml_node *node, struct yaml_entry entry, struct error *error)
{
    struct yaml_entry *added = LIST_PUSH(node->entries, node->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = entry;
    return STATUS_OK;
}

static void weigh_child(struct yaml_node *node, const struct yaml_node *child)
{
    node->total_nodes += child->total_nodes;
    node->total_bytes += child->total_bytes;
    if (child->levels >= node->levels) {
        node->levels = child->levels + 1;
    }
}

static enum status build(struct builder *builder, size_t depth, const struct yaml_node **built,
                         struct error *error);

static enum status fill_list(struct builder *builder, struct yaml_node *list, size_t depth,
                             struct error *error)
{
    for (;;) {
        TRY(next_event(builder, error));
        if (builder->event.type == YAML_SEQUENCE_END_EVENT) {
            return STATUS_OK;
        }
        struct yaml_entry entry = {0};
        TRY(build(builder, depth + 1, &entry.value, error));
        weigh_child(list, entry.value);
        TRY(add_entry(list, entry, error));
    }
}

/* The mapping's own keys win over merged ones, and an earlier source over a later one. */
static enum status merge(struct yaml_node *mapping, const struct yaml_node *sources, json_t *seen,
                         struct error *error)
{
    for (size_t index = 0; index < yaml_item_count(sources); index++) {
        const struct yaml_node *source = yaml_item(sources, index);
        if (source->kind != YAML_MAPPING) {
            return yaml_fail(source, error, "<< takes a mapping, or a list of mappings");
        }
        for (size_t at = 0; at < source->count; at++) {
            const char *key = source->entries[at].key->text;
            if (json_object_get(seen, key) == NULL) {
                TRY(json_put(seen, key, json_true(), error));
                TRY(add_entry(mapping, source->entries[at], error));
            }
        }
    }
    return STATUS_OK;
}

static enum status note_key(const struct yaml_node *key, json_t *seen, struct error *error)
{
    if (key->kind != YAML_SCALAR) {
        return yaml_fail(key, error, "a key must be text");
    }
    const json_t *first_line = json_object_get(seen, key->text);
    if (first_line != NULL) {
        return yaml_fail(key, error, "the key \"%.200s\" is repeated; it is also on line %lld",
                         key->text, json_integer_value(first_line));
    }
    return json_put(seen, key->text, json_integer((json_int_t)key->line), error);
}

static enum status fill_mapping(struct builder *builder, struct yaml_node *mapping, size_t depth,
                                struct error *error)
{
    AUTO_JSON json_t *seen = json_object();
    const struct yaml_node *sources = NULL;
    for (;;) {
        TRY(next_event(builder, error));
        if (builder->event.type == YAML_MAPPING_END_EVENT) {
            return sources == NULL ? STATUS_OK : merge(mapping, sources, seen, error);
        }
        struct yaml_entry entry = {0};
        TRY(build(builder, depth + 1, &entry.key, error));
        TRY(note_key(entry.key, seen, error));
        TRY(next_event(builder, error));
        TRY(build(builder, depth + 1, &entry.value, error));
        weigh_child(mapping, entry.key);
        weigh_child(mapping, entry.value);
        if (entry.key->is_plain && strcmp(entry.key->text, "<<") == 0) {
            sources = entry.value;
        } else {
            TRY(add_entry(mapping, entry, error));
        }
    }
}

/* An escape takes more columns than the character that it stands for. */
static bool has_escapes(const yaml_event_t *event, struct slice text)
{
    if (event->data.scalar.style != YAML_DOUBLE_QUOTED_SCALAR_STYLE ||
        event->data.scalar.tag != NULL || event->start_mark.line != event->end_mark.line) {
        return false;
    }
    const char *anchor = (const char *)event->data.scalar.anchor;
    size_t columns = strlen("\"\"") + (anchor == NULL ? 0 : strlen("& ") + strlen(anchor));
    for (uint32_t character = 0; text.length > 0;) {
        text = slice_from(text, text_decode(text, &character));
        columns += character == '"' || character == '\\' ? 2 : 1;
    }
    return event->end_mark.column - event->start_mark.column > columns;
}

static enum status fill_scalar(struct builder *builder, struct yaml_node *scalar,
                               struct error *error)
{
    const yaml_event_t *event = &builder->event;
    struct slice text = slice_make(event->data.scalar.value, event->data.scalar.length);
    if (!text_is_valid(text)) {
        return yaml_fail(scalar, error, "text may not hold NUL");
    }
    scalar->is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                       !slice_is(slice_of((const char *)event->data.scalar.tag), YAML_STR_TAG);
    scalar->has_escapes = has_escapes(event, text);
    scalar->total_bytes = text.length;
    scalar->text = slice_copy(text);
    return scalar->text == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status follow_alias(struct builder *builder, size_t depth,
                                const struct yaml_node **built, struct error *error)
{
    const char *name = (const char *)builder->event.data.alias.anchor;
    const json_t *place = json_object_get(builder->anchors, name);
    if (place == NULL) {
        return fail_here(builder, error, STATUS_MALFORMED,
                         "the alias *%.100s has no anchor; put quotes around text that starts "
                         "with *",
                         name);
    }
    if (json_is_null(place)) {
        return fail_here(builder, error, STATUS_MALFORMED, "the alias *%.100s holds itself", name);
    }
    *built = builder->file->nodes[json_integer_value(place)];
    return count_toward_limits(builder, *built, depth, error);
}

/* What the event that opens a node says of it. */
struct opening {
    enum yaml_kind kind;
    const yaml_char_t *anchor;
    const yaml_char_t *tag;
};

static struct opening opening_of(const yaml_event_t *event)
{
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        return (struct opening){YAML_LIST, event->data.sequence_start.anchor,
                                event->data.sequence_start.tag};
    }
    if (event->type == YAML_MAPPING_START_EVENT) {
        return (struct opening){YAML_MAPPING, event->data.mapping_start.anchor,
                                event->data.mapping_start.tag};
    }
    return (struct opening){YAML_SCALAR, event->data.scalar.anchor, event->data.scalar.tag};
}

/* Builds the node that the current event opens, within `depth` lists and mappings. */
static enum status build(struct builder *builder, size_t depth, const struct yaml_node **built,
                         struct error *error)
{
    static const char *const known_tags[] = {YAML_STR_TAG,  YAML_INT_TAG,  YAML_FLOAT_TAG,
                                             YAML_BOOL_TAG, YAML_NULL_TAG, YAML_SEQ_TAG,
                                             YAML_MAP_TAG};
    if (builder->event.type == YAML_ALIAS_EVENT) {
        return follow_alias(builder, depth, built, error);
    }
    struct opening opening = opening_of(&builder->event);
    const char *tag = (const char *)opening.tag;
    size_t place = builder->file->node_count;
    struct yaml_node *node = add_node(builder, opening.kind);
    AUTO_FREE char *anchor = opening.anchor == NULL ? NULL : strdup((const char *)opening.anchor);
    if (node == NULL || (anchor == NULL && opening.anchor != NULL)) {
        return fail_memory(error);
    }
    *built = node;
    if (tag != NULL && text_index_of(slice_of(tag), known_tags, COUNT_OF(known_tags)) < 0) {
        return yaml_fail(node, error,
                         "unknown tag %.100s; put quotes around text that starts with !", tag);
    }
    if (anchor != NULL) {
        TRY(json_put(builder->anchors, anchor, json_null(), error));
    }
    if (node->kind == YAML_SCALAR) {
        TRY(fill_scalar(builder, node, error));
    }
    TRY(count_toward_limits(builder, node, depth, error));
    if (node->kind == YAML_LIST) {
        TRY(fill_list(builder, node, depth, error));
    } else if (node->kind == YAML_MAPPING) {
        TRY(fill_mapping(builder, node, depth, error));
    }
    return anchor == NULL
               ? STATUS_OK
               : json_put(builder->anchors, anchor, json_integer((json_int_t)place), error);
}

/* libyaml takes quadratic time over %TAG lines, before it gives the first event of a document. */
static enum status refuse_tag_directives(struct builder *builder, struct error *error)
{
    CLEANUP(yaml_parser_delete) yaml_parser_t scanner = {0};
    if (!yaml_parser_initialize(&scanner)) {
        return fail_memory(error);
    }
    yaml_parser_set_input_string(&scanner, (const unsigned char *)builder->source.data,
                                 builder->source.length);
    for (;;) {
        CLEANUP(yaml_token_delete) yaml_token_t token = {0};
        if (!yaml_parser_scan(&scanner, &token) || token.type == YAML_STREAM_END_TOKEN ||
            scanner.flow_level > 2 * YAML_DEPTH_LIMIT) {
            return STATUS_OK; /* The parser reports what is wrong, in its turn. */
        }
        if (token.type == YAML_TAG_DIRECTIVE_TOKEN) {
            error_set(error, "%%TAG is not supported");
            return at_mark(builder, token.start_mark, STATUS_MALFORMED, error);
        }
    }
}

static enum status build_only_document(struct builder *builder, struct error *error)
{
    TRY(next_event(builder, error)); /* the start of the stream */
    TRY(next_event(builder, error));
    if (builder->event.type == YAML_STREAM_END_EVENT) {
        struct yaml_node *null = add_node(builder, YAML_SCALAR);
        if (null == NULL || (null->text = strdup("")) == NULL) {
            return fail_memory(error);
        }
        null->is_plain = true;
        builder->file->root = null;
        return STATUS_OK;
    }
    TRY(next_event(builder, error));
    TRY(build(builder, 0, &builder->file->root, error));
    TRY(next_event(builder, error)); /* the end of the document */
    TRY(next_event(builder, error));
    if (builder->event.type != YAML_STREAM_END_EVENT) {
        return fail_here(builder, error, STATUS_MALFORMED,
                         "a second document starts here; a file holds only one");
    }
    return STATUS_OK;
}

enum status yaml_parse(struct slice text, const char *file_name, struct yaml_file *file,
                       struct error *error)
{
    if (text.length > YAML_SIZE_LIMIT) {
        return fail(error, STATUS_TOO_LARGE, "%s:1:1: the file is larger than the limit of %zu MB",
                    file_name, YAML_SIZE_LIMIT / MIB);
    }
    CLEANUP(builder_release)
    struct builder builder = {
        .source = slice_make(text.data, text.length),
        .file = file,
        .anchors = json_object(),
    };
    file->name = strdup(file_name);
    if (file->name == NULL || builder.anchors == NULL || !yaml_parser_initialize(&builder.parser)) {
        return fail_memory(error);
    }
    if (memchr(builder.source.data, '%', text.length) != NULL) {
        TRY(refuse_tag_directives(&builder, error));
    }

    /* The encoding stays unset: told that it is UTF-8, libyaml misreads a byte order mark. */
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)builder.source.data,
                                 text.length);
    return build_only_document(&builder, error);
}
