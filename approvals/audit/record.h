/* Records and payloads, in the permanent format that docs/reference/log-format.md specifies. */
#pragma once

#include "base/crypto.h"
#include "base/json.h"

#define AUDIT_RECORD_VERSION 1
#define AUDIT_SALT_SIZE 16
#define AUDIT_MOST_PAYLOADS 8 /* in one record */
#define AUDIT_RECORD_LIMIT (8 * MIB)
#define AUDIT_PAYLOAD_LIMIT (512 * MIB)
#define AUDIT_LINE_LIMIT (2 * AUDIT_PAYLOAD_LIMIT + KIB) /* a payload, escaped once more */

#define RECORD_LOG_CREATED "log.created"
#define RECORD_LOG_EXPORTED "log.exported"
#define RECORD_LOG_BACKED_UP "log.backed_up"
#define RECORD_LOG_RESTORED "log.restored"
#define RECORD_CLOCK_SET_BACK "clock.set_back"
#define RECORD_KEY_ROTATED "key.rotated"
#define RECORD_CONTENT_ERASED "content.erased"
#define RECORD_LEGAL_HOLD_SET "legal_hold.set"
#define RECORD_POLICY_LOADED "policy.loaded"
#define RECORD_POLICY_RECOVERED "policy.recovered"
#define RECORD_POLICY_REFUSED "policy.refused"
#define RECORD_AGENT_SET "agent.set"
#define RECORD_USER_SET "user.set"
#define RECORD_USER_INVITED "user.invited"
#define RECORD_SESSION_OPENED "session.opened"
#define RECORD_SESSION_REFUSED "session.refused"
#define RECORD_SESSION_CLOSED "session.closed"
#define RECORD_PASSWORD_SET "password.set"
#define RECORD_PASSKEY_ENROLLED "passkey.enrolled"
#define RECORD_PASSKEY_REMOVED "passkey.removed"
#define RECORD_FREEZE_SET "freeze.set"
#define RECORD_GRANT_REVOKED "grant.revoked"
#define RECORD_TOOL_DEFINED "tool.defined"
#define RECORD_TOOL_REMOVED "tool.removed"
#define RECORD_DRAFT_OPENED "draft.opened"
#define RECORD_DRAFT_STOPPED "draft.stopped"
#define RECORD_DRAFT_ENDED "draft.ended"
#define RECORD_DRAFT_HOSTS "draft.hosts"
#define RECORD_INTERPRETER_ENDED "interpreter.ended"
#define RECORD_VOTE_REFUSED "vote.refused"
#define RECORD_VERIFIER_OBJECTED "verifier.objected"
#define RECORD_SUBMITTED "action.submitted"
#define RECORD_VOTED "action.voted"
#define RECORD_ESCALATED "action.escalated"
#define RECORD_RELEASED "action.released"
#define RECORD_STARTED "action.started"
#define RECORD_STAGED "action.staged"
#define RECORD_APPLYING "action.applying"
#define RECORD_RESUMED "action.resumed"
#define RECORD_STOPPING "action.stopping"
#define RECORD_ENDED "action.ended"
#define RECORD_CLAIMED "action.claimed"
#define RECORD_REPORTED "action.reported"

/* How far records' times may fall before the clock counts as having been wrong. */
#define AUDIT_CLOCK_SLIP_MS ((int64_t)60 * 1000)

/* As stored and as exported. Everything in it is borrowed. */
struct audit_payload {
    int64_t record;
    const char *name;
    unsigned char salt[AUDIT_SALT_SIZE];
    struct slice data; /* JSON text */
};

/* A record, and by name the contents of those of its payloads that are at hand. */
struct audit_entry {
    json_t *record;
    json_t *contents;
};

void audit_entry_release(struct audit_entry *entry);
#define AUTO_ENTRY CLEANUP(audit_entry_release)

/* Starts a zeroed entry from a leaf, checking the fields that every record has. */
MUST_CHECK enum status audit_entry_parse(struct slice leaf, struct audit_entry *entry,
                                         struct error *error);

/* STATUS_CORRUPT unless the record holds the payload's hash under its name. */
MUST_CHECK enum status audit_entry_check_payload(const struct audit_entry *entry,
                                                 const struct audit_payload *payload,
                                                 struct error *error);

/* Adds a payload's content. It is checked first. */
MUST_CHECK enum status audit_entry_attach(struct audit_entry *entry,
                                          const struct audit_payload *payload, struct error *error);

bool audit_entry_is(const struct audit_entry *entry, const char *type);
int64_t audit_entry_index(const struct audit_entry *entry);

/* A field that holds a time; 0 if it is absent or is none. */
int64_t audit_time_of(const json_t *object, const char *field);

/* Whether every payload that the record names is attached. */
bool audit_entry_is_whole(const struct audit_entry *entry);

struct hash audit_payload_hash(const struct audit_payload *payload);

/* The object that stands for a payload in an export or a receipt. NULL without memory. */
json_t *audit_payload_to_json(const struct audit_payload *payload);

/* The reverse; `payload` borrows from `object`. */
MUST_CHECK enum status audit_payload_from_json(const json_t *object, struct audit_payload *payload,
                                               struct error *error);

/* Both ends are included. 0 leaves an end open. */
struct audit_range {
    int64_t from_ms;
    int64_t to_ms;
};

/* From two dates or times, each of which may be NULL. */
MUST_CHECK enum status audit_range_parse(const char *from, const char *to,
                                         struct audit_range *range, struct error *error);

/* Whether an export over this range leaves out the record's payloads. */
bool audit_range_withholds(const struct audit_range *range, const struct audit_entry *entry);
