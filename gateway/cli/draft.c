/* `assent draft list`, `show`, `submit`, `update`, `stop` and `discard`. */
#include <inttypes.h>

#include "gateway/cli/agent_call.h"
#include "gateway/cli/client.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/draft_person.h"
#include "gateway/cli/print.h"
#include "gateway/cli/show.h"
#include "gateway/cli/show_calls.h"
#include "gateway/render/git_text.h"
#include "gateway/render/outcome.h"

static bool is_set(const char *variable)
{
    return slice_trim(slice_of(getenv(variable))).length > 0;
}

static enum status list(struct cli_call *call, struct error *error)
{
    static const char *const for_agent[] = {"name", "state", "used_at", "submissions", NULL};
    static const char *const for_person[] = {"id",      "agent",     "name", "state",
                                             "used_at", "workspace", NULL};
    bool is_agent = is_set("ASSENT_TOKEN") && !is_set("ASSENT_USER_TOKEN");
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(is_agent ? CLIENT_AGENT : CLIENT_PERSON, &client, error));
    AUTO_JSON json_t *reply = NULL;
    TRY(client_call(&client, NULL, &reply, error, "/v1/drafts"));
    return cli_has(call, "json") ? print_json(reply, error)
                                 : print_table(is_agent ? for_agent : for_person,
                                               json_object_get(reply, "drafts"), error);
}

static const char *operand_of(const struct cli_call *call)
{
    return call->operands.count > 0 ? call->operands.items[0] : NULL;
}

static enum status call_tool(struct cli_call *call, struct agent_call asked, struct error *error)
{
    asked.draft = operand_of(call);
    if (asked.draft != NULL && cli_has(call, "draft")) {
        return cli_misuse(call, error, "name the draft once, with or without --draft");
    }
    return agent_call_run(call, &asked, error);
}

static void print_paths(const char *label, const json_t *paths)
{
    for (size_t at = 0; at < json_array_size(paths); at++) {
        print_styled(stdout, PRINT_WARNING, "%s: ", label);
        print_visible(stdout, PRINT_PLAIN, json_slice(json_array_get(paths, at)), TEXT_ONE_LINE);
        putchar('\n');
    }
}

static enum status print_shown(const json_t *action, struct error *error)
{
    const json_t *result = json_object_get(action, "result");
    if (outcome_is_success(action) && !outcome_view_has_changes(result)) {
        puts("The draft has no changes to submit.");
    }
    TRY(show_change_set(result, error));
    show_draft_processes(result);
    return STATUS_OK;
}

static enum status show(struct cli_call *call, struct error *error)
{
    const char *named = operand_of(call) != NULL ? operand_of(call) : cli_value(call, "draft");
    if (draft_person_is_meant(call, named)) {
        return draft_person_show(call, named != NULL ? named : "main", error);
    }
    AUTO_JSON json_t *args = json_pack("{ss*}", "path", cli_value(call, "path"));
    return call_tool(call, (struct agent_call){"show_draft", args, .print = print_shown}, error);
}

static enum status print_submitted(const json_t *action, struct error *error)
{
    print_paths("Conflict", json_object_get(action, "conflicts"));
    if (!json_get_boolean(action, "applied")) {
        return STATUS_OK;
    }
    print_paths("Merged with a person's edit",
                json_object_get(json_object_get(action, "result"), "merged"));
    size_t count = json_array_size(json_object_get(action, "changes"));
    AUTO_BUFFER struct buffer text = buffer_make(16 * MIB);
    buffer_printf(&text, "Applied: %zu change%s to the workspace\n", count, count == 1 ? "" : "s");
    git_text_append_brief(&text, action, "Applied");
    git_text_append_left_out(&text, json_object_get(action, "left_out"), SIZE_MAX);
    TRY(buffer_check(&text, error));
    print_visible(stdout, PRINT_PLAIN, buffer_slice(&text), TEXT_MANY_LINES);
    return STATUS_OK;
}

static enum status submit(struct cli_call *call, struct error *error)
{
    AUTO_JSON json_t *args = json_pack("{ss}", "summary", cli_value(call, "summary"));
    if (args != NULL && cli_has(call, "path")) {
        TRY(json_put(args, "paths", json_from_strings(cli_values(call, "path")), error));
    }
    return call_tool(call,
                     (struct agent_call){"submit_draft", args, .print = print_submitted,
                                         .leaves_waiting = cli_has(call, "no-wait")},
                     error);
}

static enum status print_updated(const json_t *action, struct error *error)
{
    (void)error;
    int64_t count = json_get_integer(json_object_get(action, "result"), "updated");
    if (outcome_is_success(action)) {
        printf("The draft took in the workspace's changes to %" PRId64 " file%s.\n", count,
               count == 1 ? "" : "s");
    }
    print_paths("Conflict, now with markers", json_object_get(action, "conflicts"));
    return STATUS_OK;
}

static enum status update(struct cli_call *call, struct error *error)
{
    AUTO_JSON json_t *args = json_object();
    return call_tool(call, (struct agent_call){"update_draft", args, .print = print_updated},
                     error);
}

static enum status print_discarded(const json_t *action, struct error *error)
{
    (void)error;
    if (json_get_boolean(json_object_get(action, "result"), "discarded")) {
        puts("The draft is discarded.");
    }
    return STATUS_OK;
}

static enum status stop(struct cli_call *call, struct error *error)
{
    return operand_of(call) == NULL
               ? cli_misuse(call, error,
                            "name the draft to stop; `assent draft list` has their ids")
               : draft_person_stop(call, operand_of(call), error);
}

static enum status discard(struct cli_call *call, struct error *error)
{
    const char *named = operand_of(call) != NULL ? operand_of(call) : cli_value(call, "draft");
    if (named == NULL) {
        return cli_misuse(call, error, "name the draft to discard, such as main");
    }
    if (draft_person_is_meant(call, named)) {
        return draft_person_discard(call, named, error);
    }
    AUTO_JSON json_t *args = json_object();
    return call_tool(call, (struct agent_call){"discard_draft", args, .print = print_discarded},
                     error);
}

#define ON_ONE_DRAFT .operands = "[NAME]", .most_operands = 1

const struct cli_command COMMAND_DRAFT_LIST = {
    .name = "draft list",
    .summary = "List the open drafts",
    .details = "With ASSENT_USER_TOKEN, everybody's. With only ASSENT_TOKEN, that agent's own.",
    .options = {CLI_OPTION_JSON},
    .run = list,
};

const struct cli_command COMMAND_DRAFT_SHOW = {
    .name = "draft show",
    .operands = "[NAME|ID]",
    .most_operands = 1,
    .summary = "Show a draft's changes, commits and processes",
    .details =
        "With --agent, or a draft's id, this looks as a person (ASSENT_USER_TOKEN), and the\n"
        "agent notices nothing.",
    .options = {{.name = "path", .value = "PATH", .help = "only this file or folder"},
                {.name = "agent", .value = "NAME", .help = "whose draft it is"},
                AGENT_CALL_OPTIONS},
    .run = show,
};

const struct cli_command COMMAND_DRAFT_SUBMIT = {
    .name = "draft submit",
    ON_ONE_DRAFT,
    .summary = "Submit a draft for review",
    .details = "Waits for the review, and exits 1 unless the draft was applied or had nothing to\n"
               "submit. Interrupting the wait cancels the submission. The draft stays either way.",
    .options = {{.name = "summary",
                 .value = "TEXT",
                 .help = "what was done, for the approver",
                 .required = true},
                {.name = "path",
                 .value = "PATH",
                 .help = "submit only this file or folder, and no commits",
                 .repeats = true},
                {.name = "no-wait", .help = "return as soon as people have been asked"},
                AGENT_CALL_OPTIONS},
    .run = submit,
};

const struct cli_command COMMAND_DRAFT_UPDATE = {
    .name = "draft update",
    ON_ONE_DRAFT,
    .summary = "Merge into a draft what has changed in the workspace",
    .options = {AGENT_CALL_OPTIONS},
    .run = update,
};

const struct cli_command COMMAND_DRAFT_STOP = {
    .name = "draft stop",
    .operands = "NAME|ID",
    .most_operands = 1,
    .summary = "End a draft's calls and processes, and keep its files",
    .details = "For the agent's owner, or an admin (ASSENT_USER_TOKEN). A name needs --agent.",
    .options = {{.name = "agent", .value = "NAME", .help = "whose draft it is"},
                {.name = "comment", .value = "TEXT", .help = "for the agent and the log"},
                CLI_OPTION_JSON},
    .run = stop,
};

const struct cli_command COMMAND_DRAFT_DISCARD = {
    .name = "draft discard",
    .operands = "NAME|ID",
    .most_operands = 1,
    .summary = "Throw a draft away, with all its work that has not been applied",
    .details =
        "With --agent, or a draft's id, this acts as a person (ASSENT_USER_TOKEN), who must\n"
        "be the agent's owner or an admin.",
    .options = {{.name = "agent", .value = "NAME", .help = "whose draft it is"},
                AGENT_CALL_OPTIONS},
    .run = discard,
};
