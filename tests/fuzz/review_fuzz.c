/* Line diffs, review files, listings and Range headers. The first line says which. */
#include <sys/mman.h>

#include "base/cleanup.h"
#include "gateway/api/change_source.h"
#include "gateway/http/download.h"
#include "gateway/render/change_excerpt.h"
#include "gateway/render/change_list.h"
#include "gateway/render/change_listing.h"
#include "sandbox/review/writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/sandbox/review/pieces.h"

static enum status read_memory(void *context, int64_t offset, size_t length, struct buffer *out,
                               struct error *error)
{
    buffer_append(out, slice_upto(slice_from(buffer_slice(context), (size_t)offset), length));
    return buffer_check(out, error);
}

static void copy_line(struct slice *old, struct buffer *made)
{
    insist(old->length > 0);
    buffer_append(made, diff_take_line(old));
}

/* Reads " -START,COUNT" or " +START,COUNT", and gives the number of lines before the hunk. */
static size_t take_range(const char **heading, size_t *count)
{
    char *end = NULL;
    const size_t start = strtoul(*heading + 2, &end, 10);
    *count = *end == ',' ? strtoul(end + 1, &end, 10) : 1;
    *heading = end;
    return start - (*count > 0);
}

/* As a strict `patch` would: every number and every line of context must be right. */
static void apply_hunks(struct slice old, struct slice hunks, const struct diff *diff,
                        struct buffer *made)
{
    size_t passed = 0;
    size_t added = 0;
    size_t removed = 0;
    while (hunks.length > 0) {
        insist(slice_starts_with(hunks, "@@ -"));
        const char *heading = diff_take_line(&hunks).data + 2;
        size_t old_left = 0;
        size_t new_left = 0;
        for (const size_t before = take_range(&heading, &old_left); passed != before; passed++) {
            copy_line(&old, made);
        }
        insist(take_range(&heading, &new_left) == passed + added - removed);
        while (old_left + new_left > 0) {
            insist(hunks.length > 0);
            const char sign = hunks.data[0];
            struct slice line = slice_from(diff_take_line(&hunks), 1);
            if (slice_starts_with(hunks, "\\")) {
                diff_take_line(&hunks);
                line.length--;
            }
            if (sign != '+') {
                insist(old_left-- > 0 && slice_equal(line, diff_take_line(&old)));
                passed++;
            }
            if (sign != '-') {
                insist(new_left-- > 0);
                buffer_append(made, line);
            }
            added += sign == '+';
            removed += sign == '-';
        }
    }
    buffer_append(made, old);
    insist(added == diff->added_lines && removed == diff->removed_lines);
}

static bool append_text(void *out, struct slice bytes)
{
    buffer_append(out, bytes);
    return true;
}

/* Two texts. With few steps, the search is given up at each of its stages. */
static void check_diff(struct slice text)
{
    const struct slice old = fuzz_next_part(&text);
    const int64_t budgets[] = {DIFF_STEPS, (int64_t)(text.length % 200)};
    for (size_t at = 0; at < COUNT_OF(budgets); at++) {
        struct error error;
        int64_t steps = budgets[at];
        AUTO_DIFF struct diff diff = {0};
        AUTO_BUFFER struct buffer hunks = buffer_make(FUZZ_OUTPUT_LIMIT);
        AUTO_BUFFER struct buffer made = buffer_make(FUZZ_OUTPUT_LIMIT);
        insist_ok(diff_find(old, text, &steps, &diff, &error));
        hunks_write(&diff, (struct text_sink){append_text, &hunks});
        apply_hunks(old, buffer_slice(&hunks), &diff, &made);
        insist(slice_equal(buffer_slice(&made), text));
    }
    fuzz_reach();
}

/* A content, and bytes that then overwrite the end of its file. It is read as stored, or refused.
 */
static void check_file(struct slice text)
{
    struct error error;
    const struct slice content = fuzz_next_part(&text);
    AUTO_CLOSE int fd = memfd_create("review", MFD_CLOEXEC);
    AUTO_REVIEW_WRITER struct review_writer writer = {0};
    AUTO_JSON json_t *entry = json_object();
    struct review_stored pieces[REVIEW_PIECE_COUNT] = {0};
    insist_ok(file_write_fd(fd, slice_of(REVIEW_FIRST_LINE), &error));
    insist_ok(
        review_writer_open((struct review_file){fd, REVIEW_LIMIT, false, NULL}, &writer, &error));
    review_start_piece(&writer).write(&writer, content);
    insist_ok(review_end_piece(&writer, &pieces[REVIEW_NEW], &error));
    insist_ok(review_add_entry(&writer, pieces, entry, &error));
    text = slice_upto(text, (size_t)writer.end);
    insist(pwrite(fd, text.data, text.length, writer.end - (off_t)text.length) >= 0);

    AUTO_BUFFER struct buffer found = buffer_make(FUZZ_OUTPUT_LIMIT);
    const enum status status =
        pieces_append(review_source_of_file(&fd), entry, REVIEW_NEW, &found, &error);
    insist(status == STATUS_OK ? slice_equal(buffer_slice(&found), content)
                               : status == STATUS_CORRUPT && text.length > 0);
    fuzz_reach();
}

/* A path on each line. Some are deleted, and some of those have moved to the next. */
static json_t *entries_of(struct slice text)
{
    AUTO_JSON json_t *seen = json_object();
    json_t *entries = json_array();
    json_t *gone = NULL;
    while (text.length > 0) {
        const struct slice line = fuzz_next_line(&text);
        AUTO_JSON json_t *path = json_stringn(line.data, line.length);
        const char *name = json_string_value(path);
        if (line.length == 0 || line.length > KIB || name == NULL || strlen(name) != line.length ||
            json_object_get(seen, name) != NULL) {
            continue;
        }
        json_object_set(seen, name, path);
        const bool is_gone = line.length % 3 == 0;
        json_t *entry = json_pack("{sO ss ss si ss}", "path", path, "kind",
                                  is_gone ? "deleted" : "added", is_gone ? "old_mode" : "new_mode",
                                  "100644", "added_lines", !is_gone, REVIEW_MEMBER, "");
        if (gone != NULL && line.length % 3 == 1) {
            json_object_set(gone, "renamed_to", path);
            json_object_set(entry, "renamed_from", json_object_get(gone, "path"));
        }
        gone = is_gone ? entry : NULL;
        json_array_append_new(entries, entry);
    }
    return entries;
}

/* The pages have each entry once, in the order of the set itself, and every name finds its own. */
static void check_listing(struct slice text)
{
    struct error error;
    AUTO_JSON json_t *entries = entries_of(text);
    AUTO_JSON json_t *set = NULL;
    AUTO_JSON json_t *root = NULL;
    AUTO_BUFFER struct buffer listing = buffer_make(FUZZ_OUTPUT_LIMIT);
    insist_ok(change_list_gather(entries, NULL, &set, &error));
    insist_ok(change_list_mark(set, true, &error));
    insist_ok(change_listing_make(set, &listing, &root, &error));
    CLEANUP(change_source_release) struct change_source whole = {0};
    CLEANUP(change_source_release)
    struct change_source paged = {.listing = {read_memory, &listing}};
    insist_ok(change_source_open_set(&whole, set, NULL, &error));
    insist_ok(change_source_open_listing(&paged, root, NULL, &error));
    insist(paged.count == whole.count);
    json_t *found = NULL;
    for (size_t at = 0; at < paged.count; at++) {
        insist_ok(change_source_get(&paged, at, &found, &error));
        insist(json_same(found, json_array_get(whole.ordered, at)));
        AUTO_BUFFER struct buffer heading = buffer_make(CHANGE_EXCERPT_LIMIT);
        change_excerpt_append(&heading, found);
        insist(diff_count_lines(buffer_slice(&heading)) ==
               (json_object_get(found, "renamed_from") == NULL ? 2 : 4));
    }
    for (size_t at = 0; at < json_array_size(entries); at += 1 + at / 16) {
        const json_t *entry = json_array_get(entries, at);
        const char *path = json_get_text(entry, "path");
        const char *moved = json_get_text(entry, "renamed_to");
        insist_ok(change_source_find(&paged, path, &found, &error));
        insist(slice_is(json_get_slice(found, "path"), moved == NULL ? path : moved));
    }
    insist(change_source_find(&whole, "", &found, &error) == STATUS_NOT_FOUND);
    fuzz_reach();
}

/* A header, and then a file's name. */
static void check_download(struct slice text)
{
    struct error error;
    AUTO_BUFFER struct buffer header = buffer_make(FUZZ_OUTPUT_LIMIT);
    buffer_append(&header, fuzz_next_line(&text));
    static const int64_t SIZES[] = {0, 1, 1000, REVIEW_LIMIT};
    for (size_t at = 0; at < COUNT_OF(SIZES); at++) {
        struct download_range range;
        if (accepted(download_range_parse(buffer_text(&header), SIZES[at], &range, &error))) {
            insist(0 <= range.start && range.start <= range.end && range.end <= SIZES[at]);
            fuzz_reach();
        }
    }
    buffer_reset(&header);
    download_append_disposition(&header, text);
    size_t quotes = 0;
    for (size_t at = 0; at < header.length; at++) {
        insist(header.data[at] >= ' ' && header.data[at] <= '~' && header.data[at] != '\\');
        quotes += header.data[at] == '"';
    }
    insist(quotes == 2);
}

void fuzz_one(struct slice input)
{
    static const struct fuzz_reader READERS[] = {{"diff", check_diff},
                                                 {"file", check_file},
                                                 {"listing", check_listing},
                                                 {"download", check_download}};
    fuzz_named_reader(input, READERS, COUNT_OF(READERS));
}
