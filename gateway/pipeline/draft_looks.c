#include "gateway/pipeline/draft_looks.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "approvals/run/drafts.h"
#include "base/encoding.h"
#include "gateway/render/change_list.h"
#include "gateway/render/change_listing.h"
#include "gateway/tools/draft_tools.h"

/* In a draft's folder. Beside these two, it has a folder for each look. */
#define LOOKS "looks"
#define NEWEST "newest"
#define NEXT "next"

#define HASH_PREFIX "sha256:"
#define MOST_KEPT 8
#define MOST_KEPT_BYTES ((int64_t)(256 * MIB)) /* but the newest stays, whatever its size */

/* Unless a call comes between, a look serves for this long, or for so many times what it took. */
#define FRESH_MS (2 * SECOND_MS)
#define REST_FACTOR 4

static const char *const FILE_NAMES[LOOK_FILE_COUNT] = {"listing", SANDBOX_REVIEW};

static enum status fail_gone(struct error *error)
{
    return fail(error, STATUS_NOT_FOUND,
                "the draft has moved on, and this look at it is no longer kept; take a new one");
}

static enum status name_looks(const struct tool_call *call, struct file_path *looks,
                              struct error *error)
{
    return file_path_format(looks, error, "%s/" STATE_DRAFTS "/%s/" LOOKS,
                            call->tools->state->config->folder, call->context->draft);
}

/* With the sandbox's settings in its name, no look is found once `hide` has gained a path. */
static enum status name_look(const struct tool_call *call, struct slice id, struct file_path *path,
                             struct error *error)
{
    struct hash_text settings;
    struct file_path looks;
    TRY(run_context_hash_sandbox(call->asked->profile, &settings, error));
    TRY(name_looks(call, &looks, error));
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_of(settings.text));
    hasher_add(&hasher, id);
    const struct hash name = hasher_finish(&hasher);
    return file_path_resolve(path, looks.text, hash_format(&name).text + strlen(HASH_PREFIX),
                             error);
}

enum status draft_looks_root(const char *look, json_t **root, struct error *error)
{
    struct slice rest = slice_of(look);
    uint64_t numbers[2];
    for (size_t at = 0; at < COUNT_OF(numbers); at++) {
        struct slice digits;
        if (!slice_cut(&rest, '-', &digits) ||
            !slice_to_unsigned(digits, CHANGE_LISTING_LIMIT, &numbers[at])) {
            return fail_gone(error);
        }
    }
    struct hash hash;
    return hex_decode(rest, hash.bytes, HASH_SIZE)
               ? json_yield(root,
                            json_pack("{sI sI ss}", "at", (json_int_t)numbers[0], "bytes",
                                      (json_int_t)numbers[1], "hash", hash_format(&hash).text),
                            error)
               : fail_gone(error);
}

/* Taking one. */

static int64_t measure(const char *look)
{
    int64_t bytes = 0;
    AUTO_CLOSE int fd = open(look, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (size_t at = 0; at < LOOK_FILE_COUNT; at++) {
        struct stat about;
        bytes += fstatat(fd, FILE_NAMES[at], &about, 0) == 0 ? about.st_size : 0;
    }
    return bytes;
}

/* Removes those that have gone unread the longest, until there is room for one of `bytes`. */
static enum status make_room(const char *looks, int64_t bytes, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    AUTO_STRINGS struct string_list by_age = {0};
    TRY(file_list_folder(looks, &names, error));
    for (size_t at = 0; at < names.count; at++) {
        struct file_path path;
        struct stat about;
        TRY(file_path_resolve(&path, looks, names.items[at], error));
        if (strlen(names.items[at]) == 2 * HASH_SIZE && stat(path.text, &about) == 0) {
            TRY(file_path_format(&path, error, "%020jd.%09ld/%s", (intmax_t)about.st_mtim.tv_sec,
                                 about.st_mtim.tv_nsec, names.items[at]));
            TRY(string_list_add(&by_age, slice_of(path.text), error));
        }
    }
    string_list_sort(&by_age);
    for (size_t rank = 1; rank <= by_age.count; rank++) {
        struct file_path path;
        TRY(file_path_resolve(&path, looks, strchr(by_age.items[by_age.count - rank], '/') + 1,
                              error));
        bytes += measure(path.text);
        TRY(rank < MOST_KEPT && bytes <= MOST_KEPT_BYTES ? STATUS_OK
                                                         : file_remove_tree(path.text, error));
    }
    return STATUS_OK;
}

/* Turns what the draft showed into its outline, and keeps the rest under its id. */
static enum status keep(const struct tool_call *call, const char *looks, json_t *shown,
                        struct error *error)
{
    AUTO_BUFFER struct buffer listing = buffer_make(CHANGE_LISTING_LIMIT);
    AUTO_JSON json_t *root = NULL;
    TRY(change_list_mark(shown, true, error));
    TRY(change_listing_make(shown, &listing, &root, error));
    TRY(change_list_publish(shown, true, error));
    TRY(json_put(shown, "id",
                 json_sprintf("%" PRId64 "-%" PRId64 "-%s", json_get_integer(root, "at"),
                              json_get_integer(root, "bytes"),
                              json_get_text(root, "hash") + strlen(HASH_PREFIX)),
                 error));
    struct file_path path;
    TRY(file_path_resolve(&path, call->spool, FILE_NAMES[LOOK_LISTING], error));
    TRY(file_create(path.text, buffer_slice(&listing), 0600, error));
    TRY(name_look(call, json_get_slice(shown, "id"), &path, error));
    /* One that is there has the same bytes, unless a loss of power has cut it short. */
    if (renameat2(AT_FDCWD, call->spool, AT_FDCWD, path.text, RENAME_EXCHANGE) == 0) {
        return STATUS_OK;
    }
    TRY(file_remove_tree(path.text, error));
    TRY(make_room(looks, measure(call->spool), error));
    return rename(call->spool, path.text) == 0 ? STATUS_OK
                                               : fail_errno(error, "cannot keep the look");
}

static enum status take_anew(const struct tool_call *asked, const char *looks, json_t **outline,
                             struct error *error)
{
    struct file_path next;
    TRY(file_path_resolve(&next, looks, NEXT, error));
    TRY(file_remove_tree(next.text, error));
    struct tool_call call = *asked;
    call.spool = next.text;
    const struct clock_text taken = clock_format(clock_wall_ms());
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    draft_tools_look(&call, &outcome);
    enum status status = outcome.end == TOOL_SUCCEEDED
                             ? keep(&call, looks, outcome.result, error)
                             : fail(error, STATUS_CONFLICT, "its changes cannot be shown: %s",
                                    outcome.cause.message);
    struct error later;
    enum status of_removal = file_remove_tree(next.text, status == STATUS_OK ? error : &later);
    TRY(status);
    TRY(of_removal);
    TRY(json_put(outcome.result, "taken_at", json_string(taken.text), error));
    TRY(outcome.hosts == NULL ? STATUS_OK
                              : json_put(outcome.result, "hosts", TAKE(outcome.hosts), error));
    *outline = TAKE(outcome.result);
    return STATUS_OK;
}

/* What makes the newest look out of date at once: a call, a Stop or other settings. */
static enum status describe_moment(const struct tool_call *call, json_t **moment,
                                   struct error *error)
{
    struct store_draft draft;
    struct hash_text settings;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(call->tools->state->ledger, &transaction, error));
    TRY(store_draft_read(transaction.store, call->context->draft, &draft, error));
    TRY(run_context_hash_sandbox(call->asked->profile, &settings, error));
    return json_yield(moment,
                      json_pack("[I I I I b s]", (json_int_t)draft.used_ms,
                                (json_int_t)draft.written_record, (json_int_t)draft.open_actions,
                                (json_int_t)draft.untold_stop, draft.is_stopping, settings.text),
                      error);
}

/* The note of the newest look, or of its failure, if that still serves. */
static json_t *read_if_fresh(const char *path, const json_t *moment)
{
    struct error ignored;
    AUTO_BUFFER struct buffer text = buffer_make(AUDIT_PAYLOAD_LIMIT);
    AUTO_JSON json_t *note = NULL;
    if (file_read(path, &text, &ignored) != STATUS_OK ||
        json_parse_content(buffer_slice(&text), &note, &ignored) != STATUS_OK) {
        return NULL;
    }
    int64_t age_ms = clock_wall_ms() - json_get_integer(note, "ended");
    bool is_fresh =
        age_ms >= 0 && (age_ms < FRESH_MS || age_ms < REST_FACTOR * json_get_integer(note, "took"));
    return is_fresh && json_same(json_object_get(note, "moment"), moment) ? TAKE(note) : NULL;
}

static enum status take_and_note(const struct tool_call *call, const char *looks, const char *path,
                                 json_t *moment, json_t **note, struct error *error)
{
    TRY(file_remove_tree(path, error));
    int64_t began_ms = clock_steady_ms();
    AUTO_JSON json_t *outline = NULL;
    enum status status = take_anew(call, looks, &outline, error);
    TRY(status == STATUS_CONFLICT ? STATUS_OK : status);
    TRY(json_yield(note,
                   json_pack("{sO sI sI sO* ss*}", "moment", moment, "ended",
                             (json_int_t)clock_wall_ms(), "took",
                             (json_int_t)(clock_steady_ms() - began_ms), "outline", outline,
                             "cause", outline == NULL ? error->message : NULL),
                   error));
    AUTO_BUFFER struct buffer text = buffer_make(AUDIT_PAYLOAD_LIMIT);
    json_append(&text, *note);
    TRY(buffer_check(&text, error));
    return file_create(path, buffer_slice(&text), 0600, error);
}

enum status draft_looks_answer(const struct tool_call *call, json_t *args, json_t **answer,
                               struct error *error)
{
    (void)args;
    struct file_path looks;
    struct file_path newest;
    AUTO_JSON json_t *moment = NULL;
    TRY(name_looks(call, &looks, error));
    TRY(file_path_resolve(&newest, looks.text, NEWEST, error));
    mkdir(looks.text, 0700);
    AUTO_CLOSE int lock_fd = open(looks.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock_fd < 0 || TEMP_FAILURE_RETRY(flock(lock_fd, LOCK_EX)) != 0) {
        return errno == ENOENT ? fail(error, STATUS_CONFLICT, "the draft's files are not there")
                               : fail_errno(error, "cannot look at the draft");
    }
    TRY(describe_moment(call, &moment, error));
    AUTO_JSON json_t *note = read_if_fresh(newest.text, moment);
    TRY(note != NULL ? STATUS_OK
                     : take_and_note(call, looks.text, newest.text, moment, &note, error));
    *answer = json_incref(json_object_get(note, "outline"));
    return *answer != NULL ? STATUS_OK
                           : fail(error, STATUS_CONFLICT, "%s", json_get_slice(note, "cause").data);
}

static enum status check_reach(const struct store_draft *draft, struct error *error)
{
    if (!draft->is_started) {
        return fail(error, STATUS_CONFLICT, "no call has run in the draft, so it has no files yet");
    }
    return drafts_is_out_of_reach(draft)
               ? fail(error, STATUS_CONFLICT, "no node that is up has the draft's files")
               : STATUS_OK;
}

enum status draft_looks_take(const struct tools *tools, const struct store_draft *draft,
                             json_t **outline, struct error *error)
{
    TRY(check_reach(draft, error));
    return draft_questions_ask(tools, draft, DRAFT_QUESTION_LOOK, NULL, outline, error);
}

/* Reading one. */

enum status draft_looks_answer_piece(const struct tool_call *call, json_t *args, json_t **answer,
                                     struct error *error)
{
    struct file_path path;
    TRY(name_look(call, json_get_slice(args, "look"), &path, error));
    const char *name = FILE_NAMES[json_get_boolean(args, "review") ? LOOK_REVIEW : LOOK_LISTING];
    AUTO_CLOSE int folder_fd = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_gone(error);
    }
    futimens(folder_fd, NULL); /* so that one that is being read is the last to go */
    AUTO_BUFFER struct buffer bytes = buffer_make(CHANGE_LISTING_LIMIT);
    const struct review_source file = review_source_of_file(&fd);
    TRY(file.read(file.context, json_get_integer(args, "offset"),
                  (size_t)json_get_integer(args, "length"), &bytes, error));
    return json_yield(answer, json_from_base64_of(buffer_slice(&bytes)), error);
}

enum status draft_looks_read(const struct tools *tools, const struct store_draft *draft,
                             const struct look_range *range, struct buffer *out,
                             struct error *error)
{
    TRY(check_reach(draft, error));
    AUTO_JSON json_t *args = NULL;
    AUTO_JSON json_t *answer = NULL;
    TRY(json_yield(&args,
                   json_pack("{ss sb sI sI}", "look", range->look, "review",
                             range->file == LOOK_REVIEW, "offset", (json_int_t)range->offset,
                             "length", (json_int_t)range->length),
                   error));
    TRY(draft_questions_ask(tools, draft, DRAFT_QUESTION_PIECE, args, &answer, error));
    return base64_decode(json_slice(answer), BASE64_STANDARD, out, error);
}
