#include "base/list.h"

void *list_push(void *address_of_items, size_t *count, size_t item_size)
{
    char *items = NULL;
    memcpy(&items, address_of_items, sizeof items);

    /* The capacity is not stored: it is the count, rounded up to a power of two. */
    if ((*count & (*count - 1)) == 0) {
        items = reallocarray(items, *count == 0 ? 1 : 2 * *count, item_size);
        if (items == NULL) {
            return NULL;
        }
        memcpy(address_of_items, &items, sizeof items);
    }
    char *item = items + *count * item_size;
    *count += 1;
    return memset(item, 0, item_size);
}

void string_list_release(struct string_list *list)
{
    for (size_t at = 0; at < list->count; at++) {
        free(list->items[at]);
    }
    free(list->items);
    *list = (struct string_list){0};
}

enum status string_list_add(struct string_list *list, struct slice text, struct error *error)
{
    AUTO_FREE char *copy = slice_copy(text);
    char **item = copy == NULL ? NULL : LIST_PUSH(list->items, list->count);
    if (item == NULL) {
        return fail_memory(error);
    }
    *item = TAKE(copy);
    return STATUS_OK;
}

enum status string_list_include(struct string_list *list, struct slice text, struct error *error)
{
    return string_list_has(list, text) ? STATUS_OK : string_list_add(list, text, error);
}

enum status string_list_merge(struct string_list *list, const struct string_list *others,
                              struct error *error)
{
    for (size_t at = 0; at < others->count; at++) {
        TRY(string_list_include(list, slice_of(others->items[at]), error));
    }
    return STATUS_OK;
}

bool string_list_has(const struct string_list *list, struct slice text)
{
    for (size_t at = 0; at < list->count; at++) {
        if (slice_is(text, list->items[at])) {
            return true;
        }
    }
    return false;
}

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

bool string_list_has_sorted(const struct string_list *sorted, const char *text)
{
    return sorted->count > 0 && bsearch(&text, sorted->items, sorted->count, sizeof *sorted->items,
                                        compare_strings) != NULL;
}

void string_list_sort(struct string_list *list)
{
    if (list->count == 0) {
        return;
    }
    qsort(list->items, list->count, sizeof *list->items, compare_strings);
    size_t kept = 1;
    for (size_t at = 1; at < list->count; at++) {
        if (strcmp(list->items[at], list->items[kept - 1]) == 0) {
            free(list->items[at]);
        } else {
            list->items[kept++] = list->items[at];
        }
    }
    list->count = kept;
}
