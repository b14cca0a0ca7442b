/* `assent audit erase`, and the legal holds that stand in its way. */
#include <inttypes.h>

#include "approvals/queue/admin.h"
#include "approvals/retention/legal_holds.h"
#include "base/units.h"
#include "gateway/admin/erase.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"

#define COMMENT_LIMIT (4 * KIB)

static enum status check_one_of(struct cli_call *call, const char *const options[4],
                                struct error *error)
{
    int count = 0;
    for (size_t at = 0; at < 4; at++) {
        count += cli_has(call, options[at]);
    }
    return count == 1 ? STATUS_OK
                      : cli_misuse(call, error, "give one of --%s, --%s, --%s and --%s", options[0],
                                   options[1], options[2], options[3]);
}

/* The id of what --action, --agent or --user names. */
static enum status find_subject(const struct state *state, const char *option, const char *name,
                                struct id *id, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    if (strcmp(option, "action") == 0) {
        AUTO_ACTION struct action action = {0};
        TRY(queue_load(&transaction, name, &action, error));
        *id = action.id;
        return STATUS_OK;
    }
    const struct principal *found = NULL;
    TRY(admin_find_principal(transaction.snapshot,
                             strcmp(option, "agent") == 0 ? PRINCIPAL_AGENT : PRINCIPAL_USER, name,
                             &found, error));
    *id = found->id;
    return STATUS_OK;
}

static enum status read_cutoff(struct cli_call *call, int64_t *before_ms, struct error *error)
{
    int64_t span_ms = 0;
    enum status status = STATUS_OK;
    if (cli_has(call, "before")) {
        status =
            clock_parse(slice_of(cli_value(call, "before")), CLOCK_DAY_START, before_ms, error);
    } else if (cli_has(call, "older-than")) {
        status = units_parse_duration(slice_of(cli_value(call, "older-than")), &span_ms, error);
        *before_ms = clock_wall_ms() - span_ms;
    } else {
        return STATUS_OK;
    }
    if (status == STATUS_OK && (*before_ms <= 0 || *before_ms > clock_wall_ms())) {
        status = fail(error, STATUS_INVALID, "that time lies in the future, or before 1970");
    }
    return status == STATUS_OK ? STATUS_OK : cli_misuse(call, error, "%s", error->message);
}

static enum status erase(struct cli_call *call, struct error *error)
{
    AUTO_ERASURE struct erasure erasure = {.actor = ACTOR_OPERATOR,
                                           .action = cli_value(call, "action"),
                                           .takes_drafts = cli_has(call, "drafts")};
    TRY(check_one_of(call, (const char *[]){"action", "user", "before", "older-than"}, error));
    TRY(read_cutoff(call, &erasure.before_ms, error));
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    struct id person;
    if (cli_has(call, "user")) {
        TRY(find_subject(&state, "user", cli_value(call, "user"), &person, error));
        erasure.person = person.text;
    }
    const struct eraser eraser = {&state, NULL};
    do {
        TRY(erase_step(&eraser, &erasure, error));
    } while (erasure.pass.next_record != 0);
    TRY(erase_finish(&eraser, error));
    if (cli_has(call, "json")) {
        AUTO_JSON json_t *shown = json_pack(
            "{sI sI sI sI sI}", "erased_records", (json_int_t)erasure.erased_records,
            "kept_actions", (json_int_t)erasure.kept_actions, "misdated_records",
            (json_int_t)erasure.pass.misdated_records, "erased_drafts",
            (json_int_t)erasure.erased_drafts, "kept_drafts", (json_int_t)erasure.kept_drafts);
        return print_json(shown, error);
    }
    printf("Erased content of %" PRId64 " records.\n", erasure.erased_records);
    if (erasure.kept_actions > 0) {
        printf("Kept %" PRId64
               " actions that are open, in use, under a legal hold or ended later.\n",
               erasure.kept_actions);
    }
    if (erasure.erased_drafts > 0) {
        printf("Discarded %" PRId64 " draft%s.\n", erasure.erased_drafts,
               erasure.erased_drafts == 1 ? "" : "s");
    }
    if (erasure.kept_drafts > 0) {
        printf("Kept %" PRId64 " draft%s, which may hold older content. %s\n", erasure.kept_drafts,
               erasure.kept_drafts == 1 ? "" : "s",
               erasure.takes_drafts ? "A draft stays while it is in use or under a legal hold."
                                    : "--drafts discards those that are unused since then.");
    }
    if (erasure.pass.misdated_records > 0) {
        printf("Kept %" PRId64 " records whose age is unknown, as a wrong clock dated them. "
               "--action erases those of an action.\n",
               erasure.pass.misdated_records);
    }
    return STATUS_OK;
}

const struct cli_command COMMAND_AUDIT_ERASE = {
    .name = "audit erase",
    .summary = "Erase the content of an action, a person, or all that is old",
    .details =
        "This cannot be undone. The records stay, and the log still verifies. Backups, exports\n"
        "and messages that were sent are out of its reach.",
    .options =
        {CLI_OPTION_DIR,
         {.name = "action", .value = "ID", .help = "its arguments, output, changes and artifacts"},
         {.name = "user", .value = "NAME", .help = "their name, accounts, comments and addresses"},
         {.name = "before", .value = "DATE", .help = "all that ended before this day or time"},
         {.name = "older-than", .value = "SPAN", .help = "the same, as in 90d"},
         {.name = "drafts", .help = "also discard its draft, or those unused for that long"},
         CLI_OPTION_JSON},
    .run = erase,
};

static enum status read_comment(struct cli_call *call, struct legal_hold_change *change,
                                struct error *error)
{
    change->comment = cli_value(call, "comment");
    struct slice comment = slice_of(change->comment);
    return comment.length <= COMMENT_LIMIT && text_is_valid(comment)
               ? STATUS_OK
               : cli_misuse(call, error, "--comment takes up to 4 KB of UTF-8");
}

static enum status place_hold(struct cli_call *call, struct error *error)
{
    static const char *const options[] = {"action", "agent", "user", "all"};
    struct id subject = id_from(LEGAL_HOLD_ALL);
    struct legal_hold_change change = {.subject = subject.text};
    TRY(check_one_of(call, options, error));
    TRY(read_comment(call, &change, error));
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    for (size_t at = 0; at + 1 < COUNT_OF(options); at++) {
        if (cli_has(call, options[at])) {
            TRY(find_subject(&state, options[at], cli_value(call, options[at]), &subject, error));
        }
    }
    TRY(ledger_write(state.ledger, legal_hold_set, &change, error));
    puts(change.id.text);
    return STATUS_OK;
}

static enum status release_hold(struct cli_call *call, struct error *error)
{
    struct legal_hold_change change = {.id = id_from(call->operands.items[0])};
    TRY(read_comment(call, &change, error));
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    TRY(ledger_write(state.ledger, legal_hold_set, &change, error));
    printf("%s is released.\n", change.id.text);
    return STATUS_OK;
}

static enum status list_holds(struct cli_call *call, struct error *error)
{
    static const char *const columns[] = {"id", "subject", "since", "comment", NULL};
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_LEGAL_HOLDS struct store_legal_holds holds = {0};
    TRY(transaction_begin_reading(state.ledger, &transaction, error));
    TRY(store_legal_holds_read(transaction.store, &holds, error));
    AUTO_JSON json_t *shown = json_pack("{s[]}", "holds");
    for (size_t at = 0; at < holds.count; at++) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(record_load(transaction.store, holds.items[at].record, &entry, error));
        TRY(json_push(
            json_object_get(shown, "holds"),
            json_pack("{ss ss ss ss?}", "id", holds.items[at].id.text, "subject",
                      snapshot_name_of(transaction.snapshot, holds.items[at].subject.text), "since",
                      json_get_text(entry.record, "time"), "comment",
                      json_get_text(entry.contents, "comment")),
            error));
    }
    return cli_has(call, "json") ? print_json(shown, error)
                                 : print_table(columns, json_object_get(shown, "holds"), error);
}

#define OPTION_COMMENT                                                 \
    {                                                                  \
        .name = "comment", .value = "TEXT", .help = "why, for the log" \
    }

const struct cli_command COMMAND_AUDIT_HOLD = {
    .name = "audit hold",
    .summary = "Place a legal hold, which keeps content from erasure, and print its id",
    .options = {CLI_OPTION_DIR,
                {.name = "action", .value = "ID", .help = "one action, or a plan with its steps"},
                {.name = "agent", .value = "NAME", .help = "all of an agent's actions"},
                {.name = "user",
                 .value = "NAME",
                 .help = "a person, and the actions that they had a part in"},
                {.name = "all", .help = "everything"},
                OPTION_COMMENT},
    .run = place_hold,
};

const struct cli_command COMMAND_AUDIT_RELEASE = {
    .name = "audit release",
    .operands = "HOLD",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "End a legal hold",
    .options = {CLI_OPTION_DIR, OPTION_COMMENT},
    .run = release_hold,
};

const struct cli_command COMMAND_AUDIT_HOLDS = {
    .name = "audit holds",
    .summary = "List the legal holds",
    .options = {CLI_OPTION_DIR, CLI_OPTION_JSON},
    .run = list_holds,
};
