/* The stages that pipeline.c puts in order, each in a file of its name. Private to this folder. */
#pragma once

#include "gateway/pipeline/pipeline.h"

enum stage {
    STAGE_DECIDE,
    STAGE_VERIFY,
    STAGE_HOLD,
    STAGE_RECORD,
    STAGE_RUN,
    STAGE_APPLY,
};

/*
 * A call's stages never block. One that gives false has finished the call or handed it to another
 * thread, and either way the call must not be touched again.
 */
bool stage_decide(struct pipeline_call *call);
bool stage_verify(struct pipeline_call *call);
bool stage_hold(struct pipeline_call *call);
void stage_record(struct pipeline_call *call);

/* For the thread that a call was handed to: goes on from this stage, or with a failure ends it. */
void stage_resume(struct pipeline_call *call, enum stage next);
void stage_fail(struct pipeline_call *call, enum status status, const struct error *error);

/* Whether a verifier has asked or denied, under this decision or an earlier one. */
bool stage_has_objection(const struct pipeline_call *call);

/* Hands the call to a worker, where `work` may block. */
void stage_send_to_worker(struct pipeline_call *call, void (*work)(void *call));

/* Starts over on a worker, under the snapshot that is in force by then. */
void stage_decide_again(struct pipeline_call *call);

/* What a run's stages pass on to each other. */
struct execution {
    struct pipeline_run *run;
    struct tool_call call;

    /* For stage_record_outcome(), which empties them. */
    struct tool_result outcome;
    struct verification_beside beside;
    json_t *wrote;
    json_t *outline;
    bool has_changed_pin;
};

/*
 * A run's stages block. These two give true if they leave an outcome to record. Otherwise the
 * action has moved on already, or its lease is left to lapse.
 */
bool stage_run(struct execution *execution);
bool stage_apply(struct execution *execution);

/* Each of these insists on the database. False if the lease is left to lapse. */
bool stage_record_outcome(struct execution *execution);
bool stage_record_apply_begun(struct pipeline_run *run);
bool stage_fetch_staged(const struct pipeline_run *run);

/*
 * Starts the verifiers that work beside the run, or after it, and are then shown its changes. Call
 * verifiers_await() unless this fails.
 */
bool stage_verify_beside(struct execution *execution);
