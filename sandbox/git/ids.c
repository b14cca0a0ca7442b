#include "sandbox/git/ids.h"

#include <ctype.h>

#include "sandbox/git/refs.h"

enum status git_ids_scan(struct slice text, struct string_list *ids, struct error *error)
{
    while (text.length > 0) {
        size_t length = 0;
        while (length < text.length && isalnum((unsigned char)text.data[length])) {
            length++;
        }
        if (git_is_id(slice_upto(text, length))) {
            TRY(string_list_add(ids, slice_upto(text, length), error));
        }
        text = slice_from(text, length + 1);
    }
    return STATUS_OK;
}

bool git_ids_have(const struct string_list *ids, struct slice id)
{
    struct git_id wanted;
    return slice_copy_into(id, wanted.text, sizeof wanted.text) &&
           string_list_has_sorted(ids, wanted.text);
}

void git_ids_print(const struct string_list *ids, const struct string_list *except,
                   const char *prefix, const char *suffix, struct buffer *out)
{
    for (size_t i = 0; i < ids->count; i++) {
        if (except == NULL || !git_ids_have(except, slice_of(ids->items[i]))) {
            buffer_printf(out, "%s%s%s\n", prefix, ids->items[i], suffix);
        }
    }
}

void git_ids_exclude(const struct git_refs *refs, struct buffer *out)
{
    for (size_t i = 0; i < refs->count; i++) {
        if (git_is_id(slice_of(refs->items[i].value))) {
            buffer_printf(out, "^%s\n", refs->items[i].value);
        }
    }
}

enum status git_ids_find(const struct git *git, const struct buffer *names, const char *type,
                         struct string_list *found, struct error *error)
{
    TRY(buffer_check(names, error));
    if (names->length == 0) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer output = buffer_make(GIT_LISTING_LIMIT);
    const struct git_call call = {
        .words = GIT_WORDS("cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)"),
        .input = buffer_slice(names),
        .output = &output,
    };
    TRY(git_run(git, &call, error));
    for (struct slice rest = buffer_slice(&output); rest.length > 0;) {
        struct slice line;
        struct slice id;
        slice_cut(&rest, '\n', &line);
        slice_cut(&line, ' ', &id);
        if (git_is_id(id) && (type == NULL ? !slice_is(line, "missing") : slice_is(line, type))) {
            TRY(string_list_add(found, id, error));
        }
    }
    string_list_sort(found);
    return STATUS_OK;
}
