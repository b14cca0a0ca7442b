#include "approvals/query/text_search.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#include "approvals/audit/record.h"
#include "base/text.h"

static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* The result is only for comparing. As in UTF-8, no character's bytes occur within another's. */
static enum status fold(struct slice text, struct buffer *folded, struct error *error)
{
    buffer_reset(folded);
    while (text.length > 0) {
        uint32_t letter = 0;
        size_t width = text_decode(text, &letter);
        text = slice_from(text, width == 0 ? 1 : width);
        /* By way of capitals, so that both small sigmas are one letter. */
        letter = towlower_l(towupper_l(letter, unicode), unicode);
        if (letter < 0x80) {
            buffer_append_byte(folded, (char)letter);
            continue;
        }
        buffer_append_byte(folded, (char)(0xF0 | letter >> 18));
        for (int shift = 12; shift >= 0; shift -= 6) {
            buffer_append_byte(folded, (char)(0x80 | (letter >> shift & 0x3F)));
        }
    }
    return buffer_check(folded, error);
}

struct text_search {
    struct buffer wanted;
    struct buffer folded;
    bool is_found;
};

static void text_search_release(struct text_search *search)
{
    buffer_release(&search->wanted);
    buffer_release(&search->folded);
}

static enum status look_at(struct text_search *search, const json_t *value, struct error *error)
{
    AUTO_BUFFER struct buffer written = buffer_make(AUDIT_PAYLOAD_LIMIT);
    struct slice text = json_slice(value);
    if (json_is_any_number(value) || json_is_boolean(value)) {
        json_append(&written, value);
        TRY(buffer_check(&written, error));
        text = buffer_slice(&written);
    }
    TRY(fold(text, &search->folded, error));
    search->is_found = memmem(buffer_text(&search->folded), search->folded.length,
                              buffer_text(&search->wanted), search->wanted.length) != NULL;
    return STATUS_OK;
}

static enum status look_in(struct text_search *search, json_t *value, struct error *error)
{
    for (size_t at = 0; at < json_array_size(value) && !search->is_found; at++) {
        TRY(look_in(search, json_array_get(value, at), error));
    }
    for (void *member = json_object_iter(value); member != NULL && !search->is_found;
         member = json_object_iter_next(value, member)) {
        TRY(look_in(search, json_object_iter_value(member), error));
    }
    return json_is_array(value) || json_is_object(value) ? STATUS_OK
                                                         : look_at(search, value, error);
}

enum status text_search_values(json_t *value, struct slice wanted, bool *is_found,
                               struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unicode);
    if (unicode == NULL) {
        return fail(error, STATUS_SYSTEM, "the C.UTF-8 locale cannot be loaded");
    }
    CLEANUP(text_search_release)
    struct text_search search = {.wanted = buffer_make(4 * TEXT_SEARCH_LONGEST),
                                 .folded = buffer_make(2 * AUDIT_PAYLOAD_LIMIT)};
    TRY(fold(wanted, &search.wanted, error));
    TRY(look_in(&search, value, error));
    *is_found = search.is_found;
    return STATUS_OK;
}
