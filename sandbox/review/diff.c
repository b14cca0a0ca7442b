#include "sandbox/review/diff.h"

#include "base/list.h"
#include "sandbox/review/myers.h"

#define BLOCK_BYTES 256
#define MOST_FREQUENT 1024
#define NEIGHBOURS 100

enum {
    OLD,
    NEW,
    SIDE_COUNT
};

void diff_release(struct diff *diff)
{
    free(diff->edits);
    *diff = (struct diff){0};
}

size_t diff_count_lines(struct slice text)
{
    size_t count = 0;
    for (; text.length > 0; count++) {
        diff_take_line(&text);
    }
    return count;
}

uint32_t diff_hash_line(struct slice line)
{
    uint64_t hash = line.length;
    for (size_t at = 0; at < line.length; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, line.data + at,
               line.length - at < sizeof word ? line.length - at : sizeof word);
        hash = (hash ^ word ^ hash >> 29) * 0x9E3779B97F4A7C15;
    }
    return (uint32_t)((hash ^ hash >> 29) * 0x9E3779B97F4A7C15 >> 32);
}

static enum status add_edit(struct diff *diff, struct diff_edit edit, struct error *error)
{
    if (edit.old_count + edit.new_count == 0) {
        return STATUS_OK;
    }
    struct diff_edit *added = LIST_PUSH(diff->edits, diff->count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = edit;
    diff->removed_lines += edit.old_count;
    diff->added_lines += edit.new_count;
    return STATUS_OK;
}

static struct diff_edit edit_of(size_t line, struct slice removed, struct slice added)
{
    return (struct diff_edit){line,    line, diff_count_lines(removed), diff_count_lines(added),
                              removed, added};
}

enum status diff_replace(struct slice old, struct slice new, struct diff *diff, struct error *error)
{
    *diff = (struct diff){.old = old, .new = new};
    return add_edit(diff, edit_of(0, old, new), error);
}

static bool starts_line(struct slice text, size_t at)
{
    return at == 0 || text.data[at - 1] == '\n';
}

/* All that lies between the lines with which both texts start, and those with which they end. */
static struct diff_edit middle_of(struct slice old, struct slice new)
{
    size_t most = old.length < new.length ? old.length : new.length;
    size_t head = 0;
    while (head + BLOCK_BYTES <= most &&
           memcmp(old.data + head, new.data + head, BLOCK_BYTES) == 0) {
        head += BLOCK_BYTES;
    }
    while (head < most && old.data[head] == new.data[head]) {
        head++;
    }
    while (!starts_line(old, head)) {
        head--;
    }
    const size_t line = diff_count_lines(slice_upto(old, head));
    old = slice_from(old, head);
    new = slice_from(new, head);
    most -= head;
    size_t tail = 0;
    while (tail < most && old.data[old.length - tail - 1] == new.data[new.length - tail - 1]) {
        tail++;
    }
    while (tail > 0 &&
           !(starts_line(old, old.length - tail) && starts_line(new, new.length - tail))) {
        tail--;
    }
    return edit_of(line, slice_upto(old, old.length - tail), slice_upto(new, new.length - tail));
}

/* One of the different lines, and how often each text has it. */
struct distinct {
    struct slice line;
    uint32_t counts[SIDE_COUNT];
};

enum match {
    MATCH_NONE,
    MATCH_RARE,
    MATCH_FREQUENT
};

/* The middle of one text. Each array has an item for each line, or at most that. */
struct lines {
    size_t count;
    uint32_t *numbers; /* of their `distinct` */
    unsigned char *matches;
    bool *is_changed;
    uint32_t *compared; /* the numbers of the lines that are not changed for sure */
    bool *is_compared_changed;
};

struct comparison {
    struct lines lines[SIDE_COUNT];
    struct distinct *distinct; /* from 1 */
    uint32_t distinct_count;
    uint32_t *table;
    size_t mask;
    int64_t *steps_left;
};

static void comparison_release(struct comparison *comparison)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const struct lines *lines = &comparison->lines[side];
        free(lines->numbers);
        free(lines->matches);
        free(lines->is_changed);
        free(lines->compared);
        free(lines->is_compared_changed);
    }
    free(comparison->distinct);
    free(comparison->table);
}

static bool allocate(struct comparison *comparison, const struct diff_edit *middle)
{
    bool has_all = true;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const size_t count = side == OLD ? middle->old_count : middle->new_count;
        struct lines *lines = &comparison->lines[side];
        *lines = (struct lines){count,
                                calloc(count, sizeof(uint32_t)),
                                calloc(count, 1),
                                calloc(count + 1, sizeof(bool)),
                                calloc(count, sizeof(uint32_t)),
                                calloc(count, sizeof(bool))};
        has_all &= lines->numbers != NULL && lines->matches != NULL && lines->is_changed != NULL &&
                   lines->compared != NULL && lines->is_compared_changed != NULL;
    }
    const size_t count = middle->old_count + middle->new_count;
    while (comparison->mask < 2 * count) {
        comparison->mask = 2 * comparison->mask + 1;
    }
    comparison->distinct = calloc(count + 1, sizeof *comparison->distinct);
    comparison->table = calloc(comparison->mask + 1, sizeof *comparison->table);
    return has_all && comparison->distinct != NULL && comparison->table != NULL;
}

/* Counts each line. Without `numbers`, only those that are known already. */
static void count_lines(struct comparison *comparison, size_t side, struct slice text,
                        uint32_t *numbers)
{
    while (text.length > 0 && *comparison->steps_left > 0) {
        const struct slice line = diff_take_line(&text);
        uint32_t *table = comparison->table;
        size_t at = diff_hash_line(line) & comparison->mask;
        while (table[at] != 0 && !slice_equal(comparison->distinct[table[at]].line, line)) {
            at = (at + 1) & comparison->mask;
            *comparison->steps_left -= 1 + (int64_t)(line.length / BLOCK_BYTES);
        }
        if (table[at] == 0 && numbers != NULL) {
            table[at] = ++comparison->distinct_count;
            comparison->distinct[table[at]].line = line;
        }
        comparison->distinct[table[at]].counts[side]++;
        if (numbers != NULL) {
            *numbers++ = table[at];
        }
    }
}

/* Counts the lines next to one, in one direction, up to the first that is a rare match. */
static bool has_unmatched_beside(const struct lines *lines, size_t at, int direction,
                                 size_t counts[])
{
    const size_t before = counts[MATCH_NONE];
    for (size_t distance = 1; distance <= NEIGHBOURS; distance++) {
        const size_t other = direction < 0 ? at - distance : at + distance;
        if (other >= lines->count || lines->matches[other] == MATCH_RARE) {
            break;
        }
        counts[lines->matches[other]]++;
    }
    return counts[MATCH_NONE] > before;
}

/* A blank line or a brace amid new lines is new too, and must not tie them to old ones. */
static bool is_stray(const struct lines *lines, size_t at, int64_t *steps_left)
{
    if (*steps_left <= 0) {
        return false;
    }
    size_t counts[] = {[MATCH_NONE] = 0, [MATCH_FREQUENT] = 2};
    const bool is_amid =
        has_unmatched_beside(lines, at, -1, counts) && has_unmatched_beside(lines, at, 1, counts);
    *steps_left -= (int64_t)(counts[MATCH_NONE] + counts[MATCH_FREQUENT]) / 8;
    return is_amid && 3 * counts[MATCH_FREQUENT] < counts[MATCH_NONE];
}

/* The bounds are the ones that git has, so that the counts agree with its. */
static struct myers_list list_compared(struct comparison *comparison, size_t side,
                                       struct slice text)
{
    size_t frequent = 1;
    for (size_t rest = diff_count_lines(text); rest > 0 && frequent < MOST_FREQUENT; rest /= 4) {
        frequent *= 2;
    }
    struct lines *lines = &comparison->lines[side];
    for (size_t at = 0; at < lines->count; at++) {
        const uint32_t count = comparison->distinct[lines->numbers[at]].counts[NEW - side];
        lines->matches[at] = (unsigned char)((count > 0) + (count >= frequent));
    }
    struct myers_list list = {lines->compared, 0, lines->is_compared_changed};
    for (size_t at = 0; at < lines->count; at++) {
        lines->is_changed[at] =
            lines->matches[at] == MATCH_NONE ||
            (lines->matches[at] == MATCH_FREQUENT && is_stray(lines, at, comparison->steps_left));
        if (!lines->is_changed[at]) {
            lines->compared[list.count++] = lines->numbers[at];
        }
    }
    return list;
}

static void mark_compared(struct lines *lines)
{
    for (size_t at = 0, compared = 0; at < lines->count; at++) {
        if (!lines->is_changed[at]) {
            lines->is_changed[at] = lines->is_compared_changed[compared++];
        }
    }
}

/* Takes the changed lines from `at` on, and then one that is not. */
static struct slice take_changed(const struct lines *lines, struct slice *rest, size_t *at,
                                 size_t *count)
{
    const struct slice all = *rest;
    for (*count = 0; lines->is_changed[*at + *count]; ++*count) {
        diff_take_line(rest);
    }
    const struct slice changed = slice_upto(all, all.length - rest->length);
    diff_take_line(rest);
    *at += *count + 1;
    return changed;
}

static enum status add_edits(struct diff *diff, const struct lines lines[SIDE_COUNT],
                             struct diff_edit middle, struct error *error)
{
    for (size_t old = 0, new = 0; old <= lines[OLD].count &&new <= lines[NEW].count;) {
        struct diff_edit edit = {.old_line = middle.old_line + old,
                                 .new_line = middle.new_line + new};
        edit.removed = take_changed(&lines[OLD], &middle.removed, &old, &edit.old_count);
        edit.added = take_changed(&lines[NEW], &middle.added, &new, &edit.new_count);
        TRY(add_edit(diff, edit, error));
    }
    return STATUS_OK;
}

static enum status compare(struct diff *diff, struct diff_edit middle, int64_t *steps_left,
                           struct error *error)
{
    CLEANUP(comparison_release) struct comparison comparison = {0};
    comparison.steps_left = steps_left;
    if (!allocate(&comparison, &middle)) {
        return fail_memory(error);
    }
    count_lines(&comparison, OLD, middle.removed, comparison.lines[OLD].numbers);
    count_lines(&comparison, NEW, middle.added, comparison.lines[NEW].numbers);
    const size_t head = (size_t)(middle.removed.data - diff->old.data);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        count_lines(&comparison, side, slice_upto(diff->old, head), NULL);
        count_lines(&comparison, side, slice_from(diff->old, head + middle.removed.length), NULL);
    }
    if (*steps_left <= 0) {
        diff->is_coarse = true;
        return add_edit(diff, middle, error);
    }
    const struct myers_list old = list_compared(&comparison, OLD, diff->old);
    const struct myers_list new = list_compared(&comparison, NEW, diff->new);
    diff->is_coarse = *steps_left <= 0;
    TRY(myers_compare(old, new, steps_left, &diff->is_coarse, error));
    mark_compared(&comparison.lines[OLD]);
    mark_compared(&comparison.lines[NEW]);
    return add_edits(diff, comparison.lines, middle, error);
}

static void shift(struct diff_edit *edit, ptrdiff_t lines, ptrdiff_t bytes)
{
    edit->old_line += (size_t)lines;
    edit->new_line += (size_t)lines;
    edit->removed.data += bytes;
    edit->added.data += bytes;
}

/* The least is the best place to start a block: an unindented line, after a blank one. */
static size_t cost_of_start(struct slice text, const char *start)
{
    const struct slice rest = slice_from(text, (size_t)(start - text.data));
    size_t indent = 0;
    while (indent < rest.length && indent < NEIGHBOURS &&
           (rest.data[indent] == ' ' || rest.data[indent] == '\t')) {
        indent++;
    }
    const char *before = start == text.data ? start : diff_line_before(text, start);
    const bool follows_blank = slice_trim(slice_make(before, (size_t)(start - before))).length == 0;
    return indent + (follows_blank ? 0 : NEIGHBOURS);
}

/* Lines that are only added or only removed can often start at several places, to equal effect. */
static void slide(struct diff *diff, size_t at)
{
    struct diff_edit *edit = &diff->edits[at];
    const struct slice text = edit->old_count == 0 ? diff->new : diff->old;
    const struct slice *block = edit->old_count == 0 ? &edit->added : &edit->removed;
    const size_t first = at == 0 ? 0 : edit[-1].old_line + edit[-1].old_count + 1;
    const size_t end = at + 1 == diff->count ? SIZE_MAX : edit[1].old_line;
    for (size_t moves = 0; moves < NEIGHBOURS && edit->old_line > first; moves++) {
        const char *before = diff_line_before(text, block->data);
        const char *last = diff_line_before(text, block->data + block->length);
        const size_t length = (size_t)(block->data - before);
        if (last + length != block->data + block->length || memcmp(before, last, length) != 0) {
            break;
        }
        shift(edit, -1, -(ptrdiff_t)length);
    }
    struct diff_edit best = *edit;
    size_t least = SIZE_MAX;
    for (size_t moves = 0; moves <= (size_t)2 * NEIGHBOURS; moves++) {
        const size_t cost = cost_of_start(text, block->data);
        best = cost <= least ? *edit : best;
        least = cost <= least ? cost : least;
        struct slice rest = *block;
        struct slice after = slice_from(text, (size_t)(block->data - text.data) + block->length);
        const struct slice line = diff_take_line(&rest);
        if (edit->old_line + edit->old_count + 1 >= end ||
            !slice_equal(line, diff_take_line(&after))) {
            break;
        }
        shift(edit, 1, (ptrdiff_t)line.length);
    }
    *edit = best;
}

enum status diff_find(struct slice old, struct slice new, int64_t *steps_left, struct diff *diff,
                      struct error *error)
{
    *diff = (struct diff){.old = old, .new = new};
    if (slice_equal(old, new)) {
        return STATUS_OK;
    }
    const struct diff_edit middle = middle_of(old, new);
    const bool is_plain = middle.old_count == 0 || middle.new_count == 0 ||
                          (middle.old_count == 1 && middle.new_count == 1);
    diff->is_coarse = !is_plain && middle.old_count + middle.new_count > DIFF_LINE_LIMIT;
    TRY(is_plain || diff->is_coarse ? add_edit(diff, middle, error)
                                    : compare(diff, middle, steps_left, error));
    for (size_t at = 0; at < diff->count; at++) {
        if (diff->edits[at].old_count == 0 || diff->edits[at].new_count == 0) {
            slide(diff, at);
        }
    }
    return STATUS_OK;
}
