/* Puts the refs that a draft has moved on top of what people have done since it was opened. */
#include "sandbox/changes/git/plan.h"
#include "sandbox/changes/git/worktrees.h"
#include "sandbox/git/ids.h"
#include "sandbox/git/replay.h"

#define SIGNATURE "\n-----BEGIN "
#define MOST_SEARCHED "--max-count=1000"

/* A branch that is at `onto` in the workspace, and in the draft has gone from `base` to `tip`. */
struct shift {
    const char *base;
    const char *tip;
    const char *onto;
    bool is_rewritten; /* the workspace has `base` under another id, if at all */
    bool is_checked_out;
};

struct rebase {
    struct plan *plan;
    struct shift *shifts;
    size_t shift_count;
    const char *checkout;    /* the ref that holds the draft's commit: a branch, or HEAD itself */
    bool is_checkout_behind; /* its commit lacks some that the workspace's files have */
};

static void rebase_release(struct rebase *rebase)
{
    free(rebase->shifts);
}

static enum status is_ancestor(const struct plan *plan, const char *ancestor, const char *commit,
                               bool *answer, struct error *error)
{
    return git_is_ancestor(&plan->full, ancestor, commit, answer, error);
}

static enum status add_shift(struct rebase *rebase, const char *name, struct error *error)
{
    const struct plan *plan = rebase->plan;
    struct shift shift = {
        .base = git_refs_resolve(&plan->before.refs, name),
        .tip = git_refs_resolve(&plan->after.refs, name),
        .onto = git_refs_resolve(&plan->real.refs, name),
        .is_checked_out = git_same(name, git_refs_value(&plan->real.refs, GIT_HEAD)),
    };
    if (shift.base == NULL || shift.onto == NULL || git_same(shift.base, shift.onto)) {
        return STATUS_OK;
    }
    bool is_kept = false;
    TRY(is_ancestor(plan, shift.base, shift.onto, &is_kept, error));
    shift.is_rewritten = !is_kept;
    struct shift *added = LIST_PUSH(rebase->shifts, rebase->shift_count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = shift;
    return STATUS_OK;
}

static enum status refuse(struct plan *plan, const char *name, struct error *error)
{
    const struct error cause = *error;
    error_set(error, "%s cannot land: %s. Call update_draft, and submit again", name,
              cause.message);
    return plan_conflict(plan, name, error);
}

/* For a ref that people have moved too. */
static enum status place_on_theirs(struct plan *plan, const char *name, json_t *move,
                                   struct error *error)
{
    const char *base = git_refs_value(&plan->before.refs, name);
    const char *tip = git_refs_value(&plan->after.refs, name);
    const char *onto = git_refs_value(&plan->real.refs, name);
    bool is_ahead = false;
    bool is_kept = true;
    if (slice_starts_with(slice_of(name), GIT_BRANCHES) && git_is_id(slice_of(tip)) &&
        git_is_id(slice_of(onto))) {
        TRY(is_ancestor(plan, onto, tip, &is_ahead, error));
        TRY(base != NULL && is_ahead ? is_ancestor(plan, base, onto, &is_kept, error) : STATUS_OK);
        if (is_ahead && is_kept) {
            return STATUS_OK;
        }
        if (git_is_id(slice_of(base))) {
            struct git_id result;
            enum status status =
                git_replay(&plan->full, &(struct git_replay){base, tip, onto}, &result, error);
            TRY(status == STATUS_CONFLICT ? refuse(plan, name, error) : status);
            plan->is_replayed = true;
            return json_put(move, "new", json_string(result.text), error);
        }
    }
    error_set(error, "it has changed in the workspace too");
    return refuse(plan, name, error);
}

/* The commit under `onto` that has the author, time and subject of `base`; or none. */
static enum status find_twin(const struct plan *plan, const struct shift *shift,
                             struct git_id *twin, struct error *error)
{
    static const char FORMAT[] = "--format=%H %at %ae %s";
    AUTO_BUFFER struct buffer wanted = buffer_make(GIT_MESSAGES_LIMIT);
    AUTO_BUFFER struct buffer others = buffer_make(GIT_MESSAGES_LIMIT);
    TRY(git_run(
        &plan->full,
        &(struct git_call){.words = GIT_WORDS("log", "-1", FORMAT, shift->base), .output = &wanted},
        error));
    TRY(git_run(&plan->full,
                &(struct git_call){.words = GIT_WORDS("log", MOST_SEARCHED, FORMAT, shift->onto,
                                                      "--not", shift->base),
                                   .output = &others},
                error));
    const size_t digits = strlen(shift->base);
    const struct slice mark = slice_trim(slice_from(buffer_slice(&wanted), digits));
    struct slice rest = buffer_slice(&others);
    for (struct slice line; slice_cut(&rest, '\n', &line);) {
        if (slice_equal(slice_trim(slice_from(line, digits)), mark) &&
            git_id_parse(slice_upto(line, digits), twin)) {
            break;
        }
    }
    return STATUS_OK;
}

static enum status shares_new_commits(const struct plan *plan, const struct shift *shift,
                                      const char *commit, bool *shares, struct error *error)
{
    struct git_id its_start = {0};
    struct git_id start = {0};
    if (shift->tip != NULL && !git_same(shift->tip, shift->base)) {
        TRY(git_find_line_start(&plan->full, shift->base, shift->tip, &its_start, error));
        TRY(git_find_line_start(&plan->full, shift->base, commit, &start, error));
    }
    *shares = start.text[0] != '\0' && git_same(start.text, its_start.text);
    return STATUS_OK;
}

/* Where a ref's commits go, if they are to follow a branch. Else `onto` stays empty. */
static enum status choose_onto(const struct rebase *rebase, const struct shift *shift,
                               const json_t *move, const char *commit, struct git_id *onto,
                               struct error *error)
{
    const struct plan *plan = rebase->plan;
    const char *old = json_get_text(move, "old");
    bool follows = false;
    TRY(is_ancestor(plan, shift->base, commit, &follows, error));
    if (follows && git_is_id(slice_of(old))) {
        TRY(is_ancestor(plan, old, shift->base, &follows, error));
    }
    bool is_known = false;
    TRY(follows ? git_line_is_known(&plan->full, shift->base, commit, &plan->real.refs, &is_known,
                                    error)
                : STATUS_OK);
    if (!follows || is_known) {
        return STATUS_OK;
    }
    bool goes_on_top =
        shift->is_checked_out && git_same(json_get_text(move, "name"), rebase->checkout);
    TRY(goes_on_top ? STATUS_OK : shares_new_commits(plan, shift, commit, &goes_on_top, error));
    if (!goes_on_top && shift->is_checked_out && rebase->checkout != NULL) {
        /* The commits that the draft has checked out go on top too, under whatever name. */
        struct shift work = *shift;
        work.tip = git_refs_resolve(&plan->after.refs, GIT_HEAD);
        TRY(shares_new_commits(plan, &work, commit, &goes_on_top, error));
    }
    if (goes_on_top && git_id_parse(slice_of(shift->onto), onto)) {
        return STATUS_OK;
    }
    return shift->is_rewritten ? find_twin(plan, shift, onto, error) : STATUS_OK;
}

/* The same tag for another commit. A signature would no longer fit. */
static enum status retag(const struct plan *plan, const char *tag, struct git_id *commit,
                         struct error *error)
{
    AUTO_BUFFER struct buffer old = buffer_make(GIT_MESSAGES_LIMIT);
    AUTO_BUFFER struct buffer new = buffer_make(GIT_MESSAGES_LIMIT);
    TRY(git_run(&plan->full,
                &(struct git_call){.words = GIT_WORDS("cat-file", "tag", tag), .output = &old},
                error));
    const char *signature = strstr(buffer_text(&old), SIGNATURE);
    struct slice rest = slice_upto(
        buffer_slice(&old), signature == NULL ? old.length : (size_t)(signature - old.data) + 1);
    struct slice first;
    slice_cut(&rest, '\n', &first);
    buffer_printf(&new, "object %s\n", commit->text);
    buffer_append(&new, rest);
    TRY(buffer_check(&new, error));
    return git_run_for_id(
        &plan->full, &(struct git_call){.words = GIT_WORDS("mktag"), .input = buffer_slice(&new)},
        commit, error);
}

/* A tag or a new branch goes along with the commits that it was put on, lest they land twice. */
static enum status follow(struct rebase *rebase, const char *name, json_t *move,
                          struct error *error)
{
    struct plan *plan = rebase->plan;
    const char *tip = git_refs_value(&plan->after.refs, name);
    if (rebase->shift_count == 0 || !git_is_id(slice_of(tip))) {
        return STATUS_OK;
    }
    struct file_path peeled;
    struct git_id commit;
    TRY(file_path_format(&peeled, error, "%s^{commit}", tip));
    TRY(git_run_for_id(&plan->full,
                       &(struct git_call){.words = GIT_WORDS("rev-parse", "--verify", peeled.text)},
                       &commit, error));
    const bool is_checkout = git_same(name, rebase->checkout);
    for (size_t i = 0; i < rebase->shift_count; i++) {
        const struct shift *shift = &rebase->shifts[i];
        struct git_id onto = {0};
        struct git_id result;
        TRY(choose_onto(rebase, shift, move, commit.text, &onto, error));
        if (onto.text[0] == '\0') {
            continue;
        }
        enum status status = git_replay(
            &plan->full, &(struct git_replay){shift->base, commit.text, onto.text}, &result, error);
        if (status == STATUS_CONFLICT) {
            return is_checkout ? refuse(plan, name, error) : STATUS_OK;
        }
        TRY(status);
        TRY(git_same(tip, commit.text) ? STATUS_OK : retag(plan, tip, &result, error));
        plan->is_replayed = true;
        rebase->is_checkout_behind &= !(is_checkout && shift->is_checked_out);
        return json_put(move, "new", json_string(result.text), error);
    }
    return STATUS_OK;
}

static enum status place(struct rebase *rebase, const char *name, json_t *move, struct error *error)
{
    struct plan *plan = rebase->plan;
    const char *real = git_refs_value(&plan->real.refs, name);
    TRY(json_put(move, "old", real == NULL ? json_null() : json_from_bytes(slice_of(real)), error));
    if (git_same(real, json_get_text(move, "new"))) {
        return STATUS_OK;
    }
    return real == NULL || git_same(real, git_refs_value(&plan->before.refs, name))
               ? follow(rebase, name, move, error)
               : place_on_theirs(plan, name, move, error);
}

static enum status land_only_branches(struct plan *plan, struct error *error)
{
    json_object_del(plan->moves, GIT_HEAD);
    AUTO_STRINGS struct string_list checked_out = {0};
    TRY(git_branches_of_worktree(plan->real.fds.own_fd, "", &checked_out, error));
    for (size_t i = 0; i < checked_out.count; i++) {
        if (json_object_get(plan->moves, checked_out.items[i]) != NULL) {
            error_set(error, "the workspace has it checked out or is rebasing it");
            return refuse(plan, checked_out.items[i], error);
        }
    }
    TRY(json_put(plan->shown, "branch_only", json_true(), error));
    return json_put(plan->shown, "notice",
                    json_sprintf("%s has gone to another branch or commit than the draft, so only "
                                 "branches and tags land there. Its files stay as they are, and "
                                 "what is not committed to a branch stays in the draft.",
                                 plan->folder[0] == '\0' ? "The workspace" : plan->folder),
                    error);
}

static enum status find_shifts(struct rebase *rebase, struct error *error)
{
    const struct plan *plan = rebase->plan;
    const char *started_on = git_refs_value(&plan->before.refs, GIT_HEAD);
    TRY(started_on == NULL ? STATUS_OK : add_shift(rebase, started_on, error));
    const char *name = NULL;
    json_t *move = NULL;
    json_object_foreach (plan->moves, name, move) {
        if (slice_starts_with(slice_of(name), GIT_BRANCHES) && !git_same(name, started_on)) {
            TRY(add_shift(rebase, name, error));
        }
    }
    return STATUS_OK;
}

static bool is_unmoved(const struct plan *plan, const char *name)
{
    return git_same(git_refs_resolve(&plan->before.refs, name),
                    git_refs_resolve(&plan->real.refs, name));
}

enum status rebase_moves(struct plan *plan, struct error *error)
{
    const char *before = git_refs_value(&plan->before.refs, GIT_HEAD);
    const char *after = git_refs_value(&plan->after.refs, GIT_HEAD);
    const char *real = git_refs_value(&plan->real.refs, GIT_HEAD);
    if (after == NULL) {
        return fail(error, STATUS_FORBIDDEN, "it has no HEAD");
    }
    const bool has_switched = !git_same(real, before) && !git_same(real, after);
    const bool switches = !has_switched && !git_same(real, after);
    CLEANUP(rebase_release)
    struct rebase rebase = {
        .plan = plan,
        .checkout = git_is_id(slice_of(after)) ? GIT_HEAD : after,
        .is_checkout_behind = switches && !(is_unmoved(plan, before) && is_unmoved(plan, after)),
    };
    if (has_switched) {
        rebase.checkout = NULL;
        json_object_del(plan->moves, GIT_HEAD);
    }
    TRY(find_shifts(&rebase, error));
    const char *name = NULL;
    json_t *move = NULL;
    void *next = NULL;
    json_object_foreach_safe (plan->moves, next, name, move) {
        TRY(place(&rebase, name, move, error));
        if (git_same(json_get_text(move, "old"), json_get_text(move, "new"))) {
            json_object_del(plan->moves, name);
        }
    }
    return has_switched || rebase.is_checkout_behind ? land_only_branches(plan, error) : STATUS_OK;
}
