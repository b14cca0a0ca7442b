#include "approvals/audit/verify/erasures.h"

#include "base/text.h"

void erasures_release(struct erasures *erasures)
{
    free(TAKE(erasures->marks));
    string_list_release(&erasures->names);
}

/* 1 for a name that no erasure has singled out. */
static unsigned bit_of(const struct erasures *erasures, const char *name)
{
    return 1U << (1 + text_index_of(slice_of(name), (const char *const *)erasures->names.items,
                                    erasures->names.count));
}

bool erasures_range_at(const json_t *record, size_t place, int64_t *first, int64_t *last)
{
    const json_t *range = json_array_get(json_object_get(record, "records"), place);
    *first = json_integer_value(json_array_get(range, 0));
    *last = json_integer_value(json_array_get(range, 1));
    return range != NULL;
}

enum status erasures_absorb(struct erasures *erasures, const json_t *record, struct error *error)
{
    const char *name = json_get_text(record, "payload");
    TRY(name == NULL ? STATUS_OK : string_list_include(&erasures->names, slice_of(name), error));
    if (erasures->names.count > ERASURES_MOST_NAMES) {
        return fail(error, STATUS_TOO_LARGE, "erasures single out more than %d payloads' names",
                    ERASURES_MOST_NAMES);
    }
    if (erasures->marks == NULL &&
        (erasures->marks = calloc((size_t)erasures->size + 1, 1)) == NULL) {
        return fail_memory(error);
    }
    unsigned bit = name == NULL ? 1 : bit_of(erasures, name);
    int64_t next = 1;
    int64_t first = 0;
    int64_t last = 0;
    for (size_t at = 0; erasures_range_at(record, at, &first, &last); at++) {
        if (first < next || last < first || last >= json_get_integer(record, "index") ||
            last >= erasures->size) {
            return fail(error, STATUS_INVALID,
                        "its ranges are out of order, or do not lie before it");
        }
        for (next = first; next <= last; next++) {
            erasures->marks[next] |= (unsigned char)bit;
        }
    }
    return STATUS_OK;
}

bool erasures_cover(const struct erasures *erasures, int64_t record, const char *name)
{
    return erasures->marks != NULL && record < erasures->size &&
           (erasures->marks[record] & (1U | bit_of(erasures, name))) != 0;
}

static int compare_indexes(const void *left, const void *right)
{
    int64_t first = *(const int64_t *)left;
    int64_t second = *(const int64_t *)right;
    return (first > second) - (first < second);
}

json_t *erasures_to_ranges(int64_t *indexes, size_t count)
{
    AUTO_JSON json_t *ranges = json_array();
    if (count > 0) {
        qsort(indexes, count, sizeof *indexes, compare_indexes);
    }
    for (size_t at = 0; at < count; at++) {
        json_int_t first = indexes[at];
        while (at + 1 < count && indexes[at + 1] <= indexes[at] + 1) {
            at++;
        }
        if (json_array_append_new(ranges, json_pack("[II]", first, (json_int_t)indexes[at])) != 0) {
            return NULL;
        }
    }
    return TAKE(ranges);
}
