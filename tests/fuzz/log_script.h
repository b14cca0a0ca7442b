/*
 * Makes a signed log of a script, so that a change to the script reaches the verifier's replay and
 * does not end at a hash.
 *
 * A script has a record a line, without `v`, `index` and `follows`, and with the contents of its
 * payloads in place of their hashes. Where one of these is "auto", it is worked out: `previous`,
 * `policy`, `people`, `digest`, a policy's `hash`, and the `key` of a new log or of a rotation.
 */
#pragma once

#include "approvals/audit/checkpoint.h"
#include "base/json.h"

struct signed_log {
    struct audit_key key; /* the first */
    struct audit_tree tree;

    /* The files of its export. */
    struct buffer records;
    struct buffer payloads;
    struct buffer checkpoint;

    struct buffer receipt; /* of the action that was submitted last; empty without one */
};

void signed_log_release(struct signed_log *log);

/* Fills a zeroed log. False if a line is no JSON object. */
bool log_script_sign(struct slice script, struct signed_log *log);
