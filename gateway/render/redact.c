#include "gateway/render/redact.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <pthread.h>

#include "base/text.h"

#define MARGIN (2 * KIB) /* looked at past a cut */
#define MOST_LEARNT 64
#define SHORTEST_LEARNT 4
#define STUDIED_LIMIT (256 * KIB)
#define LONGEST_NAME 256
#define LONGEST_QUOTE 256
#define SUMMARY_SOURCE_BYTES (16 * KIB)

/* How a telling name ends. So `github_token` is one, and `max_tokens` is not. */
#define NAME                                                                                     \
    "(?:token|secret|passw(?:or)?d|passphrase|credentials?|authorization|cookie"                 \
    "|(?:api|access|private|secret|signing|license|account)[_-]?key|(?<![a-z])(?:auth|pass|sig)" \
    "|_pwd)"

/* Not a variable, a call, a subscript or a constant: code that fetches a secret holds none. */
#define BARE_VALUE                                                            \
    "(?!(?:true|false|null|none)\\b|[$<{(\\[=])(?:[\\w.]++[(\\[](*SKIP)(*F)|" \
    "\\K[^\\s'\"`;&|]++)"
#define VALUE \
    "(?:\\\\?\"(?!\\$[{(A-Za-z_])\\K(?:[^\"\\\\\\n]|\\\\[^\"])++|'\\K[^'\\n]++|" BARE_VALUE ")"

/* What each matches, from its \K on, is the credential. None is slower than linear. */
static const char *const SHAPES[] = {
    "(?i)\\b(?:authorization|cookie)['\"]?:[ \\t]*+(?:(?:bearer|basic|token) ++)?+(?![$'\"])"
    "\\K[^'\"\\n]++",
    "(?i)" NAME
    "(?:\\\\?['\"])?\\]?[ \\t]*+(?::=|=>|[=:])[ \\t]*+(?!(?:bearer|basic|token) )" VALUE,
    "(?i)(?<![\\w-])--?[\\w-]{0,40}?" NAME "(?:['\"], ?|(?:[ \\t]|\\\\\\n)++)(?!-)" VALUE,
    "(?i)" NAME " is \"\\K[^\"\\n]++",
    "(?i)\\b(?:bearer|basic) ++\\K(?=[a-z]*+[0-9._~+/=-])[\\w.~+/=-]{6,}+",
    "://[^\\s/:@]*+:(?!\\$)\\K[^\\s/]{1,256}(?=@)",
    "(?<!\\S)(?:-u|--user)[ =]?['\"]?(?![0-9]++:)[^\\s:/]{0,128}+:(?![$/])\\K[^\\s'\"]++",
    "\\b(?:mysql[a-z]*+|mariadb)\\b[^\\n;&|]{0,200}? -p" VALUE,
    "\\b(?:sshpass|(?:docker|podman) login)\\b[^\\n;&|]{0,200}? -p ?" VALUE,
    "PRIVATE KEY(?: BLOCK)?-----\\K(?:[^-]++|-(?!----END))++",
    "(?<![\\w-])(?:(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|sk-|[sr]k_(?:live|test)_|whsec_"
    "|npm_|hf_|pypi-|AIza|assent_(?:agent|user)_)[\\w+/=-]{16,}+|A[KS]IA[0-9A-Z]{16}"
    "|eyJ[\\w-]{8,}+\\.[\\w-]{8,}+\\.[\\w-]*+)",
    "(?:hooks\\.slack\\.com/services|discord(?:app)?\\.com/api/webhooks)/\\K[\\w/-]++",
};

/* Compiled once, and kept for the life of the process. */
static pcre2_code *shapes[COUNT_OF(SHAPES)];
static pcre2_code *telling_name;

DEFINE_CLEANUP(cleanup_match, pcre2_match_data, pcre2_match_data_free)

static pcre2_code *compile(const char *pattern)
{
    int code = 0;
    size_t offset = 0;
    return pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &code, &offset, NULL);
}

static void compile_all(void)
{
    for (size_t at = 0; at < COUNT_OF(SHAPES); at++) {
        shapes[at] = compile(SHAPES[at]);
    }
    telling_name = compile("(?i)^[^\\s]*" NAME "$");
}

/* False if there is no match. A search that cannot be made matches all that is left. */
static bool search(pcre2_code *const *pattern, struct slice text, size_t from, struct slice *found)
{
    static pthread_once_t compiled = PTHREAD_ONCE_INIT;
    pthread_once(&compiled, compile_all);
    CLEANUP(cleanup_match) pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int result = pcre2_match(*pattern, (PCRE2_SPTR)text.data, text.length, from, 0, match, NULL);
    *found = slice_from(text, from);
    if (result >= 0) {
        const size_t *ends = pcre2_get_ovector_pointer(match);
        *found = slice_make(text.data + ends[0], ends[1] - ends[0]);
    }
    return result != PCRE2_ERROR_NOMATCH && found->length > 0;
}

static bool is_telling(struct slice name)
{
    struct slice found;
    return name.length <= LONGEST_NAME && search(&telling_name, name, 0, &found);
}

/* Whether the item before this one is a flag such as --token. */
static bool follows_telling_flag(const json_t *array, size_t index)
{
    struct slice before = json_slice(index == 0 ? NULL : json_array_get(array, index - 1));
    return slice_starts_with(before, "-") && is_telling(before);
}

/* A decision's reason quotes the start of a long argument, which may end within a credential. */
static void flag_cut_quotes(struct slice secret, struct slice text, char *flags)
{
    const struct slice mark = slice_of("...\"");
    const char *cut = memmem(text.data, text.length, mark.data, mark.length);
    while (cut != NULL) {
        size_t end = (size_t)(cut - text.data);
        size_t length = end < secret.length ? end : secret.length;
        length = length < LONGEST_QUOTE ? length : LONGEST_QUOTE;
        while (length >= SHORTEST_LEARNT && memcmp(cut - length, secret.data, length) != 0) {
            length--;
        }
        if (length >= SHORTEST_LEARNT) {
            memset(flags + end - length, true, length);
        }
        cut = memmem(cut + 1, text.length - end - 1, mark.data, mark.length);
    }
}

/* Sets the flag of each byte that belongs to a credential. */
static void flag(const struct string_list *learnt, struct slice text, char *flags)
{
    for (size_t at = 0; at < COUNT_OF(SHAPES); at++) {
        struct slice found;
        for (size_t from = 0; from < text.length && search(&shapes[at], text, from, &found);) {
            from = (size_t)(found.data - text.data) + found.length;
            memset(flags + from - found.length, true, found.length);
        }
    }
    for (size_t at = 0; at < learnt->count; at++) {
        struct slice secret = slice_of(learnt->items[at]);
        flag_cut_quotes(secret, text, flags);
        for (struct slice rest = text; rest.length > 0;) {
            const char *start = memmem(rest.data, rest.length, secret.data, secret.length);
            if (start == NULL) {
                break;
            }
            memset(flags + (start - text.data), true, secret.length);
            rest = slice_from(text, (size_t)(start - text.data) + secret.length);
        }
    }
}

/* The bytes from `start` on whose flag is the same as that one's. */
static struct slice run_at(struct slice text, const char *flags, size_t start)
{
    size_t end = start;
    while (end < text.length && flags[end] == flags[start]) {
        end++;
    }
    return slice_make(text.data + start, end - start);
}

void redactor_release(struct redactor *redactor)
{
    string_list_release(&redactor->learnt);
}

static enum status remember(struct redactor *redactor, struct slice secret, struct error *error)
{
    if (secret.length < SHORTEST_LEARNT || redactor->learnt.count == MOST_LEARNT ||
        !text_is_valid(secret)) {
        return STATUS_OK;
    }
    return string_list_include(&redactor->learnt, secret, error);
}

static enum status learn_text(struct redactor *redactor, struct slice whole, struct error *error)
{
    struct slice text = slice_upto(whole, STUDIED_LIMIT - redactor->studied_bytes);
    redactor->studied_bytes += text.length;
    AUTO_FREE char *flags = calloc(text.length + 1, 1);
    if (flags == NULL) {
        return fail_memory(error);
    }
    flag(&(struct string_list){0}, text, flags);
    for (size_t at = 0; at < text.length;) {
        struct slice run = run_at(text, flags, at);
        if (flags[at] != 0) {
            TRY(remember(redactor, run, error));
        }
        at += run.length;
    }
    return STATUS_OK;
}

static enum status learn(struct redactor *redactor, json_t *value, bool is_secret,
                         struct error *error)
{
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    if (redactor->studied_bytes == STUDIED_LIMIT) {
        return STATUS_OK;
    }
    redactor->studied_bytes++;
    json_object_foreach (value, key, member) {
        TRY(learn(redactor, member, is_secret || is_telling(slice_of(key)), error));
    }
    json_array_foreach (value, index, member) {
        TRY(learn(redactor, member, is_secret || follows_telling_flag(value, index), error));
    }
    if (!json_is_string(value)) {
        return STATUS_OK;
    }
    TRY(learn_text(redactor, json_slice(value), error));
    return is_secret ? remember(redactor, json_slice(value), error) : STATUS_OK;
}

enum status redactor_learn(struct redactor *redactor, json_t *args, struct error *error)
{
    return learn(redactor, args, false, error);
}

enum status redact_text(struct redactor *redactor, struct slice text, size_t kept,
                        struct buffer *out, struct error *error)
{
    struct slice shown = text_clip(text, kept);
    struct slice studied = slice_upto(text, shown.length + MARGIN);
    AUTO_FREE char *flags = calloc(studied.length + 1, 1);
    if (flags == NULL) {
        return fail_memory(error);
    }
    flag(&redactor->learnt, studied, flags);
    for (size_t at = 0; at < shown.length;) {
        struct slice run = run_at(shown, flags, at);
        buffer_append(out, flags[at] != 0 ? slice_of(REDACT_MARK) : run);
        redactor->has_masked |= flags[at] != 0;
        at += run.length;
    }
    redactor->has_cut |= shown.length < text.length;
    return buffer_check(out, error);
}

struct copying {
    struct redactor *redactor;
    size_t longest;
    size_t copied_bytes;
};

static enum status copy_text(struct copying *copying, struct slice text, json_t **copy,
                             struct error *error)
{
    AUTO_BUFFER struct buffer out = buffer_make(copying->longest * sizeof REDACT_MARK + KIB);
    TRY(redact_text(copying->redactor, text, copying->longest, &out, error));
    copying->copied_bytes += text.length < copying->longest ? text.length : copying->longest;
    if (text.length > copying->longest) {
        buffer_printf(&out, "[cut: %zu bytes in all]", text.length);
    }
    TRY(buffer_check(&out, error));
    return json_yield(copy, json_from_bytes(buffer_slice(&out)), error);
}

/* Counts one more member, so that the work has a bound however many there are. */
static bool is_spent(struct copying *copying)
{
    bool is_over = ++copying->copied_bytes > REDACT_JSON_LIMIT;
    copying->redactor->has_cut |= is_over;
    return is_over;
}

static enum status copy_value(struct copying *copying, json_t *value, bool is_secret, json_t **copy,
                              struct error *error)
{
    if (is_secret && (json_is_number(value) || json_slice(value).length > 0)) {
        copying->redactor->has_masked = true;
        return json_yield(copy, json_string(REDACT_MARK), error);
    }
    /* A number of very many digits is cut like a text. */
    struct slice numeral = json_numeral(value);
    if (numeral.length > 0) {
        copying->copied_bytes += numeral.length <= copying->longest ? numeral.length : 0;
        return numeral.length <= copying->longest ? json_yield(copy, json_incref(value), error)
                                                  : copy_text(copying, numeral, copy, error);
    }
    if (json_is_string(value)) {
        return copy_text(copying, json_slice(value), copy, error);
    }
    if (!json_is_object(value) && !json_is_array(value)) {
        return json_yield(copy, json_incref(value), error);
    }
    TRY(json_yield(copy, json_is_object(value) ? json_object() : json_array(), error));
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        if (is_spent(copying)) {
            break;
        }
        AUTO_JSON json_t *name = NULL;
        AUTO_JSON json_t *copied = NULL;
        TRY(copy_text(copying, slice_of(key), &name, error));
        TRY(copy_value(copying, member, is_secret || is_telling(slice_of(key)), &copied, error));
        TRY(json_put(*copy, json_string_value(name), TAKE(copied), error));
    }
    json_array_foreach (value, index, member) {
        if (is_spent(copying)) {
            break;
        }
        AUTO_JSON json_t *copied = NULL;
        TRY(copy_value(copying, member, is_secret || follows_telling_flag(value, index), &copied,
                       error));
        TRY(json_push(*copy, TAKE(copied), error));
    }
    return STATUS_OK;
}

enum status redact_json(struct redactor *redactor, json_t *value, size_t longest, json_t **copy,
                        struct error *error)
{
    return copy_value(&(struct copying){redactor, longest, 0}, value, false, copy, error);
}

/* A name from a query starts with ?, and one from a form may be as in card[token]. */
static enum status mask_argument(void *context, const char *name, json_t *value, json_t **masked,
                                 struct error *error)
{
    bool is_secret = false;
    for (size_t length = 0; *name != '\0'; name += length + (name[length] != '\0')) {
        length = strcspn(name, ".[] ");
        is_secret |= is_telling(slice_make(name, length));
    }
    return copy_value(&(struct copying){context, SUMMARY_SOURCE_BYTES, 0}, value, is_secret, masked,
                      error);
}

enum status redact_summary_line(struct redactor *redactor, const struct snapshot *snapshot,
                                const struct action *action, struct buffer *out,
                                struct error *error)
{
    struct redactor own = {.learnt = redactor->learnt};
    TRY(summary_line_append(out, snapshot, action, &(struct summary_mask){mask_argument, &own},
                            error));
    redactor->has_masked |= own.has_masked;
    return STATUS_OK;
}
