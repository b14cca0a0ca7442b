/* What passes between the gateway and the executor, and the git indexes that a run leaves. */
#include "base/text.h"
#include "sandbox/changes/git.h"
#include "sandbox/executor/messages.h"
#include "tests/fuzz/fuzz.h"

/* The message as its receiver would have it. */
static json_t *transmit(json_t *sent)
{
    struct error error;
    AUTO_BUFFER struct buffer text = buffer_make(FUZZ_OUTPUT_LIMIT);
    json_t *received = NULL;
    insist(sent != NULL);
    json_append(&text, sent);
    insist_ok(json_parse_stored(buffer_slice(&text), &received, &error));
    return received;
}

/* No path of a set that is about to be applied leads out of the workspace. */
static void check_change_set(const json_t *entries)
{
    struct error error;
    AUTO_CHANGE_SET struct change_set set = {0};
    if (change_set_from_json(entries, &set, &error) != STATUS_OK) {
        return;
    }
    fuzz_reach();
    for (size_t at = 0; at < set.count; at++) {
        const struct change *change = &set.items[at];
        struct slice rest = slice_of(change->path);
        for (bool has_more = true; has_more;) {
            struct slice segment;
            has_more = slice_cut(&rest, '/', &segment);
            insist(segment.length > 0 && !slice_is(segment, ".") && !slice_is(segment, ".."));
        }
        insist((change->new.mode &S_ISUID) == 0);
        insist(change_set_find(&set, change->path) == change);
        insist(!(git_is_index(change->path) && git_is_steered_by(change->path)));
    }
}

static void check_job(json_t *message)
{
    struct error error;
    AUTO_JOB_MESSAGE struct job_message job_message = {0};
    AUTO_JOB_MESSAGE struct job_message again = {0};
    if (!accepted(job_message_from_json(message, &job_message, &error))) {
        return;
    }
    insist(job_message.job.task <= SANDBOX_UNLOCK_GIT && job_message.job.writes <= SANDBOX_STAGED);
    insist(job_message.job.limits.output_bytes <= (int64_t)SANDBOX_OUTPUT_LIMIT);
    insist(result_message_limit(&job_message.job) <= UINT32_MAX);
    AUTO_JSON json_t *sent = job_message_to_json(&job_message.job, &job_message.options);
    AUTO_JSON json_t *received = transmit(sent);
    insist_ok(job_message_from_json(received, &again, &error));
    AUTO_JSON json_t *resent = job_message_to_json(&again.job, &again.options);
    insist(json_same(sent, resent));
    check_change_set(json_object_get(job_message.job.args, "changes"));
}

static void check_outcome(const json_t *message)
{
    struct error error;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    AUTO_TOOL_RESULT struct tool_result again = {0};
    if (!accepted(result_message_from_json(message, &outcome, &error))) {
        insist(outcome.end == TOOL_LOST && outcome.result == NULL && outcome.changes == NULL);
        return;
    }
    insist(outcome.end <= TOOL_DRIFTED && text_is_valid(slice_of(outcome.cause.message)));
    fuzz_reach();
    AUTO_JSON json_t *sent = result_message_to_json(&outcome);
    AUTO_JSON json_t *received = transmit(sent);
    insist_ok(result_message_from_json(received, &again, &error));
    AUTO_JSON json_t *resent = result_message_to_json(&again);
    insist(json_same(sent, resent));
}

/* The first entry's times may change unseen, and its mode and object may not. */
static void check_index(struct slice index)
{
    enum {
        COUNT_END = 11,
        TIME_AT = 12,
        MODE_AT = 39,
        OBJECT_AT = 52
    };
    uint64_t digest = git_index_digest(index);
    if (digest == 0 || index.data[COUNT_END] == 0) {
        return;
    }
    AUTO_BUFFER struct buffer changed = buffer_make(index.length);
    buffer_append(&changed, index);
    fuzz_reach();
    changed.data[TIME_AT] ^= 1;
    insist(git_index_digest(buffer_slice(&changed)) == digest);
    changed.data[MODE_AT] ^= 1;
    insist(git_index_digest(buffer_slice(&changed)) != digest);
    changed.data[MODE_AT] ^= 1;
    changed.data[OBJECT_AT] ^= 1;
    insist(git_index_digest(buffer_slice(&changed)) != digest);
}

void fuzz_one(struct slice input)
{
    struct error error;
    AUTO_JSON json_t *message = NULL;
    check_index(input);
    if (accepted(json_parse_stored(input, &message, &error))) {
        check_job(message);
        check_outcome(message);
    }
}
