#include "gateway/cli/show_calls.h"

#include <inttypes.h>

#include "gateway/cli/show_text.h"

#define MOST_COMMANDS 500

static void show_command(const json_t *call)
{
    const json_t *code = json_object_get(call, "exit_code");
    struct error outcome;
    if (json_is_integer(code)) {
        error_set(&outcome, "exit %" PRId64, (int64_t)json_integer_value(code));
    } else {
        error_set(&outcome, "%s", json_get_slice(call, "status").data);
    }
    bool has_succeeded = slice_is(json_get_slice(call, "status"), "succeeded");
    print_styled(stdout, has_succeeded ? PRINT_GOOD : PRINT_BAD, "%11s", outcome.message);
    struct slice text = slice_trim(json_get_slice(call, "text"));
    text = text.length > 0 ? text : json_get_slice(call, "summary");
    text = text.length > 0 ? text : slice_of("(erased)");
    for (int indent = 0; text.length > 0; indent = 11) {
        struct slice line = text_take_line(&text);
        print_styled(stdout, PRINT_FAINT, "%*s | ", indent, "");
        print_visible(stdout, PRINT_PLAIN, line, TEXT_MANY_LINES);
    }
    putchar('\n');
}

enum status show_draft_calls(struct client *client, const char *kind, const char *id,
                             struct error *error)
{
    AUTO_JSON json_t *page = NULL;
    AUTO_JSON json_t *hosts = NULL;
    TRY(client_call(client, NULL, &page, error, "/v1/%s/%s/calls?limit=%d", kind, id,
                    MOST_COMMANDS));
    TRY(client_call(client, NULL, &hosts, error, "/v1/%s/%s/hosts", kind, id));
    const json_t *calls = json_object_get(page, "calls");
    const json_t *totals = json_object_get(page, "totals");
    int64_t count = json_get_integer(totals, "commands");
    print_styled(stdout, PRINT_STRONG, "\nIt ran %" PRId64 " command%s since %s", count,
                 count == 1 ? "" : "s", json_get_slice(json_object_get(page, "since"), "at").data);
    if (json_get_integer(totals, "failed_commands") > 0) {
        print_styled(stdout, PRINT_STRONG, ", of which %" PRId64 " failed",
                     json_get_integer(totals, "failed_commands"));
    }
    if (json_get_text(page, "next_cursor") != NULL) {
        print_styled(stdout, PRINT_WARNING, ". These are the last %zu; the dashboard has all",
                     json_array_size(calls));
    }
    putchar('\n');
    for (size_t at = json_array_size(calls); at-- > 0;) {
        show_command(json_array_get(calls, at));
    }
    putchar('\n');
    if (json_array_size(json_object_get(hosts, "contacted")) == 0) {
        show_field("Hosts reached", PRINT_PLAIN, slice_of("none"));
    }
    show_list("Hosts reached", PRINT_PLAIN, json_object_get(hosts, "contacted"));
    show_list("Hosts refused", PRINT_WARNING, json_object_get(hosts, "refused"));
    if (json_get_boolean(hosts, "incomplete")) {
        show_field("Hosts", PRINT_WARNING, slice_of("there may have been more"));
    }
    return STATUS_OK;
}

void show_draft_processes(const json_t *result)
{
    size_t index = 0;
    json_t *process = NULL;
    json_array_foreach (json_object_get(result, "processes"), index, process) {
        print_styled(stdout, PRINT_FAINT, "%sRunning: %" PRId64 " ", index == 0 ? "\n" : "",
                     json_get_integer(process, "pid"));
        print_visible(stdout, PRINT_PLAIN, json_get_slice(process, "command"), TEXT_ONE_LINE);
        putchar('\n');
    }
}
