#include "approvals/model/grant_coverage.h"

#include "approvals/model/grant_terms.h"
#include "approvals/model/quorum.h"

bool grant_coverage_is_change_set(const char *tool, enum policy_enforcement enforcement,
                                  const struct run_context *context)
{
    return enforcement == POLICY_ENFORCED_BY_SANDBOX && tool_of(tool)->is_change_set &&
           context->draft == NULL;
}

bool grant_coverage_voters_stand(const struct snapshot *snapshot, const struct action *origin,
                                 const struct string_list *barred)
{
    const struct quorum_question question = {
        .gate = GATE_RUN, .grant = grant_terms_of(origin), .barred = barred};
    return question.grant != NULL && quorum_is_met(snapshot, origin, &question);
}

/* One, a list of them, or NULL. */
static const json_t *pattern_of(const struct action *origin)
{
    const json_t *pattern =
        json_object_get(json_object_get(grant_terms_of(origin), "match"), "command");
    return json_is_null(pattern) ? NULL : pattern;
}

static enum status list_approved_scripts(const struct action *origin,
                                         const struct policy_action *asked,
                                         struct string_list *paths, struct error *error)
{
    struct policy_action approved = *asked;
    approved.args = origin->args;
    return policy_script_paths(&approved, origin->context.workspace, pattern_of(origin), paths,
                               error);
}

enum status grant_coverage_scripts(const struct action *origin, const struct policy_action *asked,
                                   struct string_list *paths, struct error *error)
{
    if (origin->context.workspace == NULL) {
        return STATUS_OK;
    }
    const char *text = tool_kind_of(asked->tool) == TOOL_SHELL ? "command" : "code";
    if (pattern_of(origin) != NULL ||
        json_same(json_object_get(origin->args, text), json_object_get(asked->args, text))) {
        return policy_script_paths(asked, origin->context.workspace, pattern_of(origin), paths,
                                   error);
    }
    /* Conditions on `args` do not tell which words they leave open. */
    AUTO_STRINGS struct string_list approved = {0};
    AUTO_STRINGS struct string_list named = {0};
    TRY(list_approved_scripts(origin, asked, &approved, error));
    TRY(approved.count == 0
            ? STATUS_OK
            : policy_script_paths(asked, origin->context.workspace, NULL, &named, error));
    for (size_t at = 0; at < named.count; at++) {
        struct slice path = slice_of(named.items[at]);
        TRY(string_list_has(&approved, path) ? string_list_add(paths, path, error) : STATUS_OK);
    }
    return STATUS_OK;
}

static enum status note_changed(const struct action *origin, const struct policy_action *asked,
                                const char *path, struct coverage *coverage, struct error *error)
{
    AUTO_STRINGS struct string_list approved = {0};
    TRY(list_approved_scripts(origin, asked, &approved, error));
    coverage->ends_grant = string_list_has(&approved, slice_of(path));
    if (coverage->ends_grant) {
        error_set(&coverage->lapse, "The grant %s has ended: %s has changed since it was approved.",
                  origin->granted, path);
    } else {
        error_set(&coverage->lapse, "The grant %s was not given for %s.", origin->granted, path);
    }
    return STATUS_OK;
}

static enum status check_scripts(const struct action *origin, const struct coverage_query *query,
                                 struct coverage *coverage, struct error *error)
{
    AUTO_STRINGS struct string_list paths = {0};
    TRY(grant_coverage_scripts(origin, query->asked, &paths, error));
    for (size_t at = 0; at < paths.count; at++) {
        const char *path = paths.items[at];
        if (query->files == COVERAGE_FILES_UNREADABLE) {
            error_set(&coverage->lapse, "The grant %s does not cover it, as %s cannot be checked.",
                      origin->granted, path);
            return STATUS_OK;
        }
        if (!json_same(json_object_get(query->pins, path),
                       json_object_get(origin->context.pins, path))) {
            return note_changed(origin, query->asked, path, coverage, error);
        }
    }
    coverage->holds = true;
    return STATUS_OK;
}

enum status grant_coverage_holds(const struct snapshot *snapshot, const struct action *origin,
                                 const struct coverage_query *query, struct coverage *coverage,
                                 struct error *error)
{
    const struct policy_action *asked = query->asked;
    const struct policy_decision *decision = query->decision;
    *coverage = (struct coverage){0};
    if (decision->unknowable ||
        grant_coverage_is_change_set(asked->tool, decision->enforcement, query->context) ||
        origin->args == NULL || strcmp(origin->tool, asked->tool) != 0 ||
        origin->enforcement != decision->enforcement || action_sender(origin) != asked->sender ||
        run_context_difference(&origin->context, query->context) != NULL ||
        !requirements_cover(&origin->gates[GATE_RUN].requirements, decision) ||
        !grant_coverage_voters_stand(snapshot, origin, query->barred)) {
        return STATUS_OK;
    }
    bool is_within_terms = false;
    TRY(grant_terms_cover(grant_terms_of(origin), origin, asked->args, &is_within_terms, error));
    if (!is_within_terms || query->files == COVERAGE_FILES_UNCHECKED) {
        coverage->holds = is_within_terms;
        return STATUS_OK;
    }
    /* A command that is too long to be read for its scripts is not covered. */
    enum status status = check_scripts(origin, query, coverage, error);
    return status == STATUS_TOO_LARGE ? STATUS_OK : status;
}
