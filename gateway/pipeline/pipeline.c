#include "gateway/pipeline/pipeline.h"

#include "gateway/pipeline/stages.h"

/*
 * The way of every action. No thread is held while an action waits, so a stage that has to wait
 * returns, and the thread that ends the wait enters here again at the next stage.
 *
 * A front end enters at the top with a call. A runner enters with an execution, once the record of
 * its start is on disk. Only the log lies between the two, so they may be on different nodes.
 */
static void advance(enum stage from, struct pipeline_call *call, struct execution *execution)
{
    switch (from) {
    case STAGE_DECIDE:
        /* The policy allows, denies or asks. */
        if (!stage_decide(call)) {
            return;
        }
        /* fall through */
    case STAGE_VERIFY:
        /* Verifiers may tighten that, unless they can work beside the run. */
        if (!stage_verify(call)) {
            return;
        }
        /* fall through */
    case STAGE_HOLD:
        /* If people may be asked, fix what they would be approving besides the arguments. */
        if (!stage_hold(call)) {
            return;
        }
        /* fall through */
    case STAGE_RECORD:
        /* The action enters the log. There it waits for any votes, and for its turn. */
        stage_record(call);
        return;

    case STAGE_RUN:
        /* The tool runs, and its outcome enters the log. Staged changes go back to the policy. */
        if (!stage_run(execution) || !stage_record_outcome(execution)) {
            return;
        }
        /* fall through */
    case STAGE_APPLY:
        /* Changes that the policy or people let through reach the workspace, and so the log. */
        if (stage_apply(execution)) {
            stage_record_outcome(execution);
        }
    }
}

void pipeline_submit(struct pipeline_call *call, struct snapshot *snapshot)
{
    AUTO_SNAPSHOT struct snapshot *former = call->snapshot;
    call->snapshot = snapshot_hold(snapshot);
    advance(STAGE_DECIDE, call, NULL);
}

void pipeline_run(struct pipeline_run *run)
{
    /* For a roll forward whose agent has lost its profile since: the context has the workspace. */
    static const struct policy_profile bare_profile = {.python = "/usr/bin/python3"};

    /* Copies, since `run->action` is replaced at each record. */
    const struct id id = run->action.id;
    AUTO_JSON json_t *record = json_incref(run->action.entries.items[0].record);
    AUTO_JSON json_t *args = json_incref(run->action.args);
    AUTO_RUN_CONTEXT struct run_context context =
        run_context_read(json_incref(run->action.context.json));

    const struct principal *agent = snapshot_find(run->snapshot, run->action.agent);
    const struct policy_profile *profile = snapshot_profile_of(run->snapshot, agent);
    const struct policy_action asked = {
        .agent = snapshot_name_of(run->snapshot, json_get_text(record, "agent")),
        .profile = profile != NULL ? profile : &bare_profile,
        .tool = json_get_text(record, "tool"),
        .args = args,
    };
    struct execution execution = {
        .run = run,
        .call = tool_call_of(run->pipeline->tools, run->snapshot, &asked, &context, &id),
    };
    execution.call.agent_id = json_get_text(record, "agent");
    execution.call.cancel_fd = run->cancel_fd;
    execution.call.was_held = run->action.gates[GATE_RUN].effect == POLICY_ASK;
    advance(run->action.gate == GATE_RUN ? STAGE_RUN : STAGE_APPLY, NULL, &execution);
    tool_result_release(&execution.outcome);
    json_decref(execution.wrote);
}

void stage_resume(struct pipeline_call *call, enum stage next)
{
    advance(next, call, NULL);
}

void stage_send_to_worker(struct pipeline_call *call, void (*work)(void *call))
{
    struct error error;
    call->task = (struct worker_task){.run = work, .context = call, .owner = id_from(call->agent)};
    enum status status = workers_send(call->pipeline->workers, &call->task, &error);
    if (status != STATUS_OK) {
        stage_fail(call, status, &error);
    }
}
