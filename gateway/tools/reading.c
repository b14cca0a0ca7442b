#include "gateway/tools/reading.h"

#include "base/clock.h"
#include "policy/tool.h"

/* Each job follows all links that stay within the sandbox's paths, so a few are plenty. */
#define MOST_DETOURS 8
#define MOST_UNSEARCHED 20
#define MATCH_BYTES 32 /* what a match takes besides its path and text */

json_t *reading_args_with(json_t *args, const char *key, json_t *value)
{
    AUTO_JSON json_t *copy = json_object();
    return json_object_update(copy, args) == 0 && json_object_set(copy, key, value) == 0
               ? TAKE(copy)
               : NULL;
}

/* What a call of the tool would get from the policy that the run started under. */
static enum status decide(const struct tool_call *call, const char *tool, json_t *args,
                          struct policy_decision *decision, struct error *error)
{
    const enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
    const struct policy_action asked = {call->asked->agent, call->asked->profile, tool, args,
                                        .enforcement = &enforcement};
    return args == NULL ? fail_memory(error)
                        : policy_decide(call->policy, &asked, NULL, decision, error);
}

/* What a budget allows has to be charged, which only an action of its own can be. */
static bool is_free(const struct policy_decision *decision)
{
    return decision->effect == POLICY_ALLOW && decision->charge_count == 0;
}

/* Links */

/* Verifiers and approvers were shown the link's name, which vouches for nothing behind it. */
static enum status check_target(const struct tool_call *call, json_t *args, struct error *cause)
{
    const struct error link = *cause;
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(decide(call, call->asked->tool, args, &decision, cause));
    if (decision.effect == POLICY_DENY) {
        return fail(cause, STATUS_FORBIDDEN, "%s. %s", link.message, decision.reason);
    }
    return is_free(&decision) && call->asked->profile->verifiers.count == 0
               ? STATUS_OK
               : fail(cause, STATUS_FORBIDDEN,
                      "%s, which has to be decided in a call of its own: give the path %s",
                      link.message, json_get_text(args, "path"));
}

/* Does the task, and leaves in `*args` the path at which it ended. */
static void follow_links(const struct tool_call *call, enum sandbox_task task, json_t **args,
                         struct tool_result *outcome)
{
    for (int detours = 0;; detours++) {
        tool_execute(call, task, *args, SANDBOX_READ_ONLY, outcome);
        if (outcome->end != TOOL_FAILED || json_get_text(outcome->result, "target") == NULL) {
            return;
        }
        AUTO_JSON json_t *link = TAKE(outcome->result);
        AUTO_JSON json_t *earlier = *args;
        *args = reading_args_with(earlier, "path", json_object_get(link, "target"));
        if (detours == MOST_DETOURS || check_target(call, *args, &outcome->cause) != STATUS_OK) {
            return;
        }
        tool_result_release(outcome);
        *outcome = (struct tool_result){0};
    }
}

/* Searching */

struct search {
    const struct tool_call *call;
    json_t *args;
    int64_t until_ms;
    size_t bytes;
    size_t file_count;
    json_t *result;
};

static enum status may_search(const struct search *search, json_t *path, bool *may,
                              struct error *error)
{
    AUTO_JSON json_t *to_read = json_pack("{sO}", "path", path);
    AUTO_JSON json_t *to_search = reading_args_with(search->args, "path", path);
    AUTO_DECISION struct policy_decision reading = {0};
    AUTO_DECISION struct policy_decision searching = {0};
    TRY(decide(search->call, TOOLS[TOOL_READ_FILE].name, to_read, &reading, error));
    TRY(decide(search->call, TOOLS[TOOL_SEARCH_FILES].name, to_search, &searching, error));
    *may = is_free(&reading) && (searching.effect == POLICY_ALLOW ||
                                 (searching.effect == POLICY_ASK && search->call->was_held));
    return STATUS_OK;
}

static enum status describe_job(const struct search *search, const json_t *found, json_t **job,
                                struct error *error)
{
    /* One more than fits, to tell whether there are more. */
    size_t most =
        READING_MOST_MATCHES + 1 - json_array_size(json_object_get(search->result, "matches"));
    TRY(json_yield(job,
                   json_pack("{sO s[] sI sI}", "pattern", json_object_get(search->args, "pattern"),
                             "paths", "most", (json_int_t)most, "within_ms",
                             (json_int_t)(search->until_ms - clock_steady_ms())),
                   error));
    size_t index = 0;
    json_t *path = NULL;
    json_array_foreach (json_object_get(found, "paths"), index, path) {
        bool may = false;
        TRY(may_search(search, path, &may, error));
        TRY(may ? json_push(json_object_get(*job, "paths"), json_incref(path), error) : STATUS_OK);
    }
    return STATUS_OK;
}

static enum status cut_short(struct search *search, const char *limit, struct error *error)
{
    TRY(json_put(search->result, "limit", json_string(limit), error));
    return json_put(search->result, "truncated", json_true(), error);
}

static enum status gather(struct search *search, const json_t *page, struct error *error)
{
    size_t index = 0;
    json_t *item = NULL;
    json_t *notice = json_object_get(page, "notice");
    TRY(notice == NULL ? STATUS_OK
                       : json_put(search->result, "notice", json_incref(notice), error));
    json_t *unsearched = json_object_get(search->result, "unsearched");
    json_array_foreach (json_object_get(page, "unsearched"), index, item) {
        if (json_array_size(unsearched) < MOST_UNSEARCHED) {
            TRY(json_push(unsearched, json_incref(item), error));
        }
    }
    json_t *matches = json_object_get(search->result, "matches");
    json_array_foreach (json_object_get(page, "matches"), index, item) {
        search->bytes +=
            json_get_slice(item, "path").length + json_get_slice(item, "text").length + MATCH_BYTES;
        if (json_array_size(matches) == READING_MOST_MATCHES ||
            search->bytes > (size_t)search->call->asked->profile->limits.output_bytes) {
            return cut_short(search, "output", error);
        }
        TRY(json_push(matches, json_incref(item), error));
    }
    return json_get_boolean(page, "is_late") ? cut_short(search, "timeout", error) : STATUS_OK;
}

/* Replaces the outcome with that of the next job, and says whether that succeeded. */
static bool go_on(const struct search *search, enum sandbox_task task, json_t *args,
                  struct tool_result *outcome)
{
    tool_result_release(outcome);
    *outcome = (struct tool_result){0};
    tool_execute(search->call, task, args, SANDBOX_READ_ONLY, outcome);
    return outcome->end == TOOL_SUCCEEDED;
}

/* `outcome` comes with the first page of files. After a job that fails, it is that job's. */
static enum status search_pages(struct search *search, struct tool_result *outcome,
                                struct error *error)
{
    for (;;) {
        AUTO_JSON json_t *found = TAKE(outcome->result);
        AUTO_JSON json_t *job = NULL;
        TRY(describe_job(search, found, &job, error));
        search->file_count += json_array_size(json_object_get(job, "paths"));
        if (!go_on(search, SANDBOX_SEARCH_FILES, job, outcome)) {
            return STATUS_OK;
        }
        TRY(gather(search, outcome->result, error));
        json_t *after = json_object_get(found, "after");
        if (after == NULL || json_get_boolean(search->result, "truncated")) {
            return STATUS_OK;
        }
        if (clock_steady_ms() > search->until_ms) {
            return cut_short(search, "timeout", error);
        }
        AUTO_JSON json_t *next = reading_args_with(search->args, "after", after);
        if (!go_on(search, SANDBOX_FIND_FILES, next, outcome)) {
            return STATUS_OK;
        }
    }
}

static enum status search_from(const struct tool_call *call, json_t *args,
                               struct tool_result *outcome, struct error *error)
{
    AUTO_JSON json_t *result = NULL;
    TRY(json_yield(&result, json_pack("{s[] sb s[]}", "matches", "truncated", false, "unsearched"),
                   error));
    struct search search = {call, args, clock_steady_ms() + call->asked->profile->limits.timeout_ms,
                            .result = result};
    TRY(search_pages(&search, outcome, error));
    TRY(json_put(result, "files", json_integer((json_int_t)search.file_count), error));
    if (json_array_size(json_object_get(result, "unsearched")) == 0) {
        json_object_del(result, "unsearched");
    }
    json_decref(outcome->result);
    outcome->result = outcome->end == TOOL_SUCCEEDED ? TAKE(result) : NULL;
    return STATUS_OK;
}

void reading_run(const struct tool_call *call, enum sandbox_task task, struct tool_result *outcome)
{
    AUTO_JSON json_t *args = json_incref(call->asked->args);
    follow_links(call, task, &args, outcome);
    struct error error;
    enum status status = STATUS_OK;
    if (outcome->end == TOOL_SUCCEEDED && task == SANDBOX_FIND_FILES) {
        status = search_from(call, args, outcome, &error);
    }
    if (status == STATUS_OK && outcome->end == TOOL_SUCCEEDED && args != call->asked->args) {
        status =
            json_put(outcome->result, "target", json_incref(json_object_get(args, "path")), &error);
    }
    if (status != STATUS_OK) {
        json_decref(TAKE(outcome->result));
        outcome->end = TOOL_FAILED;
        outcome->cause = error;
    }
}
