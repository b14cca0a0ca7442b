/* `assent audit tail`: the log as a stream of events. */
#include <poll.h>

#include "base/log.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "gateway/config/state_dir.h"
#include "gateway/render/siem.h"

/* No transaction stays open while the reader is slow, as that would hold up erasure. */
#define RECORDS_PER_BATCH 256
#define POLL_MS 200

struct tail {
    struct ledger *ledger;
    enum siem_format format;
    bool has_content;
    int64_t next;
};

static enum status read_batch(struct tail *tail, json_t *events, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(tail->ledger, &transaction, error));
    if (tail->next > transaction.head.size) {
        return fail(error, STATUS_NOT_FOUND,
                    "the log ends before that record; has it been restored or rolled back?");
    }
    size_t most = tail->has_content ? RECORDS_PER_BATCH / 16 : RECORDS_PER_BATCH;
    for (int64_t index = tail->next;
         index < transaction.head.size && json_array_size(events) < most; index++) {
        AUTO_JSON json_t *event = NULL;
        TRY(siem_describe(&transaction, index, tail->format, tail->has_content, &event, error));
        TRY(json_push(events, TAKE(event), error));
    }
    return STATUS_OK;
}

static enum status read_options(struct cli_call *call, struct tail *tail, struct error *error)
{
    static const char *const formats[] = {[SIEM_JSON_LINES] = "jsonl", [SIEM_OCSF] = "ocsf"};
    int format = cli_has(call, "format") ? text_index_of(slice_of(cli_value(call, "format")),
                                                         formats, COUNT_OF(formats))
                                         : 0;
    uint64_t after = 0;
    if (format < 0) {
        return cli_misuse(call, error, "--format is jsonl or ocsf");
    }
    if (cli_has(call, "after") &&
        !slice_to_unsigned(slice_of(cli_value(call, "after")), JSON_LARGEST_INTEGER, &after)) {
        return cli_misuse(call, error, "--after takes the index of a record");
    }
    *tail = (struct tail){.format = (enum siem_format)format,
                          .has_content = cli_has(call, "content"),
                          .next = (int64_t)after + cli_has(call, "after")};
    return STATUS_OK;
}

/* False once nobody reads the output. */
static bool pause_briefly(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, POLL_MS) <= 0;
}

static enum status run(struct cli_call *call, struct error *error)
{
    struct tail tail;
    TRY(read_options(call, &tail, error));
    AUTO_STATE struct state state = {0};
    TRY(state_open(cli_value(call, "dir"), NULL, &state, error));
    tail.ledger = state.ledger;
    bool follows = cli_has(call, "follow");
    for (bool was_away = false;;) {
        AUTO_JSON json_t *events = json_array();
        enum status status = read_batch(&tail, events, error);
        TRY(status == STATUS_UNAVAILABLE && follows ? STATUS_OK : status);
        if (status != STATUS_OK && !was_away) {
            log_warning("waiting for the database: %s", error->message);
        }
        was_away = status != STATUS_OK;
        for (size_t at = 0; at < json_array_size(events); at++, tail.next++) {
            TRY(print_json(json_array_get(events, at), error));
        }
        if (fflush(stdout) != 0) {
            return fail_errno(error, "cannot write the events");
        }
        if (json_array_size(events) == 0 && (!follows || !pause_briefly())) {
            return STATUS_OK;
        }
    }
}

const struct cli_command COMMAND_AUDIT_TAIL = {
    .name = "audit tail",
    .summary = "Print the log's records, one a line, for a SIEM",
    .details = "To resume, pass the last `index` (in OCSF, `metadata.sequence`) as --after.",
    .options = {CLI_OPTION_DIR,
                {.name = "follow", .help = "go on as records are added"},
                {.name = "after",
                 .value = "INDEX",
                 .help = "begin after this record, and not at the first"},
                {.name = "format", .value = "FORMAT", .help = "jsonl (the default) or ocsf"},
                {.name = "content", .help = "add arguments, output and comments, unmasked"}},
    .run = run,
};
