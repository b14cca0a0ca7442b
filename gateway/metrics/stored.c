#include "approvals/run/drafts.h"
#include "approvals/store/actions.h"
#include "approvals/store/deliveries.h"
#include "base/clock.h"
#include "gateway/metrics/metrics.h"
#include "gateway/notify/channel.h"

struct readings {
    int64_t open[ACTION_RUNNING + 1];
    int64_t oldest_pending_ms; /* its age */
    struct store_drafts drafts;
    struct string_list channel_names;
    struct channel_tally *channels;
};

static void readings_release(struct readings *readings)
{
    string_list_release(&readings->channel_names);
    free(readings->channels);
    store_drafts_release(&readings->drafts);
}

static enum status read_queue(const struct transaction *transaction, struct readings *readings,
                              struct error *error)
{
    for (size_t status = ACTION_PENDING; status <= ACTION_RUNNING; status++) {
        TRY(store_actions_count(transaction->store, NULL, ACTION_STATUS_NAMES[status],
                                &readings->open[status], error));
    }
    const struct store_action_filter oldest = {
        .status = ACTION_STATUS_NAMES[ACTION_PENDING], .limit = 1, .is_oldest_first = true};
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_actions_list(transaction->store, &oldest, &ids, error));
    if (ids.count > 0) {
        struct id id = id_from(ids.items[0]);
        int64_t age_ms = transaction->now_ms - id_time_ms(&id);
        readings->oldest_pending_ms = age_ms > 0 ? age_ms : 0;
    }
    return STATUS_OK;
}

static enum status read_channels(const struct transaction *transaction,
                                 const struct channels *channels, struct readings *readings,
                                 struct error *error)
{
    struct string_list *names = &readings->channel_names;
    TRY(channel_list_names(channels, transaction->store, names, error));
    readings->channels = calloc(names->count + 1, sizeof *readings->channels);
    if (readings->channels == NULL) {
        return fail_memory(error);
    }
    for (size_t at = 0; at < names->count; at++) {
        TRY(store_channel_tally(transaction->store, names->items[at], &readings->channels[at],
                                error));
    }
    return STATUS_OK;
}

static void add_channels(struct exposition *out, const struct string_list *channels,
                         const struct channel_tally *tallies)
{
    exposition_family(out, "assent_deliveries", "gauge", "Notifications that have not arrived.");
    for (size_t at = 0; at < channels->count; at++) {
        const char *name = channels->items[at];
        exposition_sample(out, LABELS("channel", name, "status", "waiting"),
                          (double)tallies[at].waiting);
        exposition_sample(out, LABELS("channel", name, "status", "failed"),
                          (double)tallies[at].failed);
    }
    exposition_family(out, "assent_deliveries_dropped_total", "counter",
                      "Notifications that did not fit a channel's backlog.");
    for (size_t at = 0; at < channels->count; at++) {
        exposition_sample(out, LABELS("channel", channels->items[at]), (double)tallies[at].dropped);
    }
}

static void add_drafts(struct exposition *out, const struct store_drafts *drafts)
{
    size_t unreachable = 0;
    for (size_t at = 0; at < drafts->count; at++) {
        unreachable += drafts_is_out_of_reach(&drafts->items[at]);
    }
    exposition_gauge(out, "assent_drafts_open", "Drafts that have not been discarded.",
                     (double)drafts->count);
    exposition_gauge(out, "assent_drafts_unreachable",
                     "Open drafts whose files no node that is up has.", (double)unreachable);
}

enum status metrics_add_stored(struct exposition *out, const struct state *state,
                               struct error *error)
{
    const struct channels *channels = &state->config->channels;
    CLEANUP(readings_release) struct readings readings = {0};
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    TRY(read_queue(&transaction, &readings, error));
    TRY(store_drafts_list(transaction.store, NULL, &readings.drafts, error));
    TRY(read_channels(&transaction, channels, &readings, error));

    exposition_family(out, "assent_actions_open", "gauge", "Actions that have not ended.");
    for (size_t status = ACTION_PENDING; status <= ACTION_RUNNING; status++) {
        exposition_sample(out, LABELS("status", ACTION_STATUS_NAMES[status]),
                          (double)readings.open[status]);
    }
    exposition_gauge(out, "assent_oldest_pending_age_seconds",
                     "Time since the oldest pending action was submitted; 0 without one.",
                     (double)readings.oldest_pending_ms / SECOND_MS);
    add_drafts(out, &readings.drafts);
    exposition_gauge(out, "assent_audit_records", "Records in the audit log.",
                     (double)transaction.head.size);
    exposition_gauge(out, "assent_freezes", "Freezes in force, of one agent or of all.",
                     (double)transaction.snapshot->frozen.count);
    exposition_gauge(out, "assent_policy_reload_failed",
                     "1 if the policy file was refused at its last reload.",
                     transaction.head.reload_record != 0);
    if (readings.channel_names.count > 0) {
        add_channels(out, &readings.channel_names, readings.channels);
    }
    return STATUS_OK;
}
