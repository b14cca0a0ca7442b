#include "sandbox/changes/describe/renames.h"

#include "sandbox/changes/describe/content.h"
#include "sandbox/changes/describe/similarity.h"
#include "sandbox/review/reader.h"

#define SAME_BYTES 100
#define LEAST_SIMILARITY 50
#define LEAST_FOR_NAMESAKE 75 /* which is paired without a look at any other file */

#define MOST_NAMES_MATCHED 4 /* from a path's end */
#define TALLIED_LIMIT ((int64_t)(64 * MIB))
#define KEY_LIMIT (8 * KIB)

/* A file that goes or arrives. */
struct end {
    struct describe_item *item;
    const struct describe_side *side;
    struct line_tally tally; /* empty if it can be paired only by its hash */
    bool is_tallied;
};

struct match {
    struct end *gone;
    struct end *arrived;
    int similarity;
    size_t shared_ending; /* of their paths */
};

struct pairing {
    struct end *gone;
    size_t gone_count;
    struct end *arrived;
    size_t arrived_count;
    struct match *matches;
    size_t match_count;
    int64_t *steps_left;
};

static void pairing_release(struct pairing *pairing)
{
    for (size_t i = 0; i < pairing->gone_count; i++) {
        line_tally_release(&pairing->gone[i].tally);
    }
    for (size_t i = 0; i < pairing->arrived_count; i++) {
        line_tally_release(&pairing->arrived[i].tally);
    }
    free(pairing->gone);
    free(pairing->arrived);
    free(pairing->matches);
}

/* Not a link, which means something else in another folder. */
static enum status add_end(struct pairing *pairing, struct describe_item *item, struct error *error)
{
    const bool is_gone = item->new.state.mode == 0;
    const struct describe_side *side = is_gone ? &item->old : &item->new;
    if ((!is_gone && item->old.state.mode != 0) || !S_ISREG(side->state.mode) ||
        !content_is_known(side) || side->place == DESCRIBE_AS_GITLINK ||
        !review_patch_can_carry(item->path)) {
        return STATUS_OK;
    }
    struct end *end = is_gone ? LIST_PUSH(pairing->gone, pairing->gone_count)
                              : LIST_PUSH(pairing->arrived, pairing->arrived_count);
    if (end == NULL) {
        return fail_memory(error);
    }
    *end = (struct end){.item = item, .side = side};
    return STATUS_OK;
}

static bool is_free(const struct end *end)
{
    return end->item->twin == NULL;
}

static void pair(const struct end *gone, const struct end *arrived, int similarity)
{
    gone->item->twin = arrived->item;
    arrived->item->twin = gone->item;
    gone->item->similarity = similarity;
    arrived->item->similarity = similarity;
}

static enum status tally(struct pairing *pairing, struct end *end, struct error *error)
{
    if (end->is_tallied || end->side->state.bytes > TALLIED_LIMIT) {
        return STATUS_OK;
    }
    end->is_tallied = true;
    AUTO_CONTENT struct content content = {0};
    TRY(content_load(end->item->path, end->side, NULL, &content, error));
    const bool is_binary = content.binary_type != NULL;
    *pairing->steps_left -= (int64_t)content.bytes.length * (is_binary ? 1 : 2);
    return is_binary ? STATUS_OK : line_tally_make(content.bytes, &end->tally, error);
}

/* Gives 0 for what is not worth a look, or past the limit on work. Never SAME_BYTES. */
static enum status measure(struct pairing *pairing, struct end *gone, struct end *arrived,
                           int *similarity, struct error *error)
{
    const int64_t old = gone->side->state.bytes;
    const int64_t new = arrived->side->state.bytes;
    *similarity = 0;
    if (--*pairing->steps_left <= 0 || old * LEAST_SIMILARITY > new *SAME_BYTES ||
        new *LEAST_SIMILARITY > old *SAME_BYTES) {
        return STATUS_OK;
    }
    TRY(tally(pairing, gone, error));
    TRY(tally(pairing, arrived, error));
    *pairing->steps_left -= (int64_t)(gone->tally.count + arrived->tally.count);
    const int found = line_tally_similarity(&gone->tally, &arrived->tally);
    *similarity = found < SAME_BYTES ? found : SAME_BYTES - 1;
    return STATUS_OK;
}

/* The last `names` parts of the path, after the hash if that is to count. */
static const char *key_of(const struct end *end, size_t names, bool by_hash, struct buffer *key)
{
    const char *path = end->item->path;
    const char *ending = path + strlen(path);
    for (size_t left = names; left > 0 && ending > path;) {
        ending--;
        left -= ending > path && ending[-1] == '/';
    }
    buffer_reset(key);
    buffer_printf(key, "%s %s", by_hash ? hash_format(&end->side->state.hash).text : "", ending);
    return buffer_text(key);
}

/* By key, the places of the files that have gone, with the first one last. */
static enum status index_gone(const struct pairing *pairing, size_t names, bool by_hash,
                              json_t *index, struct error *error)
{
    AUTO_BUFFER struct buffer key = buffer_make(KEY_LIMIT);
    for (size_t at = pairing->gone_count; at-- > 0;) {
        /* Empty files have nothing in common but a name. */
        if (!is_free(&pairing->gone[at]) ||
            (names == 0 && pairing->gone[at].side->state.bytes == 0)) {
            continue;
        }
        if (json_object_get(index, key_of(&pairing->gone[at], names, by_hash, &key)) == NULL) {
            TRY(buffer_check(&key, error));
            TRY(json_put(index, key.data, json_array(), error));
        }
        TRY(json_push(json_object_get(index, key.data), json_integer((json_int_t)at), error));
    }
    return STATUS_OK;
}

/* Pairs files whose paths end alike: equal ones in order, and edited ones if only one fits. */
static enum status pair_by_key(struct pairing *pairing, size_t names, bool by_hash,
                               struct error *error)
{
    AUTO_BUFFER struct buffer key = buffer_make(KEY_LIMIT);
    AUTO_JSON json_t *index = json_object();
    TRY(index_gone(pairing, names, by_hash, index, error));
    for (size_t at = 0; at < pairing->arrived_count; at++) {
        struct end *arrived = &pairing->arrived[at];
        json_t *places =
            is_free(arrived) ? json_object_get(index, key_of(arrived, names, by_hash, &key)) : NULL;
        const size_t count = json_array_size(places);
        if (count == 0 || (count > 1 && !by_hash)) {
            continue;
        }
        struct end *gone = &pairing->gone[json_integer_value(json_array_get(places, count - 1))];
        int similarity = SAME_BYTES;
        TRY(by_hash ? STATUS_OK : measure(pairing, gone, arrived, &similarity, error));
        if (similarity >= LEAST_FOR_NAMESAKE) {
            json_array_remove(places, count - 1);
            pair(gone, arrived, similarity);
        }
    }
    return STATUS_OK;
}

static size_t shared_ending(struct slice left, struct slice right)
{
    size_t count = 0;
    while (count < left.length && count < right.length &&
           left.data[left.length - count - 1] == right.data[right.length - count - 1]) {
        count++;
    }
    return count;
}

static int best_first(const void *left, const void *right)
{
    const struct match *first = left;
    const struct match *second = right;
    if (first->similarity != second->similarity) {
        return second->similarity - first->similarity;
    }
    if (first->shared_ending != second->shared_ending) {
        return first->shared_ending < second->shared_ending ? 1 : -1;
    }
    return first->arrived != second->arrived ? (int)(first->arrived - second->arrived)
                                             : (int)(first->gone - second->gone);
}

/* Adds the few best matches of one file, unless the steps run out before it has met every other. */
static enum status add_matches(struct pairing *pairing, struct end *arrived, struct error *error)
{
    struct match best[5] = {0};
    struct match *spare = &best[COUNT_OF(best) - 1];
    for (size_t at = 0; at<pairing->gone_count && * pairing->steps_left> 0; at++) {
        struct match match = {&pairing->gone[at], arrived, 0, 0};
        TRY(is_free(match.gone) ? measure(pairing, match.gone, arrived, &match.similarity, error)
                                : STATUS_OK);
        if (match.similarity >= LEAST_SIMILARITY && match.similarity >= spare[-1].similarity) {
            match.shared_ending =
                shared_ending(slice_of(match.gone->item->path), slice_of(arrived->item->path));
            *spare = match;
            for (struct match *it = spare; it > best && best_first(it, it - 1) < 0; it--) {
                *it = it[-1];
                it[-1] = match;
            }
        }
    }
    for (const struct match *it = best; it < spare && it->gone != NULL && *pairing->steps_left > 0;
         it++) {
        struct match *added = LIST_PUSH(pairing->matches, pairing->match_count);
        if (added == NULL) {
            return fail_memory(error);
        }
        *added = *it;
    }
    return STATUS_OK;
}

static enum status pair_the_rest(struct pairing *pairing, struct error *error)
{
    for (size_t at = 0; at < pairing->arrived_count; at++) {
        struct end *arrived = &pairing->arrived[at];
        TRY(is_free(arrived) ? add_matches(pairing, arrived, error) : STATUS_OK);
    }
    if (pairing->match_count > 0) {
        qsort(pairing->matches, pairing->match_count, sizeof *pairing->matches, best_first);
    }
    for (size_t at = 0; at < pairing->match_count; at++) {
        const struct match *match = &pairing->matches[at];
        if (is_free(match->gone) && is_free(match->arrived)) {
            pair(match->gone, match->arrived, match->similarity);
        }
    }
    return STATUS_OK;
}

enum status renames_find(struct describe_item *items, size_t count, int64_t *steps_left,
                         struct error *error)
{
    CLEANUP(pairing_release) struct pairing pairing = {0};
    pairing.steps_left = steps_left;
    for (size_t at = 0; at < count; at++) {
        TRY(add_end(&pairing, &items[at], error));
    }
    if (pairing.gone_count == 0 || pairing.arrived_count == 0) {
        return STATUS_OK;
    }
    for (size_t names = MOST_NAMES_MATCHED + 1; names-- > 0;) {
        TRY(pair_by_key(&pairing, names, true, error));
    }
    for (size_t names = MOST_NAMES_MATCHED; names > 0; names--) {
        TRY(pair_by_key(&pairing, names, false, error));
    }
    return pair_the_rest(&pairing, error);
}
