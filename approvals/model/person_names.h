/* Whom a policy's `owner`, or an agent's `on_behalf_of`, means. All of it ignores case. */
#pragma once

#include "approvals/model/snapshot.h"

#define PERSON_EMAIL_LIMIT 254

bool person_email_is_valid(struct slice email);

/* The person of that name, else the only one who has that e-mail address on record, else NULL. */
const struct principal *person_find(const struct snapshot *snapshot, struct slice named);

/* The same for the agent's `owner`. NULL if it has none, or is NULL itself. */
const struct principal *person_find_owner(const struct snapshot *snapshot,
                                          const struct principal *agent);

/* Whether `actor` is that agent itself, its owner, or an admin. Both are ids. */
bool person_answers_for(const struct snapshot *snapshot, const char *actor, const char *agent);

/*
 * Whether `named` may mean this person. It also takes "Lee Chen <lee@example.com>" and "@lee", and
 * an address for the name before its @. That is a guess, so it only ever takes rights away.
 */
bool person_may_be(const struct principal *person, struct slice named);

/* Adds the id of each person whom `named` may mean. */
MUST_CHECK enum status person_include_meant(const struct snapshot *snapshot, struct slice named,
                                            struct string_list *ids, struct error *error);
