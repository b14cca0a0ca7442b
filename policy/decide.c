/* Splits an action into subjects, and denies what the profile excludes before any rule is asked. */
#include "policy/request/decide.h"
#include "policy/decision_builder.h"
#include "policy/path_location.h"
#include "policy/plan/placeholder.h"
#include "policy/plan/plan.h"

#define BYTES_PER_TOKEN 4

/* Of the paths that one command line redirects to. Past it, a target counts as unknown. */
#define REDIRECT_BYTES_LIMIT (256 * KIB)

static const struct slice NO_SOURCE = {"", 0};

static bool is_caller(const struct decision_builder *builder)
{
    return builder->decision->enforcement == POLICY_ENFORCED_BY_CALLER;
}

#define exclude_path(builder, path, ...) \
    (decision_builder_note((builder), POLICY_DENY, "The path", slice_of(path), __VA_ARGS__), true)

/* With `is_removed`, a folder counts if it holds what is hidden. */
static bool excludes_access(struct decision_builder *builder, const char *path, enum path_area area,
                            bool is_removed)
{
    const struct policy_profile *profile = builder->profile;
    if (area == AREA_OUTSIDE && !is_caller(builder)) {
        return exclude_path(builder, path, "lies outside the workspace%s. Use a path within %s.",
                            profile->mount_count > 0 ? " and the mounts" : "", POLICY_WORKSPACE);
    }
    for (size_t at = 0; at < profile->hide.count && area == AREA_WORKSPACE; at++) {
        if (path_beneath(path, profile->hide.items[at]) != NULL) {
            return exclude_path(builder, path, "is hidden by profile \"%s\".", profile->name);
        }
        if (is_removed && path_beneath(profile->hide.items[at], path) != NULL) {
            return exclude_path(builder, path, "holds what profile \"%s\" hides, so it must stay.",
                                profile->name);
        }
    }
    return false;
}

static bool excludes_write(struct decision_builder *builder, const char *path, enum path_area area,
                           bool is_removed)
{
    const struct policy_profile *profile = builder->profile;
    const struct policy_rules *rules = profile->rules;
    if (excludes_access(builder, path, area, is_removed)) {
        return true;
    }
    if (area == AREA_MOUNT) {
        return exclude_path(builder, path, "lies in a mount, and mounts are read-only.");
    }
    if (rules->write_mode == WRITE_NOTHING) {
        return exclude_path(builder, path,
                            "cannot be written: profile \"%s\" has file_write: false. Code may "
                            "still write under /tmp.",
                            profile->name);
    }
    if (is_removed && !rules->may_delete) {
        return exclude_path(builder, path,
                            "cannot be deleted or moved: profile \"%s\" has file_delete: false.",
                            profile->name);
    }
    bool is_covered = rules->write_mode != WRITE_WITHIN_GLOBS;
    for (size_t at = 0; at < rules->write_globs.count && !is_covered; at++) {
        is_covered = path_location_matches(rules->write_globs.items[at], path, area, true);
    }
    if (is_covered) {
        return false;
    }
    AUTO_BUFFER struct buffer globs = buffer_make(16 * KIB);
    reason_list_some(&globs, &rules->write_globs);
    return exclude_path(builder, path,
                        "cannot be written: profile \"%s\" has file_write only for %s.",
                        profile->name, buffer_text(&globs));
}

static bool is_reviewed(const struct decision_builder *builder)
{
    enum write_mode mode = builder->profile->rules->write_mode;
    /* What a call writes to a draft is reviewed when that is submitted. */
    return mode == WRITE_AFTER_REVIEW || (mode == WRITE_IN_DRAFT && !builder->writes_to_draft);
}

/* For a path that is not known yet. */
static enum status sketch_file(struct decision_builder *builder, const char *tool,
                               struct error *error)
{
    const struct policy_profile *profile = builder->profile;
    if (tool_of(tool)->is_change_set && profile->rules->write_mode == WRITE_NOTHING) {
        decision_builder_note(builder, POLICY_DENY, "The tool", slice_of(tool),
                              "can write nowhere: profile \"%s\" has file_write: false.",
                              profile->name);
    }
    const struct subject subject = {.tool = tool, .args = builder->args, .area = AREA_UNKNOWN};
    return decision_builder_weigh(builder, &subject, NO_SOURCE, FALLBACK_PROFILE, error);
}

/* Whether an edit or a hash fits tells what the file holds, so a rule against reading binds it. */
static enum status weigh_reading(struct decision_builder *builder, struct subject subject,
                                 struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    TRY(json_yield(&args, json_pack("{ss}", "path", subject.path), error));
    subject.tool = TOOLS[TOOL_READ_FILE].name;
    subject.args = args;
    subject.is_implied = true;
    return decision_builder_weigh(builder, &subject, NO_SOURCE, FALLBACK_NOTHING, error);
}

static enum status decide_file(struct decision_builder *builder, const char *tool,
                               struct error *error)
{
    if (placeholder_touches(builder->sketched, "path")) {
        return sketch_file(builder, tool, error);
    }
    struct path path;
    TRY(path_location_resolve(builder->profile, is_caller(builder), ".",
                              json_get_slice(builder->args, "path"), &path, error));
    struct subject subject = {.tool = tool, .args = builder->args, .path = path.text};
    subject.area = path_location_area(builder->profile, is_caller(builder), path.text);
    bool writes = tool_of(tool)->is_change_set;
    bool removes = json_get_boolean(builder->args, "delete"); /* only a caller's tool has this */
    if (writes ? excludes_write(builder, path.text, subject.area, removes)
               : excludes_access(builder, path.text, subject.area, false)) {
        return STATUS_OK;
    }
    enum fallback fallback = writes && is_reviewed(builder) ? FALLBACK_REVIEW : FALLBACK_PROFILE;
    TRY(decision_builder_weigh(builder, &subject, NO_SOURCE,
                               subject.area == AREA_OUTSIDE ? FALLBACK_OUTSIDE : fallback, error));
    bool reads = tool_kind_of(tool) == TOOL_EDIT_FILE ||
                 (!is_caller(builder) && json_object_get(builder->args, "if_sha256") != NULL);
    return reads ? weigh_reading(builder, subject, error) : STATUS_OK;
}

/* Weighs a write that no `write_file` call asked for. Its only argument is its path. */
static enum status weigh_write(struct decision_builder *builder, struct subject subject,
                               struct slice source, enum fallback fallback, struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    TRY(json_yield(&args, json_object(), error));
    if (subject.path != NULL) {
        TRY(json_put(args, "path", json_from_bytes(slice_of(subject.path)), error));
    }
    subject.tool = TOOLS[TOOL_WRITE_FILE].name;
    subject.args = args;
    return decision_builder_weigh(builder, &subject, source, fallback, error);
}

static enum status decide_unknown_write(struct decision_builder *builder, struct slice source,
                                        enum fallback fallback, struct error *error)
{
    /* The sandbox holds a write to the profile's limits wherever it lands. A caller does not. */
    builder->decision->unknowable = true;
    return weigh_write(builder, (struct subject){.area = AREA_UNKNOWN}, source,
                       is_caller(builder) ? FALLBACK_UNPLACED : fallback, error);
}

static bool is_temporary(const struct decision_builder *builder, const char *path)
{
    static const char *const places[] = {"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd/1",
                                         "/dev/fd/2", "/dev/tty",    "/dev/shm",    "/tmp"};
    /* A caller's are the host's own. */
    if (!is_caller(builder) &&
        (path_beneath(path, "/home/sandbox") != NULL || path_beneath(path, "/var/tmp") != NULL)) {
        return true;
    }
    for (size_t at = 0; at < COUNT_OF(places); at++) {
        if (path_beneath(path, places[at]) != NULL) {
            return true;
        }
    }
    return false;
}

static enum status decide_write_from(struct decision_builder *builder, const char *cwd,
                                     const char *folder, const struct shell_redirect *redirect,
                                     struct error *error)
{
    const struct policy_profile *profile = builder->profile;
    struct path joined;
    struct path path;
    if (path_join(folder, slice_of(redirect->target.text), &joined, error) != STATUS_OK ||
        path_location_resolve(profile, is_caller(builder), cwd, slice_of(joined.text), &path,
                              error) != STATUS_OK) {
        return decide_unknown_write(builder, redirect->source, FALLBACK_PROFILE, error);
    }
    /* To bash this is a connection, which the sandbox holds to `network`. */
    if (!is_caller(builder) && path_beneath(path.text, "/dev/tcp") != NULL) {
        return decide_unknown_write(builder, redirect->source, FALLBACK_PROFILE, error);
    }
    enum path_area area = path_location_area(profile, is_caller(builder), path.text);
    if (area == AREA_TEMPORARY || (area == AREA_OUTSIDE && is_temporary(builder, path.text)) ||
        excludes_write(builder, path.text, area, false)) {
        return STATUS_OK;
    }

    /* What a sandboxed command writes is reviewed after the run, with its diff. */
    enum fallback fallback =
        is_reviewed(builder) && is_caller(builder) ? FALLBACK_REVIEW : FALLBACK_PROFILE;
    return weigh_write(builder, (struct subject){.area = area, .path = path.text}, redirect->source,
                       area == AREA_OUTSIDE ? FALLBACK_OUTSIDE : fallback, error);
}

/* The target is decided in each folder that the shell may be in. */
static enum status decide_redirect(struct decision_builder *builder, const char *cwd,
                                   const struct shell_script *script,
                                   const struct shell_redirect *redirect, size_t *bytes,
                                   struct error *error)
{
    shell_places places = redirect->target.text[0] == '/' ? 1 : redirect->places;
    if (!shell_word_is_known(&redirect->target) ||
        (redirect->target.text[0] != '/' && placeholder_touches(builder->sketched, "cwd"))) {
        places = SHELL_ELSEWHERE;
    }
    for (size_t at = 0; at < script->folders.count; at++) {
        const char *folder = script->folders.items[at];
        if ((places >> at & 1) == 0) {
            continue;
        }
        *bytes += strlen(cwd) + strlen(folder) + strlen(redirect->target.text);
        if (*bytes > REDIRECT_BYTES_LIMIT) {
            return decide_unknown_write(builder, redirect->source, FALLBACK_UNPLACED, error);
        }
        TRY(decide_write_from(builder, cwd, folder, redirect, error));
    }
    return (places & SHELL_ELSEWHERE) == 0
               ? STATUS_OK
               : decide_unknown_write(builder, redirect->source, FALLBACK_PROFILE, error);
}

static enum status decide_command(struct decision_builder *builder,
                                  const struct shell_command *command, struct error *error)
{
    struct subject subject = {TOOLS[TOOL_SHELL].name, builder->args, .command = command};
    TRY(decision_builder_weigh(builder, &subject, NO_SOURCE,
                               command->is_wrapped ? FALLBACK_NOTHING : FALLBACK_PROFILE, error));
    if (command->doubt == NULL) {
        return STATUS_OK;
    }

    /* It may hold a redirect, and no sandbox stands behind a caller to catch that. */
    builder->decision->unknowable = true;
    const struct policy_profile *profile = builder->profile;
    return is_caller(builder) && profile->writes != POLICY_WRITES_DIRECT
               ? decide_unknown_write(builder, command->source, FALLBACK_PROFILE, error)
               : STATUS_OK;
}

static enum status decide_shell(struct decision_builder *builder, struct error *error)
{
    struct path cwd;
    TRY(path_location_resolve(builder->profile, is_caller(builder), ".",
                              json_get_slice(builder->args, "cwd"), &cwd, error));
    enum path_area area = path_location_area(builder->profile, is_caller(builder), cwd.text);
    if (excludes_access(builder, cwd.text, area, false)) {
        return STATUS_OK;
    }
    if (area == AREA_OUTSIDE) {
        decision_builder_note(builder, POLICY_ASK, "The folder", slice_of(cwd.text),
                              "lies outside the workspace, so a command there needs approval.");
    }
    AUTO_SCRIPT struct shell_script script = {0};
    TRY(shell_parse(json_get_slice(builder->args, "command"), &script, error));
    for (size_t at = 0; at < script.command_count; at++) {
        TRY(decide_command(builder, &script.commands[at], error));
    }
    size_t bytes = 0;
    for (size_t at = 0; at < script.redirect_count; at++) {
        if (script.redirects[at].writes) {
            TRY(decide_redirect(builder, cwd.text, &script, &script.redirects[at], &bytes, error));
        }
    }
    return STATUS_OK;
}

static enum status check_tokens(struct decision_builder *builder, const char *tool,
                                struct error *error)
{
    int64_t limit = builder->profile->limits.tokens_per_action;
    AUTO_BUFFER struct buffer canonical = buffer_make(SIZE_MAX / 2);
    json_append_canonical(&canonical, builder->args);
    TRY(buffer_check(&canonical, error));
    size_t tokens = (canonical.length + BYTES_PER_TOKEN - 1) / BYTES_PER_TOKEN;
    if (tokens > (size_t)limit) {
        decision_builder_note(
            builder, POLICY_DENY, "The call of", slice_of(tool),
            "has %zu tokens of arguments, and profile \"%s\" has tokens_per_action: %lld. "
            "Send less at a time.",
            tokens, builder->profile->name, (long long)limit);
    }
    return STATUS_OK;
}

static enum status check_admission(struct decision_builder *builder,
                                   const struct policy_action *action, struct error *error)
{
    const struct policy_profile *profile = action->profile;
    enum policy_enforcement *enforcement = &builder->decision->enforcement;
    bool is_offered = policy_offers_tool(profile, action->tool, enforcement);
    if (profile == NULL) {
        decision_builder_note(
            builder, POLICY_DENY, "The agent", slice_of(action->agent),
            "has no profile. An operator must give it one, under agents in the policy.");
    } else if (!is_offered) {
        decision_builder_note(builder, POLICY_DENY, "The tool", slice_of(action->tool),
                              "is not among the tools or caller_tools that profile \"%s\" can use.",
                              profile->name);
    } else if (action->enforcement != NULL && *action->enforcement != *enforcement) {
        decision_builder_note(
            builder, POLICY_DENY, "The tool", slice_of(action->tool),
            "has the enforcement \"%s\" in profile \"%s\", and the request expects \"%s\".%s",
            POLICY_ENFORCEMENT_NAMES[*enforcement], profile->name,
            POLICY_ENFORCEMENT_NAMES[*action->enforcement],
            *action->enforcement == POLICY_ENFORCED_BY_CALLER
                ? " An agent may run only its caller_tools itself."
                : "");
    } else if (profile->limits.tokens_per_action > 0) {
        return check_tokens(builder, action->tool, error);
    }
    return STATUS_OK;
}

static enum status decide_tool(struct decision_builder *builder, const char *tool,
                               struct error *error)
{
    bool is_submission = builder->writes_to_draft && tool_kind_of(tool) == TOOL_SUBMIT_DRAFT;
    switch (tool_decided_kind(tool_enforced(tool, builder->decision->enforcement))) {
    case TOOL_SHELL:
        return decide_shell(builder, error);
    case TOOL_READ_FILE:
    case TOOL_LIST_FILES:
    case TOOL_WRITE_FILE:
        return decide_file(builder, tool, error);
    case TOOL_HTTP_REQUEST:
        return request_decide(builder, POLICY_SENT_BY_AGENT, error);
    default:
        return decision_builder_weigh(
            builder, &(struct subject){tool, builder->args, .is_callers = is_caller(builder)},
            NO_SOURCE, is_submission ? FALLBACK_SUBMISSION : FALLBACK_PROFILE, error);
    }
}

/* What a tool that is not ours does is not known, so it counts. */
static bool changes_something(const struct decision_builder *builder, const char *tool)
{
    struct slice method = json_get_slice(builder->args, "method");
    switch (is_caller(builder) ? TOOL_OTHER : tool_kind_of(tool)) {
    case TOOL_READ_FILE:
    case TOOL_LIST_FILES:
    case TOOL_SEARCH_FILES:
    case TOOL_SHOW_DRAFT:
    case TOOL_SUBMIT_DRAFT: /* its changes have a gate of their own */
        return false;
    case TOOL_HTTP_REQUEST:
        return !slice_is(method, "GET") && !slice_is(method, "HEAD");
    case TOOL_SHELL:
    case TOOL_EXECUTE_PYTHON:
        return builder->profile->writes != POLICY_WRITES_NONE ||
               policy_has_network(builder->profile) ||
               json_object_get(builder->args, "interpreter") != NULL;
    default:
        return true;
    }
}

enum status policy_decide(const struct policy *policy, const struct policy_action *action,
                          const struct policy_facts *facts, struct policy_decision *decision,
                          struct error *error)
{
    (void)policy; /* A profile holds all that its decisions need. */
    if (action->profile != NULL && plan_is_tool(action->tool)) {
        return plan_decide(action, decision, error);
    }
    AUTO_DECISION_BUILDER struct decision_builder builder = {.profile = action->profile,
                                                             .facts = facts,
                                                             .args = action->args,
                                                             .decision = decision,
                                                             .sketched = action->sketched};
    if (action->profile != NULL && action->sender != POLICY_SENT_BY_AGENT) {
        /* `tools` and its like say what the agent may call, and it has not called this. */
        decision->enforcement = POLICY_ENFORCED_BY_GATEWAY;
        TRY(request_decide(&builder, action->sender, error));
        return decision_builder_finish(&builder, error);
    }
    TRY(check_admission(&builder, action, error));
    if (action->profile != NULL && !decision_builder_denies(&builder)) {
        builder.distrusts = action->is_untrusted && changes_something(&builder, action->tool);
        builder.writes_to_draft =
            action->profile->writes == POLICY_WRITES_DRAFT && !is_caller(&builder);
        TRY(decide_tool(&builder, action->tool, error));
    }
    return decision_builder_finish(&builder, error);
}

static enum status decide_change(struct decision_builder *builder,
                                 const struct policy_change *change, struct error *error)
{
    struct path path;
    TRY(path_normalize(slice_of(change->path), &path, error));
    struct subject subject = {
        .area = path_location_area(builder->profile, false, path.text),
        .path = path.text,
        .is_link = change->is_link,
    };
    if (excludes_write(builder, path.text, subject.area, change->deleted) ||
        excludes_access(builder, path.text, subject.area, change->is_link)) {
        return STATUS_OK;
    }
    enum fallback fallback = is_reviewed(builder) ? FALLBACK_REVIEW : FALLBACK_ALLOW;
    if (change->args == NULL) {
        return weigh_write(builder, subject, NO_SOURCE, fallback, error);
    }
    bool is_edit = json_object_get(change->args, "old") != NULL;
    subject.tool = TOOLS[is_edit ? TOOL_EDIT_FILE : TOOL_WRITE_FILE].name;
    subject.args = builder->args = change->args;
    return decision_builder_weigh(builder, &subject, NO_SOURCE, fallback, error);
}

enum status policy_decide_changes(const struct policy *policy, const struct policy_profile *profile,
                                  const struct policy_change *changes, size_t count,
                                  json_t *submission, struct policy_decision *decision,
                                  struct error *error)
{
    (void)policy;
    AUTO_DECISION_BUILDER struct decision_builder builder = {.profile = profile,
                                                             .decision = decision};
    decision->enforcement = POLICY_ENFORCED_BY_SANDBOX;
    if (profile == NULL) {
        decision_builder_note(&builder, POLICY_DENY, "The workspace", slice_of(POLICY_WORKSPACE),
                              "cannot be changed by an agent that has no profile.");
    }
    if (profile != NULL && submission != NULL) {
        const struct subject subject = {.tool = TOOLS[TOOL_SUBMIT_DRAFT].name, .args = submission};
        TRY(decision_builder_weigh(&builder, &subject, NO_SOURCE, FALLBACK_NOTHING, error));
    }
    for (size_t at = 0; at < count && profile != NULL; at++) {
        TRY(decide_change(&builder, &changes[at], error));
    }
    TRY(decision_builder_finish(&builder, error));
    decision->charge_count = 0; /* An action is charged once, when it is submitted. */
    return STATUS_OK;
}
