#include "gateway/cli/show_text.h"

#include "policy/tool.h"

void show_append_joined(struct buffer *out, const json_t *strings, const char *separator)
{
    for (size_t at = 0; at < json_array_size(strings); at++) {
        buffer_append_text(out, at == 0 ? "" : separator);
        buffer_append(out, json_slice(json_array_get(strings, at)));
    }
}

static struct slice whole(const struct buffer *text)
{
    return text->fault == STATUS_OK ? buffer_slice(text) : slice_of("[too large to show]");
}

void show_field(const char *label, enum print_style style, struct slice text)
{
    if (text.length > 0) {
        print_styled(stdout, PRINT_FAINT, "%-13s ", label);
        print_visible(stdout, style, text, TEXT_ONE_LINE);
        putchar('\n');
    }
}

void show_value(const char *label, const json_t *value)
{
    AUTO_BUFFER struct buffer text = buffer_make(SHOW_LARGEST_TEXT);
    if (json_is_string(value) && !json_is_any_number(value)) {
        buffer_append(&text, json_slice(value));
    } else if (value != NULL && !json_is_null(value)) {
        json_append(&text, value);
    }
    show_field(label, PRINT_PLAIN, whole(&text));
}

void show_list(const char *label, enum print_style style, const json_t *strings)
{
    AUTO_BUFFER struct buffer text = buffer_make(SHOW_LARGEST_TEXT);
    show_append_joined(&text, strings, ", ");
    show_field(label, style, whole(&text));
}

static void show_numbered(struct slice text, bool is_file)
{
    for (size_t number = 1; text.length > 0; number++) {
        struct slice line = text_take_line(&text);
        print_styled(stdout, PRINT_FAINT, "%4zu | ", number);
        print_visible(stdout, PRINT_PLAIN, is_file ? text_of_file_line(line, number == 1) : line,
                      TEXT_MANY_LINES);
        fputs(is_file || !slice_ends_with(line, "\n") ? "\n" : "", stdout);
    }
}

void show_lines(struct slice text)
{
    show_numbered(text, false);
}

void show_file(struct slice content)
{
    show_numbered(content, true);
}

static void show_titled(struct slice title, struct slice text, bool is_file)
{
    if (text.length > 0) {
        putchar('\n');
        print_visible(stdout, PRINT_STRONG, title, TEXT_ONE_LINE);
        putchar('\n');
        show_numbered(text, is_file);
    }
}

void show_block(struct slice title, struct slice text)
{
    show_titled(title, text, false);
}

void show_arguments(const char *tool, const json_t *args)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)args, key, value) {
        if (json_string_length(value) > 0) {
            show_titled(slice_of(key), json_slice(value),
                        tool_kind_of(tool) == TOOL_WRITE_FILE && strcmp(key, "content") == 0);
            continue;
        }
        AUTO_BUFFER struct buffer text = buffer_make(SHOW_LARGEST_TEXT);
        json_append(&text, value);
        show_block(slice_of(key), whole(&text));
    }
}

void show_context(const json_t *context)
{
    show_value("Workspace", json_object_get(context, "workspace"));
    show_value("Draft", json_object_get(json_object_get(context, "draft"), "name"));
    show_value("Writes", json_object_get(context, "writes"));
    show_value("Mounts", json_object_get(context, "mounts"));
    show_value("Network", json_object_get(context, "network"));
    show_value("Other hosts", json_object_get(context, "other_hosts"));
    show_value("Uses secrets", json_object_get(context, "placeholders"));
    show_value("Holds secrets", json_object_get(context, "env_secrets"));
    show_value("Secrets", json_object_get(context, "secrets"));
    const char *path = NULL;
    json_t *fingerprint = NULL;
    json_object_foreach (json_object_get(context, "files"), path, fingerprint) {
        show_field("Pinned", PRINT_PLAIN, slice_of(path));
    }
}
