#include "base/glob.h"

#include "base/text.h"

struct slice glob_literal_prefix(struct slice pattern, enum glob_kind kind)
{
    size_t length = 0;
    while (length < pattern.length && pattern.data[length] != '*' &&
           (kind == GLOB_WORD || pattern.data[length] != '?')) {
        length++;
    }
    return slice_upto(pattern, length);
}

static size_t width_at(struct slice text, size_t at)
{
    uint32_t code_point = 0;
    size_t width = text_decode(slice_from(text, at), &code_point);
    return width == 0 ? 1 : width;
}

/* Where stars cross everything, only the latest one ever needs to take more. */
static bool matches_flat(struct slice pattern, struct slice text, enum glob_kind kind)
{
    size_t in_pattern = 0;
    size_t in_text = 0;
    size_t after_star = 0;
    size_t star_end = 0;
    while (in_text < text.length) {
        bool has_more = in_pattern < pattern.length;
        if (has_more && pattern.data[in_pattern] == '*') {
            after_star = ++in_pattern;
            star_end = in_text;
            if (after_star == pattern.length) {
                return true;
            }
        } else if (has_more && pattern.data[in_pattern] == '?' && kind == GLOB_TEXT) {
            in_pattern++;
            in_text += width_at(text, in_text);
        } else if (has_more && pattern.data[in_pattern] == text.data[in_text]) {
            in_pattern++;
            in_text++;
        } else if (after_star > 0) {
            star_end += width_at(text, star_end);
            in_pattern = after_star;
            in_text = star_end;
        } else {
            return false;
        }
    }
    while (in_pattern < pattern.length && pattern.data[in_pattern] == '*') {
        in_pattern++;
    }
    return in_pattern == pattern.length;
}

/* The places in a pattern that the text so far can have led to. */
struct places {
    bool has[GLOB_LONGEST + 1];
};

static bool is_double_star(struct slice pattern, size_t at)
{
    return at + 1 < pattern.length && pattern.data[at] == '*' && pattern.data[at + 1] == '*';
}

/* Adds the places that wildcards lead to by standing for nothing. */
static void skip_empty(struct slice pattern, struct places *places, bool starts_segment)
{
    for (size_t at = 0; at < pattern.length; at++) {
        if (!places->has[at]) {
            continue;
        }
        if (is_double_star(pattern, at)) {
            places->has[at + 2] = true;
            bool is_segment = (at == 0 || pattern.data[at - 1] == '/') && at + 2 < pattern.length &&
                              pattern.data[at + 2] == '/';
            if (is_segment && starts_segment) {
                places->has[at + 3] = true;
            }
        } else if (pattern.data[at] == '*') {
            places->has[at + 1] = true;
        }
    }
}

/* Moves every place over one character. Going backwards, none is moved twice. */
static bool advance(struct slice pattern, struct places *places, struct slice character)
{
    bool is_slash = character.data[0] == '/';
    bool any = false;
    places->has[pattern.length] = false;
    for (size_t at = pattern.length; at-- > 0;) {
        if (!places->has[at]) {
            continue;
        }
        if (pattern.data[at] == '*') {
            places->has[at] = !is_slash || is_double_star(pattern, at);
            any = any || places->has[at];
            continue;
        }
        places->has[at] = false;
        bool is_any = pattern.data[at] == '?';
        if (is_any
                ? !is_slash
                : slice_equal(slice_upto(slice_from(pattern, at), character.length), character)) {
            places->has[at + (is_any ? 1 : character.length)] = true;
            any = true;
        }
    }
    return any;
}

static bool matches_path(struct slice pattern, struct slice text)
{
    struct places places = {.has = {true}};
    skip_empty(pattern, &places, true);
    while (text.length > 0) {
        struct slice character = slice_upto(text, width_at(text, 0));
        if (!advance(pattern, &places, character)) {
            return false;
        }
        skip_empty(pattern, &places, character.data[0] == '/');
        text = slice_from(text, character.length);
    }
    return places.has[pattern.length] ||
           (slice_ends_with(pattern, "/**") && places.has[pattern.length - 3]);
}

bool glob_matches(struct slice pattern, struct slice text, enum glob_kind kind)
{
    if (pattern.length > GLOB_LONGEST) {
        return false;
    }
    return kind == GLOB_PATH ? matches_path(pattern, text) : matches_flat(pattern, text, kind);
}
