#include "gateway/pipeline/draft_last_hosts.h"

#include "approvals/run/drafts.h"
#include "base/path.h"
#include "sandbox/draft/live/hosts.h"

struct recording {
    const struct state *state;
    struct writer *writer;
    const char *draft;
    json_t *hosts;
};

static enum status append(struct transaction *transaction, void *context, struct error *error)
{
    const struct recording *recording = context;
    return drafts_record_last_hosts(transaction, recording->draft, recording->hosts, error);
}

static enum status record(void *context, json_t *hosts, struct error *error)
{
    struct recording *recording = context;
    recording->hosts = hosts;
    return recording->writer != NULL
               ? writer_call(recording->writer, append, recording, error)
               : ledger_write(recording->state->ledger, append, recording, error);
}

enum status draft_last_hosts_record(const struct state *state, struct writer *writer,
                                    const char *folder, struct error *error)
{
    struct recording recording = {state, writer, path_base_name(slice_of(folder)).data, NULL};
    return draft_hosts_take_last(folder, record, &recording, error);
}
