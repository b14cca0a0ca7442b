/* `assent approve`, `reject`, `edit` and `cancel`. */
#include <inttypes.h>
#include <termios.h>

#include "approvals/model/id.h"
#include "base/file.h"
#include "gateway/cli/client.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/show.h"
#include "gateway/cli/show_text.h"
#include "gateway/http/server.h"
#include "gateway/render/change_words.h"
#include "gateway/render/needs_text.h"
#include "gateway/render/outcome.h"

#define SHORTEST_COMMIT_ID 7

static enum status put_text(json_t *body, const char *key, const char *text, struct error *error)
{
    return text == NULL ? STATUS_OK : json_put(body, key, json_from_bytes(slice_of(text)), error);
}

/* The vote at this gate that offers a grant, or NULL. */
static const json_t *grant_offer_in(const json_t *action)
{
    size_t index = 0;
    json_t *vote = NULL;
    json_array_foreach (json_object_get(action, "votes"), index, vote) {
        if (json_is_object(json_object_get(vote, "grant")) &&
            json_same(json_object_get(vote, "gate"), json_object_get(action, "gate"))) {
            return vote;
        }
    }
    return NULL;
}

static void warn_of_grant_offer(const json_t *offer)
{
    const json_t *terms = json_object_get(offer, "grant");
    AUTO_BUFFER struct buffer options = buffer_make(MIB);
    buffer_printf(&options, "--grant-for %s", json_get_slice(terms, "for").data);
    if (json_get_integer(terms, "uses") != 0) {
        buffer_printf(&options, " --grant-uses %" PRId64, json_get_integer(terms, "uses"));
    }
    if (json_object_get(terms, "match") != NULL) {
        AUTO_BUFFER struct buffer match = buffer_make(MIB);
        json_append(&match, json_object_get(terms, "match"));
        buffer_append_text(&options, " --grant-match '");
        struct slice part;
        for (struct slice rest = buffer_slice(&match); rest.length > 0;) {
            bool has_quote = slice_cut(&rest, '\'', &part);
            buffer_printf(&options, "%.*s%s", SLICE_PRINT(part), has_quote ? "\\u0027" : "'");
        }
    }
    print_styled(stdout, PRINT_WARNING,
                 "\n%s offered a grant, which this approval drops. To give it too, add:\n  %s",
                 json_get_slice(offer, "user").data, buffer_text(&options));
}

/* A long diff has scrolled the heading away by now. */
static enum status recall(const json_t *action, const struct showing *showing, bool was_left,
                          struct error *error)
{
    const json_t *totals = json_object_get(action, "change_totals");
    if (json_get_integer(totals, "files") > 0) {
        AUTO_BUFFER struct buffer words = buffer_make(KIB);
        change_words_append_totals(&words, totals);
        putchar('\n');
        show_field("Changes", PRINT_PLAIN, buffer_slice(&words));
    }
    TRY(show_risks(action, error));
    if (show_failed_exit_code(action) != 0) {
        print_styled(stdout, PRINT_BAD, "\nThe run failed, so its changes may be unfinished.");
    }
    if (showing->has_cut) {
        print_styled(stdout, PRINT_WARNING,
                     "\nPart of the change could not be shown. Approval applies that too.");
    }
    if (was_left) {
        print_styled(stdout, PRINT_WARNING, "\nYou left the pager before the end.");
    }
    return STATUS_OK;
}

/* Shows the action, asks, and gives the digest of just what was shown. */
static enum status confirm(struct client *client, const char *id, const char *question,
                           json_t *body, struct error *error)
{
    AUTO_JSON json_t *action = NULL;
    AUTO_SHOWING struct showing showing = {.client = client, .id = id};
    TRY(show_load(&showing, &action, error));
    if (!slice_is(json_get_slice(action, "status"), "pending")) {
        return fail(error, STATUS_CONFLICT, "the action is %s, not pending",
                    json_get_slice(action, "status").data);
    }
    bool was_left = false;
    TRY(show_action(&showing, action, isatty(STDIN_FILENO), &was_left, error));
    TRY(recall(action, &showing, was_left, error));
    if (grant_offer_in(action) != NULL && json_object_get(body, "grant") == NULL &&
        json_object_get(body, "args") == NULL) {
        warn_of_grant_offer(grant_offer_in(action));
    }
    /* What was typed before the action could be read is no answer. */
    if (isatty(STDIN_FILENO)) {
        tcflush(STDIN_FILENO, TCIFLUSH);
    }
    print_styled(stdout, PRINT_STRONG, "\n%s [y/N] ", question);
    fflush(stdout);
    char line[16] = "";
    struct slice answer = slice_trim(slice_of(fgets(line, sizeof line, stdin)));
    if (!slice_is(answer, "y") && !slice_is(answer, "Y") && !slice_is(answer, "yes")) {
        fputs(strchr(line, '\n') == NULL ? "\n" : "", stdout);
        return fail(error, STATUS_CONFLICT, "nothing was sent; answer y, or give --digest");
    }
    return put_text(body, "digest", json_get_text(action, "digest"), error);
}

static void say_where_it_stands(const json_t *action)
{
    const char *status = json_get_slice(action, "status").data;
    print_styled(stdout, PRINT_PLAIN, "%s is %s", json_get_slice(action, "id").data, status);
    if (strcmp(status, "pending") == 0) {
        AUTO_BUFFER struct buffer requirements = buffer_make(MIB);
        needs_text_append(&requirements, action);
        print_styled(stdout, PRINT_PLAIN, "; in all it needs %s", buffer_text(&requirements));
    }
    fputs(strcmp(status, "running") == 0 && json_get_text(action, "stopped_by") != NULL
              ? ", and has been asked to stop.\n"
              : ".\n",
          stdout);
    if (json_is_false(json_object_get(action, "applied"))) {
        print_styled(stdout, PRINT_PLAIN,
                     outcome_view_is_submission(action) ? "Nothing was applied.\n"
                                                        : "Its changes were dropped.\n");
    }
    if (json_get_text(action, "granted") != NULL) {
        print_styled(stdout, PRINT_PLAIN, "Its grant is %s.\n", json_get_text(action, "granted"));
    } else if (grant_offer_in(action) != NULL && strcmp(status, "pending") != 0) {
        print_styled(stdout, PRINT_PLAIN, "The grant that %s offered was not given.\n",
                     json_get_slice(grant_offer_in(action), "user").data);
    }
}

/* `question`, unless NULL, is asked if there is no --digest. */
/* Takes "COMMIT:" or "staged:" off a note's path, and names that list of files as its `part`. */
static enum status find_part(const json_t *action, json_t *note, struct error *error)
{
    struct slice path = json_get_slice(note, "path");
    struct slice prefix;
    slice_cut(&path, ':', &prefix);
    const char *list = slice_is(prefix, "staged") ? "staged" : "commits";
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(action, list), index, item) {
        if (slice_is(prefix, "staged") ||
            (prefix.length >= SHORTEST_COMMIT_ID &&
             slice_equal(slice_upto(json_get_slice(item, "id"), prefix.length), prefix))) {
            TRY(json_put(note, "part", json_sprintf("%s/%zu", list, index), error));
            return json_put(note, "path", json_from_bytes(path), error);
        }
    }
    return STATUS_OK;
}

static enum status find_parts(struct client *client, const char *id, json_t *notes,
                              struct error *error)
{
    AUTO_JSON json_t *action = NULL;
    size_t index = 0;
    json_t *note = NULL;
    json_array_foreach (notes, index, note) {
        if (strchr(json_get_slice(note, "path").data, ':') == NULL) {
            continue;
        }
        if (action == NULL) {
            TRY(client_call(client, NULL, &action, error, "/v1/actions/%s?view=outline", id));
        }
        TRY(find_part(action, note, error));
    }
    return STATUS_OK;
}

static enum status send_verb(const struct cli_call *call, json_t *body, const char *question,
                             struct error *error)
{
    const char *id = NULL;
    if (body == NULL) {
        return fail_memory(error);
    }
    TRY(client_read_id(call->operands.items[0], ID_ACTION, &id, error));
    AUTO_CLIENT struct client client = {0};
    TRY(client_open(CLIENT_PERSON, &client, error));
    TRY(put_text(body, "comment", cli_value(call, "comment"), error));
    TRY(put_text(body, "digest", cli_value(call, "digest"), error));
    TRY(find_parts(&client, id, json_object_get(body, "notes"), error));
    if (question != NULL && !cli_has(call, "digest")) {
        TRY(confirm(&client, id, question, body, error));
    }
    AUTO_JSON json_t *action = NULL;
    TRY(client_call(&client, body, &action, error, "/v1/actions/%s/%s%s", id, call->command->name,
                    cli_has(call, "json") ? "" : "?view=outline"));
    if (cli_has(call, "json")) {
        return print_json(action, error);
    }
    say_where_it_stands(action);
    return STATUS_OK;
}

static enum status put_grant(struct cli_call *call, json_t *body, struct error *error)
{
    json_t *grant = json_object();
    TRY(json_put(body, "grant", grant, error));
    TRY(put_text(grant, "for", cli_value(call, "grant-for"), error));
    uint64_t uses = 0;
    if (cli_has(call, "grant-uses")) {
        if (!slice_to_unsigned(slice_of(cli_value(call, "grant-uses")), INT32_MAX, &uses)) {
            return cli_misuse(call, error, "--grant-uses takes a number");
        }
        TRY(json_put(grant, "uses", json_integer((json_int_t)uses), error));
    }
    json_t *match = NULL;
    if (!cli_has(call, "grant-match")) {
        return STATUS_OK;
    }
    if (json_parse_strict(slice_of(cli_value(call, "grant-match")), &match, error) != STATUS_OK) {
        return cli_misuse(call, error, "--grant-match: %s", error->message);
    }
    return json_put(grant, "match", match, error);
}

static enum status approve(struct cli_call *call, struct error *error)
{
    AUTO_JSON json_t *body = json_object();
    bool grants =
        cli_has(call, "grant-for") || cli_has(call, "grant-uses") || cli_has(call, "grant-match");
    if (grants) {
        TRY(put_grant(call, body, error));
    }
    return send_verb(call, body, grants ? "Approve this, and give the grant?" : "Approve this?",
                     error);
}

/* PATH:LINE:TEXT. The path ends at the first colon that such a LINE follows, so it may hold others.
 */
static enum status push_note(struct cli_call *call, json_t *notes, const char *given,
                             struct error *error)
{
    for (const char *colon = strchr(given, ':'); colon != NULL; colon = strchr(colon + 1, ':')) {
        bool is_old = colon[1] == '-';
        const char *number = colon + 1 + is_old;
        struct slice digits = slice_make(number, strspn(number, "0123456789"));
        uint64_t line = 0;
        if (number[digits.length] != ':' ||
            !(slice_to_unsigned(digits, INT32_MAX, &line) || colon[1] == ':')) {
            continue;
        }
        struct slice path = slice_make(given, (size_t)(colon - given));
        path = slice_from(path, slice_starts_with(path, "./") ? strlen("./") : 0);
        json_t *note = json_pack("{so so ss*}", "path", json_from_bytes(path), "text",
                                 json_from_bytes(slice_trim(slice_of(number + digits.length + 1))),
                                 "side", is_old ? "old" : NULL);
        TRY(json_push(notes, note, error));
        return digits.length == 0 ? STATUS_OK
                                  : json_put(note, "line", json_integer((json_int_t)line), error);
    }
    return cli_misuse(call, error, "--note takes PATH:LINE:TEXT, or PATH::TEXT for a whole file");
}

static enum status reject(struct cli_call *call, struct error *error)
{
    AUTO_JSON json_t *body = json_object();
    const struct string_list *given = cli_values(call, "note");
    TRY(given->count == 0 ? STATUS_OK : json_put(body, "notes", json_array(), error));
    for (size_t at = 0; at < given->count; at++) {
        TRY(push_note(call, json_object_get(body, "notes"), given->items[at], error));
    }
    return send_verb(call, body, NULL, error);
}

static enum status send_plain(struct cli_call *call, struct error *error)
{
    AUTO_JSON json_t *body = json_object();
    return send_verb(call, body, NULL, error);
}

static enum status edit(struct cli_call *call, struct error *error)
{
    json_t *args = NULL;
    AUTO_BUFFER struct buffer text = buffer_make(HTTP_BODY_LIMIT);
    const char *given = cli_value(call, "args");
    if (given[0] == '@') {
        TRY(file_read(given + 1, &text, error));
    }
    if (json_parse_strict(given[0] == '@' ? buffer_slice(&text) : slice_of(given), &args, error) !=
        STATUS_OK) {
        return cli_misuse(call, error, "--args: %s", error->message);
    }
    AUTO_JSON json_t *body = json_pack("{so}", "args", args);
    return send_verb(call, body, "Replace this with your arguments?", error);
}

#define ON_ONE_ACTION .operands = "ID", .fewest_operands = 1, .most_operands = 1
#define OPTION_COMMENT                                                          \
    {                                                                           \
        .name = "comment", .value = "TEXT", .help = "for the agent and the log" \
    }
#define OPTION_DIGEST                                                                         \
    {                                                                                         \
        .name = "digest", .value = "DIGEST", .help = "that of the action as you have read it" \
    }

const struct cli_command COMMAND_APPROVE = {
    .name = "approve",
    ON_ONE_ACTION,
    .summary = "Show an action, and approve it",
    .details = "Pages through the action as `assent show` does, and then asks, unless --digest is\n"
               "given. With any --grant option, calls like this one are allowed from now on,\n"
               "provided that a whole quorum gives the same grant.",
    .options = {OPTION_DIGEST,
                OPTION_COMMENT,
                {.name = "grant-for", .value = "SPAN", .help = "default 1h, at most 7d"},
                {.name = "grant-uses", .value = "N", .help = "default any number"},
                {.name = "grant-match",
                 .value = "JSON",
                 .help = "such as {\"command\": \"make test *\"}; default these very arguments"},
                CLI_OPTION_JSON},
    .run = approve,
};

const struct cli_command COMMAND_REJECT = {
    .name = "reject",
    ON_ONE_ACTION,
    .summary = "Reject an action",
    .details =
        "A note's LINE is as `assent show` numbers it. Write -LINE for a line that is\n"
        "removed, and leave it empty for a note on the whole file. For a file of a commit or\n"
        "of git's index, PATH is COMMIT:PATH or staged:PATH.",
    .options = {OPTION_COMMENT,
                {.name = "note",
                 .value = "PATH:LINE:TEXT",
                 .help = "for the agent, on a changed file",
                 .repeats = true},
                OPTION_DIGEST,
                CLI_OPTION_JSON},
    .run = reject,
};

const struct cli_command COMMAND_EDIT = {
    .name = "edit",
    ON_ONE_ACTION,
    .summary = "Replace a held action with a corrected one",
    .details =
        "The new action is decided afresh. If it needs approval, that must be somebody else's.",
    .options = {{.name = "args",
                 .value = "JSON|@FILE",
                 .help = "all of the new arguments",
                 .required = true},
                OPTION_COMMENT,
                OPTION_DIGEST,
                CLI_OPTION_JSON},
    .run = edit,
};

const struct cli_command COMMAND_CANCEL = {
    .name = "cancel",
    ON_ONE_ACTION,
    .summary = "Cancel an action, as an admin or its agent's owner",
    .options = {OPTION_COMMENT, CLI_OPTION_JSON},
    .run = send_plain,
};
