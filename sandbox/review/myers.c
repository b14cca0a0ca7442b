#include "sandbox/review/myers.h"

#include <stddef.h>

#include "base/cleanup.h"

/* A search gives up at a depth that keeps the work for two lists near this many steps. */
#define STEPS_FOR_LISTS (1 << 28)
#define LEAST_DEPTH 128
#define MOST_DEPTH 8192

#define UNREACHED (-1)

/* What is left to compare: `width` old items from `x`, and `height` new ones from `y`. */
struct box {
    int32_t x;
    int32_t y;
    int32_t width;
    int32_t height;
};

/* How far the paths from one corner have come, on each diagonal x - y from `low` to `high`. */
struct front {
    int32_t *reach;
    int32_t low;
    int32_t high;
    const uint32_t *old;
    const uint32_t *new;
    int32_t direction;
};

struct search {
    struct myers_list old;
    struct myers_list new;
    int32_t depth_limit;
    int32_t *reaches[2];
    int64_t steps_left;
    bool is_coarse;
};

static int32_t reach_of(const struct front *front, int32_t diagonal)
{
    return diagonal < front->low || diagonal > front->high ? UNREACHED : front->reach[diagonal];
}

/* Takes each path one edit further, and then along equal items. Gives the steps that it took. */
static int64_t advance(struct front *front, struct box box)
{
    const int32_t low = front->low > -box.height ? front->low - 1 : front->low + 1;
    const int32_t high = front->high < box.width ? front->high + 1 : front->high - 1;
    int64_t steps = 0;
    for (int32_t diagonal = low; diagonal <= high; diagonal += 2) {
        const int32_t above = reach_of(front, diagonal + 1);
        const int32_t left = reach_of(front, diagonal - 1);
        int32_t x = above - diagonal <= box.height ? above : UNREACHED;
        x = left != UNREACHED && left < box.width && left >= x ? left + 1 : x;
        for (int32_t y = x - diagonal; x != UNREACHED && x < box.width && y < box.height &&
                                       front->old[(ptrdiff_t)x * front->direction] ==
                                           front->new[(ptrdiff_t)y * front->direction];
             y++) {
            x++;
            steps++;
        }
        front->reach[diagonal] = x;
        steps++;
    }
    front->low = low;
    front->high = high;
    return steps;
}

/* Where the fronts overlap, as the part of the box that lies before that point. */
static bool find_meeting(const struct front *forward, const struct front *backward, struct box box,
                         struct box *first)
{
    for (int32_t diagonal = forward->low; diagonal <= forward->high; diagonal += 2) {
        const int32_t x = forward->reach[diagonal];
        const int32_t other = reach_of(backward, box.width - box.height - diagonal);
        if (x != UNREACHED && other != UNREACHED && x + other >= box.width) {
            *first = (struct box){box.x, box.y, x, x - diagonal};
            return true;
        }
    }
    return false;
}

static struct box furthest(const struct front *forward, struct box box)
{
    struct box best = {box.x, box.y, 0, 0};
    for (int32_t diagonal = forward->low; diagonal <= forward->high; diagonal += 2) {
        const int32_t x = forward->reach[diagonal];
        if (x != UNREACHED && 2 * x - diagonal > best.width + best.height) {
            best = (struct box){box.x, box.y, x, x - diagonal};
        }
    }
    return best;
}

/* For a box whose first items differ, and whose last ones do. */
static struct box split(struct search *search, struct box box)
{
    const uint32_t *old = search->old.items + box.x;
    const uint32_t *new = search->new.items + box.y;
    struct front forward = {search->reaches[0], 0, 0, old, new, 1};
    struct front backward = {search->reaches[1],   0, 0, old + box.width - 1,
                             new + box.height - 1, -1};
    forward.reach[0] = 0;
    backward.reach[0] = 0;
    const bool is_odd = (box.width - box.height) % 2 != 0;
    struct box first;
    for (int32_t depth = 0; depth < search->depth_limit; depth++) {
        search->steps_left -= advance(&forward, box);
        if (is_odd && find_meeting(&forward, &backward, box, &first)) {
            return first;
        }
        search->steps_left -= advance(&backward, box);
        if (!is_odd && find_meeting(&forward, &backward, box, &first)) {
            return first;
        }
    }
    search->is_coarse = true;
    return furthest(&forward, box);
}

static struct box without_equal_ends(const struct search *search, struct box box)
{
    const uint32_t *old = search->old.items;
    const uint32_t *new = search->new.items;
    while (box.width > 0 && box.height > 0 && old[box.x] == new[box.y]) {
        box = (struct box){box.x + 1, box.y + 1, box.width - 1, box.height - 1};
    }
    while (box.width > 0 && box.height > 0 &&
           old[box.x + box.width - 1] == new[box.y + box.height - 1]) {
        box.width--;
        box.height--;
    }
    return box;
}

/* It recurses into the smaller part, so no deeper than the logarithm of the size. */
static void compare(struct search *search, struct box box)
{
    for (box = without_equal_ends(search, box); box.width > 0 && box.height > 0;) {
        if (search->steps_left <= 0) {
            search->is_coarse = true;
            break;
        }
        const struct box first = split(search, box);
        const struct box second = {box.x + first.width, box.y + first.height,
                                   box.width - first.width, box.height - first.height};
        const bool is_first_smaller = first.width + first.height < second.width + second.height;
        compare(search, is_first_smaller ? first : second);
        box = without_equal_ends(search, is_first_smaller ? second : first);
    }
    memset(search->old.is_changed + box.x, true, (size_t)box.width);
    memset(search->new.is_changed + box.y, true, (size_t)box.height);
}

enum status myers_compare(struct myers_list old, struct myers_list new, int64_t *steps_left,
                          bool *is_coarse, struct error *error)
{
    const int32_t count = old.count + new.count + 1;
    int32_t depth = STEPS_FOR_LISTS / count;
    depth = depth < LEAST_DEPTH ? LEAST_DEPTH : depth;
    depth = depth > MOST_DEPTH ? MOST_DEPTH : depth;
    depth = depth > count ? count : depth;
    const size_t diagonals = 2 * (size_t)depth + 1;
    AUTO_FREE int32_t *reaches = calloc(2 * diagonals, sizeof *reaches);
    if (reaches == NULL) {
        return fail_memory(error);
    }
    struct search search = {
        old, new, depth, {reaches + depth, reaches + diagonals + depth}, *steps_left, false};
    compare(&search, (struct box){0, 0, old.count, new.count});
    *steps_left = search.steps_left;
    *is_coarse |= search.is_coarse;
    return STATUS_OK;
}
