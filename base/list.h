/* Growing arrays, and the commonest of them: a list of owned strings. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "base/slice.h"

/*
 * Adds one zeroed item to the heap array `items` of `count` items, and gives its address, or NULL
 * without memory. The array must only ever have been grown this way; free() releases it.
 */
#define LIST_PUSH(items, count) \
    ((__typeof__(items))list_push((void *)&(items), &(count), sizeof *(items)))

MUST_CHECK void *list_push(void *address_of_items, size_t *count, size_t item_size);

/* All zeros is the empty list. */
struct string_list {
    char **items;
    size_t count;
};

void string_list_release(struct string_list *list);
#define AUTO_STRINGS CLEANUP(string_list_release)

MUST_CHECK enum status string_list_add(struct string_list *list, struct slice text,
                                       struct error *error);

/* Adds the text unless it is there already. Takes time in proportion to the list. */
MUST_CHECK enum status string_list_include(struct string_list *list, struct slice text,
                                           struct error *error);

/* string_list_include() for each of `others`. */
MUST_CHECK enum status string_list_merge(struct string_list *list, const struct string_list *others,
                                         struct error *error);

bool string_list_has(const struct string_list *list, struct slice text);

/* Sorts by bytes and drops repeats. */
void string_list_sort(struct string_list *list);
bool string_list_has_sorted(const struct string_list *sorted, const char *text);
