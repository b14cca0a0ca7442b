/* `assent queue`. */
#include <inttypes.h>

#include "gateway/cli/client.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/cli/show.h"
#include "gateway/render/outcome.h"

#define DEFAULT_LIMIT 200
#define LARGEST_LIMIT 1000000
#define LARGEST_PAGE 500

static void append_count(struct buffer *out, int64_t count, const char *one, const char *many)
{
    if (count > 0) {
        buffer_printf(out, "%s%" PRId64 " %s", out->length > 0 ? ", " : "[", count,
                      count == 1 ? one : many);
    }
}

/* "[2 files +10 -3, 1 commit applied; runs later: ci] ", or nothing. */
static void append_counts(struct buffer *out, const json_t *action)
{
    int64_t folders = json_get_integer(action, "changed_folders");
    append_count(out, json_get_integer(action, "changed_files") - folders, "file", "files");
    append_count(out, folders, "folder", "folders");
    int64_t added = json_get_integer(action, "added_lines");
    int64_t removed = json_get_integer(action, "removed_lines");
    if (out->length > 0 && added + removed > 0) {
        buffer_printf(out, " +%" PRId64 " -%" PRId64, added, removed);
    }
    append_count(out, json_get_integer(action, "new_commits"), "commit", "commits");
    append_count(out, json_get_integer(action, "moved_refs"), "ref", "refs");
    append_count(out, json_get_integer(action, "staged_files"), "staged", "staged");
    if (out->length == 0) {
        return;
    }
    const json_t *applied = json_object_get(action, "applied");
    const char *lost = outcome_view_is_submission(action) ? " not applied" : " dropped";
    const char *fate = json_is_true(applied) ? " applied" : json_is_false(applied) ? lost : "";
    buffer_append_text(out, json_get_boolean(action, "run_failed") ? " of a failed run" : fate);
    const char *separator = "; runs later: ";
    const char *reason = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(action, "runs_later"), reason, count) {
        buffer_printf(out, "%s%s", separator, reason);
        separator = ", ";
    }
    buffer_append_text(out, "] ");
}

static enum status push_row(json_t *rows, const json_t *action, struct error *error)
{
    AUTO_BUFFER struct buffer summary = buffer_make(MIB);
    append_counts(&summary, action);
    buffer_append(&summary, json_get_slice(action, "summary"));
    const char *run = json_get_text(json_object_get(action, "made_by"), "summary");
    if (run != NULL) {
        buffer_printf(&summary, " [from: %s]", run);
    }
    TRY(buffer_check(&summary, error));
    json_t *row = json_copy((json_t *)action);
    TRY(json_push(rows, row, error));
    TRY(json_put(row, "status", json_string(outcome_word_of(action).text), error));
    TRY(json_put(row, "time_left", json_string(show_time_left(action, "expires_at").text), error));
    return json_put(row, "what", json_string(buffer_text(&summary)), error);
}

static enum status print_queue(const json_t *listing, const char *status, struct error *error)
{
    static const char *const waiting[] = {"id", "agent", "tool", "time_left", "what", NULL};
    static const char *const any[] = {"id", "agent", "tool", "status", "what", NULL};
    const json_t *actions = json_object_get(listing, "actions");
    if (json_array_size(actions) == 0) {
        print_styled(stdout, PRINT_PLAIN, "No action is %s.\n",
                     status == NULL ? "recorded" : status);
        return STATUS_OK;
    }
    AUTO_JSON json_t *rows = json_array();
    for (size_t at = 0; at < json_array_size(actions); at++) {
        TRY(push_row(rows, json_array_get(actions, at), error));
    }
    TRY(print_table(slice_is(slice_of(status), "pending") ? waiting : any, rows, error));
    if (json_get_text(listing, "next_cursor") != NULL) {
        print_styled(stdout, PRINT_WARNING, "There are older ones; raise --limit to see them.\n");
    }
    return STATUS_OK;
}

static enum status append_parameter(struct buffer *query, const char *name, const char *value,
                                    struct error *error)
{
    if (value == NULL) {
        return STATUS_OK;
    }
    if (!text_is_name(slice_of(value), 255, "._:-")) {
        return fail(error, STATUS_INVALID, "no action has the %s \"%s\"", name, value);
    }
    buffer_printf(query, "&%s=%s", name, value);
    return buffer_check(query, error);
}

static enum status queue(struct cli_call *call, struct error *error)
{
    uint64_t limit = DEFAULT_LIMIT;
    if (cli_has(call, "limit") &&
        (!slice_to_unsigned(slice_of(cli_value(call, "limit")), LARGEST_LIMIT, &limit) ||
         limit == 0)) {
        return cli_misuse(call, error, "--limit is a number from 1 to %d", LARGEST_LIMIT);
    }
    const char *status = cli_has(call, "status") ? cli_value(call, "status") : "pending";
    status = strcmp(status, "all") == 0 ? NULL : status;
    AUTO_BUFFER struct buffer query = buffer_make(KIB);
    TRY(append_parameter(&query, "view", cli_has(call, "json") ? NULL : "summary", error));
    TRY(append_parameter(&query, "status", status, error));
    TRY(append_parameter(&query, "agent", cli_value(call, "agent"), error));
    TRY(append_parameter(&query, "tool", cli_value(call, "tool"), error));
    TRY(append_parameter(&query, "parent", cli_value(call, "parent"), error));

    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_PERSON, &client, error));
    AUTO_JSON json_t *actions = json_array();
    AUTO_JSON json_t *page = NULL;
    do {
        uint64_t wanted = limit - json_array_size(actions);
        TRY(client_call(&client, NULL, &page, error, "/v1/actions?limit=%" PRIu64 "&cursor=%s%s",
                        wanted < LARGEST_PAGE ? wanted : LARGEST_PAGE,
                        json_get_slice(page, "next_cursor").data, buffer_text(&query)));
        if (json_array_extend(actions, json_object_get(page, "actions")) != 0) {
            return fail_memory(error);
        }
    } while (json_get_text(page, "next_cursor") != NULL && json_array_size(actions) < limit);
    TRY(json_put(page, "actions", TAKE(actions), error));
    return cli_has(call, "json") ? print_json(page, error) : print_queue(page, status, error);
}

const struct cli_command COMMAND_QUEUE = {
    .name = "queue",
    .summary = "List the actions that wait for approval",
    .options = {{.name = "status", .value = "S", .help = "another status than pending, or `all`"},
                {.name = "agent", .value = "NAME", .help = "only this agent's"},
                {.name = "tool", .value = "NAME", .help = "only this tool's"},
                {.name = "parent", .value = "ID", .help = "only the requests of this run's code"},
                {.name = "limit", .value = "N", .help = "the newest so many; default 200"},
                CLI_OPTION_JSON},
    .run = queue,
};
