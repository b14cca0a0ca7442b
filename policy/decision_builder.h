/* Gathers what is found about the subjects of one action into its decision. Private to policy/. */
#pragma once

#include "policy/profile.h"

/* All zeros but for the first six members is one that has found nothing. */
struct decision_builder {
    const struct policy_profile *profile;
    const struct policy_facts *facts;
    json_t *args; /* the action's own; NULL for a change set */
    struct policy_decision *decision;
    const json_t *sketched; /* as in struct policy_action */
    bool distrusts;         /* the action would change something with untrusted data */
    bool writes_to_draft;   /* so its writes are decided again when the draft is submitted */

    json_t *decoded_args; /* which `args` then is: see request/body.h */
    unsigned char *marks; /* for each rule */
    size_t *matched;      /* numbers of rules */
    size_t matched_count;
    bool needs_profile_approval;
    size_t finding_count;
    int gravity; /* of the finding that `reason` gives */
    struct buffer reason;
};

void decision_builder_release(struct decision_builder *builder);
#define AUTO_DECISION_BUILDER CLEANUP(decision_builder_release)

/* What decides a subject that no rule matches. */
enum fallback {
    FALLBACK_PROFILE, /* approval_required */
    FALLBACK_ALLOW,
    FALLBACK_BY_CODE, /* it passes; but where a budget is set, approval_required decides */
    FALLBACK_NOTHING, /* it is not decided in its own right */
    FALLBACK_REVIEW,
    FALLBACK_SUBMISSION, /* of a draft, which goes on to be decided by its changes */
    FALLBACK_OUTSIDE,
    FALLBACK_UNPLACED, /* a write to an unknown path, which the profile may exclude */
};

/* Holds the rules against a subject. `source` is the redirect that it stands for, or empty. */
MUST_CHECK enum status decision_builder_weigh(struct decision_builder *builder,
                                              const struct subject *subject, struct slice source,
                                              enum fallback fallback, struct error *error);

/*
 * Notes what the profile itself says, whatever the rules do. The reason is `noun`, `text` in
 * quotes, and the formatted rest: The path | a/b | is hidden.
 */
void decision_builder_note(struct decision_builder *builder, enum policy_effect effect,
                           const char *noun, struct slice text, const char *format, ...)
    PRINTF_LIKE(5, 6);

bool decision_builder_denies(const struct decision_builder *builder);

/* Completes the decision, which denies until this succeeds. */
MUST_CHECK enum status decision_builder_finish(struct decision_builder *builder,
                                               struct error *error);

/* reason.c: the sentences. */
struct finding {
    const struct rule *rule; /* the one that decides; NULL if none matched */
    enum match match;
    const char *pattern;
    const struct rule *spent; /* an `allow` that would match, but for its budget */
};

void reason_quote(struct buffer *out, struct slice text);
void reason_list_some(struct buffer *out, const struct string_list *items); /* up to a handful */
void reason_of_rule(struct decision_builder *builder, const struct subject *subject,
                    struct slice source, const struct finding *finding);
void reason_of_fallback(struct decision_builder *builder, const struct subject *subject,
                        struct slice source, const struct finding *finding, enum fallback fallback,
                        bool asks);
