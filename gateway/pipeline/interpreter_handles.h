/* This node's interpreters between their calls, each by the record that began its life. */
#pragma once

#include "approvals/store/interpreters.h"
#include "sandbox/sandbox.h"

struct contacts;

MUST_CHECK enum status contacts_new(struct contacts **contacts, struct error *error);

/* Ends them all. NULL is skipped. */
void contacts_free(struct contacts *contacts);

/* Hands one over for a call; SANDBOX_NO_CONTACT if there is none. */
struct sandbox_contact contacts_take(struct contacts *contacts, int64_t life);

/* Takes it back. False, and it is ended, if it is gone or cannot be kept. */
bool contacts_keep(struct contacts *contacts, int64_t life, struct sandbox_contact contact);

/* Ends those that are not among these. */
void contacts_end_others(struct contacts *contacts, const struct store_interpreters *alive);
