#include "gateway/cli/show_requests.h"

#include <inttypes.h>

#include "gateway/cli/show_text.h"
#include "gateway/render/outcome.h"
#include "gateway/render/request_text.h"

#define MOST_LISTED 100

static void show_headers(json_t *headers)
{
    AUTO_BUFFER struct buffer lines = buffer_make(SHOW_LARGEST_TEXT);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (headers, name, value) {
        buffer_printf(&lines, "%s: %s\n", name, json_slice(value).data);
    }
    show_block(slice_of("headers"), buffer_slice(&lines));
}

static void show_run(const json_t *run)
{
    const json_t *args = json_object_get(run, "args");
    bool is_command = json_get_text(args, "command") != NULL;
    struct error title;
    error_set(&title, "made by this %s (%s, %s)", is_command ? "command" : "code",
              json_get_slice(run, "id").data, json_get_slice(run, "status").data);
    show_block(slice_of(title.message), json_is_object(args)
                                            ? json_get_slice(args, is_command ? "command" : "code")
                                            : slice_of("(erased)"));
    show_value("Agent says", json_object_get(run, "reason"));
}

/* The request comes last, so that it is on the screen when the question is asked. */
void show_request_by_code(const json_t *action)
{
    const json_t *args = json_object_get(action, "args");
    show_run(json_object_get(action, "made_by"));
    show_headers(json_object_get(args, "headers"));
    show_block(slice_of("body"), json_get_slice(args, "body"));
    AUTO_BUFFER struct buffer text = buffer_make(SHOW_LARGEST_TEXT);
    request_text_append_refs(&text, json_object_get(args, "refs"));
    show_block(slice_of("the push"), buffer_slice(&text));
    putchar('\n');
    buffer_reset(&text);
    buffer_printf(&text, "%s %s", json_get_slice(args, "method").data,
                  json_get_slice(args, "url").data);
    show_field("Request", PRINT_STRONG, slice_trim(buffer_slice(&text)));
    show_list("Push options", PRINT_WARNING, json_object_get(args, "push_options"));
    if (json_get_text(args, "body_sha256") != NULL) {
        buffer_reset(&text);
        buffer_printf(&text, "%" PRId64 " bytes, SHA-256 %s", json_get_integer(args, "body_bytes"),
                      json_get_text(args, "body_sha256"));
        show_field("Body", PRINT_PLAIN, buffer_slice(&text));
        if (json_array_size(json_object_get(action, "needs")) > 0) {
            buffer_reset(&text);
            buffer_printf(&text, "assent show %s --body > FILE", json_get_slice(action, "id").data);
            show_field("  to save it", PRINT_PLAIN, buffer_slice(&text));
        }
    }
    show_list("With secrets", PRINT_WARNING,
              json_object_get(json_object_get(action, "context"), "secrets"));
    show_value("Sent by run", json_object_get(action, "used_by"));
    show_field("Note", PRINT_WARNING, json_get_slice(action, "approving"));
}

static void append_listed(struct buffer *lines, const json_t *request)
{
    text_append_visible(lines, json_get_slice(request, "method"), TEXT_ONE_LINE);
    buffer_append_byte(lines, ' ');
    text_append_visible(lines, json_get_slice(request, "url"), TEXT_ONE_LINE);
    if (json_get_text(request, "refused") != NULL) {
        buffer_append_text(lines, "  refused: ");
        text_append_visible(lines, json_get_slice(request, "refused"), TEXT_ONE_LINE);
    } else if (json_get_integer(request, "status") != 0) {
        buffer_printf(lines, "  HTTP %" PRId64, json_get_integer(request, "status"));
    }
    if (json_get_integer(request, "count") > 1) {
        buffer_printf(lines, " (%" PRId64 " times)", json_get_integer(request, "count"));
    }
    buffer_append_byte(lines, '\n');
}

static void show_hosts(const json_t *hosts)
{
    show_list("Hosts reached", PRINT_PLAIN, json_object_get(hosts, "contacted"));
    show_list("Hosts refused", PRINT_WARNING, json_object_get(hosts, "refused"));
    if (json_get_boolean(hosts, "refused_more")) {
        show_field("Hosts refused", PRINT_WARNING, slice_of("and more"));
    }
    AUTO_BUFFER struct buffer lines = buffer_make(SHOW_LARGEST_TEXT);
    size_t index = 0;
    json_t *request = NULL;
    json_array_foreach (json_object_get(hosts, "requests"), index, request) {
        if (json_get_text(request, "action") == NULL) {
            append_listed(&lines, request);
        }
    }
    show_block(slice_of("requests to inspected hosts"), buffer_slice(&lines));
    show_value("Not listed", json_object_get(hosts, "requests_more"));
}

enum status show_requests_of_run(struct client *client, const json_t *run, struct error *error)
{
    show_hosts(json_object_get(run, "hosts"));
    const json_t *network = json_object_get(json_object_get(run, "context"), "network");
    if (network == NULL || slice_is(json_slice(network), "none") ||
        !slice_is(json_get_slice(run, "enforcement"), "sandbox")) {
        return STATUS_OK;
    }
    const char *id = json_get_slice(run, "id").data;
    AUTO_JSON json_t *page = NULL;
    TRY(client_call(client, NULL, &page, error, "/v1/actions?view=summary&limit=%d&parent=%s",
                    MOST_LISTED, id));
    const json_t *actions = json_object_get(page, "actions");
    AUTO_BUFFER struct buffer lines = buffer_make(SHOW_LARGEST_TEXT);
    for (size_t at = json_array_size(actions); at-- > 0;) {
        const json_t *request = json_array_get(actions, at);
        buffer_printf(&lines, "%s  %-9s  %s\n", json_get_slice(request, "id").data,
                      outcome_word_of(request).text, json_get_slice(request, "summary").data);
    }
    show_block(slice_of("requests that are actions of their own"), buffer_slice(&lines));
    if (json_get_text(page, "next_cursor") != NULL) {
        print_styled(stdout, PRINT_WARNING,
                     "For earlier ones: assent queue --status all --parent %s\n", id);
    }
    return STATUS_OK;
}
