#include "gateway/cli/show_changes.h"

#include <inttypes.h>

#include "gateway/cli/pager.h"
#include "gateway/cli/print.h"
#include "gateway/cli/show_diff.h"
#include "gateway/cli/show_text.h"
#include "gateway/render/change_list.h"
#include "gateway/render/change_words.h"
#include "gateway/render/git_text.h"

#define PIECE_BYTES (4 * MIB)
#define MOST_RISKS 20

enum status show_risks(const json_t *action, struct error *error)
{
    static const char *const risks[][2] = {{"Runs later", "runs_later"},
                                           {"Hidden text", "hidden_characters"}};
    for (size_t at = 0; at < COUNT_OF(risks); at++) {
        AUTO_BUFFER struct buffer lines = buffer_make(SHOW_LARGEST_TEXT);
        TRY(change_words_append_flagged(&lines, action, risks[at][1], "", MOST_RISKS, error));
        for (struct slice rest = buffer_slice(&lines), line; slice_cut(&rest, '\n', &line);) {
            show_field(risks[at][0], PRINT_WARNING, line);
        }
    }
    return STATUS_OK;
}

static void print_title(enum print_style style, const json_t *change)
{
    AUTO_BUFFER struct buffer title = buffer_make(MIB);
    change_words_append_title(&title, change);
    print_styled(stdout, json_get_text(change, "runs_later") == NULL ? style : PRINT_WARNING, "%s",
                 title.fault == STATUS_OK ? buffer_text(&title) : "[not shown: out of memory]");
    putchar('\n');
}

static void print_count(enum print_style style, char sign, int64_t count)
{
    char text[24] = "";
    if (count > 0) {
        snprintf(text, sizeof text, "%c%" PRId64, sign, count);
    }
    print_styled(stdout, style, "%7s", text);
}

static void show_entries(const json_t *changes)
{
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (changes, index, change) {
        print_count(PRINT_GOOD, '+', json_get_integer(change, "added_lines"));
        print_count(PRINT_BAD, '-', json_get_integer(change, "removed_lines"));
        fputs("  ", stdout);
        print_title(PRINT_PLAIN, change);
    }
}

void show_file_list(const json_t *holder)
{
    const json_t *totals = json_object_get(holder, "change_totals");
    AUTO_BUFFER struct buffer text = buffer_make(SHOW_LARGEST_TEXT);
    if (json_get_integer(totals, "files") > 0) {
        change_words_append_totals(&text, totals);
        print_styled(stdout, PRINT_STRONG, "\n%s\n", buffer_text(&text));
    }
    show_entries(json_object_get(holder, "changes"));
    buffer_reset(&text);
    git_text_append_left_out(&text, json_object_get(holder, "left_out"), SIZE_MAX);
    if (text.length > 0) {
        print_styled(stdout, PRINT_PLAIN, "\n%s", buffer_text(&text));
    }
}

static void show_remark(enum print_style style, const char *words)
{
    print_styled(stdout, PRINT_FAINT, "%11s | ", "");
    print_styled(stdout, style, "%s\n", words);
}

static void show_binary_side(const json_t *change, const char *side)
{
    static const char *const facts[] = {"hash", "media_type", "bytes"};
    const json_t *values[COUNT_OF(facts)];
    for (size_t at = 0; at < COUNT_OF(facts); at++) {
        char key[32];
        snprintf(key, sizeof key, "%s_%s", side, facts[at]);
        values[at] = json_object_get(change, key);
    }
    if (json_is_string(values[0])) {
        struct error words;
        error_set(&words, "%s: %s%s%" PRId64 " bytes, %s", side, json_slice(values[1]).data,
                  json_is_string(values[1]) ? ", " : "", (int64_t)json_integer_value(values[2]),
                  json_string_value(values[0]));
        show_remark(PRINT_PLAIN, words.message);
    }
}

/* In pieces that are read whole, so that no connection waits while a person reads. */
static enum status fetch_diff(const struct showing *showing, const char *part, const json_t *change,
                              struct diff_reader *reader, struct error *error)
{
    size_t size = (size_t)json_get_integer(change, "diff_bytes");
    for (size_t offset = 0; offset < size && !pager_is_closed();) {
        size_t length = size - offset < PIECE_BYTES ? size - offset : PIECE_BYTES;
        struct slice bytes;
        TRY(show_fetch_piece(showing, part, change, offset, length, &bytes, error));
        TRY(diff_reader_feed(reader, bytes, error));
        offset += length;
    }
    return STATUS_OK;
}

static enum status show_diff(struct showing *showing, const char *part, const json_t *change,
                             struct error *error)
{
    bool is_binary = json_get_boolean(change, "binary");
    if (is_binary) {
        show_binary_side(change, "old");
        show_binary_side(change, "new");
    }
    AUTO_DIFF_READER struct diff_reader twin = {.visit = show_diff_line};
    TRY(diff_reader_feed(&twin, json_get_slice(change, CHANGE_TWIN_DIFF), error));
    TRY(diff_reader_finish(&twin, error));
    AUTO_DIFF_READER struct diff_reader reader = {.visit = show_diff_line};
    if (showing->client == NULL) {
        TRY(diff_reader_feed(&reader, json_get_slice(change, "diff"), error));
    } else if (!is_binary || json_get_integer(change, "added_lines") > 0) {
        TRY(fetch_diff(showing, part, change, &reader, error));
    }
    TRY(diff_reader_finish(&reader, error));
    static const struct {
        const char *flag;
        bool is_cut;
        const char *words;
    } remarks[] = {
        {"truncated", true, "Cut short: only this much of the diff is at hand."},
        {"withheld", true, "One side is not shown, since the profile hides it."},
        {"folded", false, "Git's own bookkeeping. --unfold lists it."},
        {"coarse", false, "This diff is whole, but may list lines that did not change."},
    };
    for (size_t at = 0; at < COUNT_OF(remarks); at++) {
        if (json_get_boolean(change, remarks[at].flag)) {
            show_remark(remarks[at].is_cut ? PRINT_WARNING : PRINT_FAINT, remarks[at].words);
            showing->has_cut |= remarks[at].is_cut;
        }
    }
    return STATUS_OK;
}

/* A move has no diff, but a file that is moved to where it will run has to be read. */
static enum status show_moved_file(struct showing *showing, const char *part, const json_t *change,
                                   struct error *error)
{
    size_t size = (size_t)json_get_integer(change, "new_bytes");
    if (showing->client == NULL || !showing->has_files || size == 0 || size > PIECE_BYTES ||
        json_get_boolean(change, "binary") || json_get_boolean(change, "withheld") ||
        json_get_text(change, "runs_later") == NULL ||
        !slice_is(json_get_slice(change, "category"), "source")) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer address = show_address_of(showing, "file", part, change);
    buffer_append_text(&address, "&side=new");
    TRY(buffer_check(&address, error));
    struct slice content;
    TRY(client_get_range(showing->client, address.data, 0, size, &content, error));
    putchar('\n');
    print_title(PRINT_STRONG, change);
    show_file(content);
    return STATUS_OK;
}

static bool has_content_to_show(const json_t *change)
{
    return json_get_integer(change, "diff_bytes") > 0 ||
           json_get_slice(change, "diff").length > 0 || json_get_boolean(change, "binary") ||
           json_get_boolean(change, "truncated") || json_get_boolean(change, "withheld") ||
           json_get_boolean(change, "folded");
}

/* Gives the diff from its first hunk on, if one piece holds it. */
static enum status fetch_hunks(const struct showing *showing, const char *part,
                               const json_t *change, struct buffer *hunks, struct error *error)
{
    struct slice diff = json_get_slice(change, "diff");
    size_t size = (size_t)json_get_integer(change, "diff_bytes");
    if (showing->client != NULL && size > 0 && size <= PIECE_BYTES) {
        TRY(show_fetch_piece(showing, part, change, 0, size, &diff, error));
    }
    const char *first = memmem(diff.data, diff.length, "\n@@ ", strlen("\n@@ "));
    buffer_append(hunks, slice_from(diff, first == NULL ? SIZE_MAX : (size_t)(first - diff.data)));
    return buffer_check(hunks, error);
}

/* Whether the set's own diff of that file is the same. Hashes cannot tell: git has its own. */
static enum status find_repeat(const struct showing *showing, const char *part,
                               const json_t *change, const json_t *shown, bool *repeats,
                               struct error *error)
{
    static const char *const same[] = {"added_lines", "removed_lines", "renamed_from"};
    const json_t *above = json_object_get(shown, json_get_slice(change, "path").data);
    *repeats = above != NULL && !json_get_boolean(change, "binary") &&
               !json_get_boolean(change, "truncated") && !json_get_boolean(change, "withheld");
    for (size_t at = 0; at < COUNT_OF(same); at++) {
        *repeats &= json_same(json_object_get(change, same[at]), json_object_get(above, same[at]));
    }
    AUTO_BUFFER struct buffer own = buffer_make(PIECE_BYTES);
    AUTO_BUFFER struct buffer other = buffer_make(PIECE_BYTES);
    TRY(*repeats ? fetch_hunks(showing, part, change, &own, error) : STATUS_OK);
    TRY(*repeats ? fetch_hunks(showing, "", above, &other, error) : STATUS_OK);
    *repeats = own.length > 0 && slice_equal(buffer_slice(&own), buffer_slice(&other));
    return STATUS_OK;
}

/* `shown` has the set's own entries by path, or is NULL. */
static enum status show_part(struct showing *showing, const char *part, const json_t *changes,
                             const json_t *shown, struct error *error)
{
    if (part[0] != '\0') {
        show_entries(changes);
    }
    TRY(pager_is_closed() ? STATUS_OK : show_fetch_whole_patch(showing, part, changes, error));
    for (size_t at = 0; at < json_array_size(changes) && !showing->only_lists && !pager_is_closed();
         at++) {
        const json_t *change = json_array_get(changes, at);
        bool repeats = false;
        TRY(find_repeat(showing, part, change, shown, &repeats, error));
        if (repeats) {
            putchar('\n');
            print_title(PRINT_STRONG, change);
            show_remark(PRINT_FAINT, "As in the workspace, above.");
        } else if (change_is_plain_move(change)) {
            TRY(show_moved_file(showing, part, change, error));
        } else if (has_content_to_show(change)) {
            putchar('\n');
            print_title(PRINT_STRONG, change);
            TRY(show_diff(showing, part, change, error));
        }
    }
    return STATUS_OK;
}

enum status show_diffs(struct showing *showing, const char *part, const json_t *changes,
                       struct error *error)
{
    return show_part(showing, part, changes, NULL, error);
}

static enum status show_git(struct showing *showing, const json_t *holder, const char *list,
                            const json_t *shown, struct error *error)
{
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(holder, list), index, item) {
        const json_t *changes = json_object_get(item, "changes");
        if (showing_has_paths(showing) && json_array_size(changes) == 0) {
            continue;
        }
        AUTO_BUFFER struct buffer text = buffer_make(SHOW_LARGEST_TEXT);
        git_text_append_title(&text, list, item);
        TRY(buffer_check(&text, error));
        print_styled(stdout, PRINT_WARNING, "\n== %s\n", buffer_text(&text));
        buffer_reset(&text);
        git_text_append_details(&text, item);
        TRY(buffer_check(&text, error));
        show_lines(buffer_slice(&text));
        showing->has_cut |= json_get_boolean(item, "truncated");
        char part[32];
        snprintf(part, sizeof part, "%s/%zu", list, index);
        TRY(show_part(showing, part, changes, shown, error));
    }
    return STATUS_OK;
}

enum status show_diffs_and_git(struct showing *showing, const json_t *holder, struct error *error)
{
    const json_t *changes = json_object_get(holder, "changes");
    AUTO_JSON json_t *shown = json_object();
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (changes, index, change) {
        TRY(json_put(shown, json_get_slice(change, "path").data, json_incref(change), error));
    }
    TRY(show_part(showing, "", changes, NULL, error));
    TRY(show_git(showing, holder, "commits", shown, error));
    TRY(show_git(showing, holder, "staged", shown, error));
    return show_git(showing, holder, "refs", shown, error);
}

static enum status put_in_order(void *context, const struct change_part *part, struct error *error)
{
    (void)context;
    AUTO_JSON json_t *ordered = NULL;
    TRY(change_list_order(part->entries, &ordered, error));
    json_array_clear(part->entries);
    return json_array_extend(part->entries, ordered) == 0 ? STATUS_OK : fail_memory(error);
}

enum status show_change_set(const json_t *holder, struct error *error)
{
    AUTO_JSON json_t *set = NULL;
    TRY(json_yield(&set, holder == NULL ? json_object() : json_copy((json_t *)holder), error));
    TRY(change_list_mark(set, false, error));
    TRY(change_list_visit(set, put_in_order, NULL, error));
    TRY(show_risks(set, error));
    show_file_list(set);
    return show_diffs_and_git(&(struct showing){0}, set, error);
}
