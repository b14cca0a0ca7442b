#include "approvals/model/telling_fields.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/url.h"

#define LONGEST_KEY 64
#define LONGEST_WORD 16
#define SHORT_BODY 48
#define JSON_SPACE " \t\r\n"

static const size_t PLACES[FIELD_KIND_COUNT] = {
    [FIELD_NAMED] = 4,     [FIELD_MAIN_AMOUNT] = 2, [FIELD_AMOUNT] = 2, [FIELD_CURRENCY] = 2,
    [FIELD_RECIPIENT] = 3, [FIELD_SUBJECT] = 2,     [FIELD_OTHER] = 4,
};

/* The first row that has one of a key's words gives its kind: `price_currency` is no amount. */
static const struct {
    enum field_kind kind;
    const char *words;
} VOCABULARY[] = {
    {FIELD_CURRENCY, " currency ccy asset "},
    {FIELD_AMOUNT, " amount amt total subtotal sum price cost fee cent value quantity qty "},
    {FIELD_RECIPIENT, " to cc bcc recipient payee receiver beneficiary destination iban account "
                      "customer email address phone channel "},
    {FIELD_SUBJECT, " command code url path query sql method action operation "},
};

/* Where a value stands. */
struct place {
    char name[FIELD_NAME_SIZE];
    enum field_kind kind;
    bool takes_only_amounts;
};

void telling_fields_release(struct telling_fields *fields)
{
    for (size_t kind = 0; kind < FIELD_KIND_COUNT; kind++) {
        for (size_t at = 0; at < FIELDS_OF_A_KIND; at++) {
            json_decref(fields->kept[kind][at].value);
        }
    }
}

size_t telling_fields_count(const struct telling_fields *fields, enum field_kind kind)
{
    return fields->offered[kind] < PLACES[kind] ? fields->offered[kind] : PLACES[kind];
}

double telling_fields_largest_amount(const struct telling_fields *fields)
{
    double largest = -1;
    for (size_t kind = FIELD_NAMED; kind <= FIELD_AMOUNT; kind++) {
        for (size_t at = 0; at < telling_fields_count(fields, kind); at++) {
            largest = fmax(largest, fields->kept[kind][at].weight);
        }
    }
    return largest;
}

/* Takes the next word of snake_case, camelCase or the like, as " word " and without a plural s. */
static void take_word(struct slice *key, char *word)
{
    size_t length = 0;
    while (length < key->length && isalpha((unsigned char)key->data[length]) &&
           !(length > 0 && isupper((unsigned char)key->data[length]) &&
             islower((unsigned char)key->data[length - 1]))) {
        length++;
    }
    size_t end = 0;
    word[end++] = ' ';
    for (size_t at = 0; at < length && at < LONGEST_WORD; at++) {
        word[end++] = (char)tolower((unsigned char)key->data[at]);
    }
    end -= word[end - 1] == 's' && word[end - 2] != 's';
    word[end++] = ' ';
    word[end] = '\0';
    *key = slice_from(*key, length == 0 ? 1 : length);
}

static enum field_kind kind_of_key(struct slice key)
{
    size_t best = COUNT_OF(VOCABULARY);
    while (key.length > 0) {
        char word[LONGEST_WORD + 3];
        take_word(&key, word);
        for (size_t row = 0; row < best && word[1] != ' '; row++) {
            best = strstr(VOCABULARY[row].words, word) != NULL ? row : best;
        }
    }
    return best == COUNT_OF(VOCABULARY) ? FIELD_OTHER : VOCABULARY[best].kind;
}

/* A key that says nothing, or says only "id" or the like, has the kind of what holds it. */
static struct place place_within(const struct place *outer, struct slice key)
{
    struct place place = {.kind = kind_of_key(key),
                          .takes_only_amounts = outer->takes_only_amounts};
    bool is_outermost = outer->name[0] == '\0' || strcmp(outer->name, "?") == 0;
    if (place.kind == FIELD_OTHER) {
        place.kind = outer->kind == FIELD_MAIN_AMOUNT ? FIELD_AMOUNT : outer->kind;
    } else if (is_outermost && slice_is(key, "amount")) {
        place.kind = FIELD_MAIN_AMOUNT;
    }
    /* Part of a key could be part of a secret, which would then not be recognised. */
    bool is_fit = key.length <= LONGEST_KEY && text_is_valid(key);
    struct slice shown = is_fit ? key : slice_of("(odd name)");
    bool has_room = strlen(outer->name) + 1 + shown.length < sizeof place.name;
    char *end = stpcpy(place.name, has_room ? outer->name : "..");
    memcpy(stpcpy(end, is_outermost ? "" : "."), shown.data, shown.length);
    return place;
}

static bool is_reference(const json_t *value)
{
    return json_object_size(value) == 1 && json_get_text(value, "$ref") != NULL;
}

/* How large a number it spells, however it is padded or grouped; -1 if it has no digit. */
static double size_of(const json_t *value)
{
    if (json_is_number(value) || is_reference(value)) {
        return json_is_number(value) ? fabs(json_number_value(value)) : INFINITY;
    }
    struct slice text = json_slice(value);
    char digits[64] = "0";
    size_t length = 1;
    bool has_digit = false;
    for (size_t at = 0; at < text.length && length + 1 < sizeof digits; at++) {
        char byte = text.data[at];
        bool is_digit = isdigit((unsigned char)byte);
        has_digit |= is_digit;
        bool is_syntax = has_digit && byte != '\0' && strchr(".eE+-", byte) != NULL;
        if (is_syntax || (is_digit && (byte != '0' || length > 1))) {
            digits[length++] = byte;
        }
    }
    return has_digit ? strtod(digits, NULL) : -1;
}

static bool is_amount(enum field_kind kind)
{
    return kind == FIELD_MAIN_AMOUNT || kind == FIELD_AMOUNT;
}

static bool is_named(const struct telling_fields *fields, const char *name, const json_t *value)
{
    for (size_t at = 0; at < telling_fields_count(fields, FIELD_NAMED); at++) {
        const struct field *named = &fields->kept[FIELD_NAMED][at];
        if (strcmp(named->name, name) == 0 && named->value == value) {
            return true;
        }
    }
    return false;
}

static void offer(struct telling_fields *fields, const struct place *place, const json_t *value)
{
    fields->lacked_memory |= value == NULL;
    enum field_kind kind = place->kind;
    double size = is_amount(kind) ? size_of(value) : 0;
    kind = kind == FIELD_AMOUNT && size < 0 ? FIELD_OTHER : kind;
    if (value == NULL || (place->takes_only_amounts && !is_amount(kind)) ||
        is_named(fields, place->name, value)) {
        return;
    }
    /* Of other things, a short name is the likelier to be the real one, and a short value fits. */
    double weight = is_amount(kind)       ? size
                    : kind == FIELD_OTHER ? -(double)(json_string_length(value) > LONGEST_KEY)
                                          : -(double)strlen(place->name);
    struct field *kept = fields->kept[kind];
    size_t at = telling_fields_count(fields, kind);
    fields->offered[kind]++;
    while (at > 0 && kept[at - 1].weight < weight) {
        at--;
    }
    if (at < PLACES[kind]) {
        json_decref(kept[PLACES[kind] - 1].value);
        memmove(&kept[at + 1], &kept[at], (PLACES[kind] - 1 - at) * sizeof *kept);
        kept[at] = (struct field){.value = json_incref((json_t *)value), .weight = weight};
        memcpy(kept[at].name, place->name, sizeof place->name);
    }
}

static bool is_container(const json_t *value)
{
    return (json_object_size(value) > 0 && !is_reference(value)) || json_array_size(value) > 0;
}

/* A list of plain values reads best as one. */
static bool is_one_field(const json_t *value, enum field_kind kind)
{
    bool is_flat = json_is_array(value) && !is_amount(kind);
    for (size_t at = 0; is_flat && at < json_array_size(value); at++) {
        is_flat = !is_container(json_array_get(value, at));
    }
    return is_flat || !is_container(value);
}

void telling_fields_add_named(struct telling_fields *fields, const char *name, const json_t *value)
{
    size_t count = fields->offered[FIELD_NAMED];
    enum field_kind kind = kind_of_key(slice_of(name));
    if (value == NULL || count == PLACES[FIELD_NAMED] || !is_one_field(value, kind) ||
        is_named(fields, name, value)) {
        return;
    }
    struct field *field = &fields->kept[FIELD_NAMED][count];
    if (slice_copy_into(slice_of(name), field->name, sizeof field->name)) {
        field->value = json_incref((json_t *)value);
        field->weight = is_amount(kind) || json_is_number(value) ? size_of(value) : -1;
        fields->offered[FIELD_NAMED]++;
    }
}

static void walk(struct telling_fields *fields, const struct place *place, const json_t *value)
{
    if (is_one_field(value, place->kind)) {
        offer(fields, place, value);
        return;
    }
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach ((json_t *)value, key, member) {
        struct place inner = place_within(place, slice_of(key));
        walk(fields, &inner, member);
    }
    json_array_foreach (value, index, member) {
        char number[24];
        snprintf(number, sizeof number, "%zu", index);
        struct place inner = place_within(place, slice_of(number));
        walk(fields, &inner, member);
    }
}

void telling_fields_add_json(struct telling_fields *fields, const char *name, const json_t *value)
{
    struct place place = {.kind = FIELD_OTHER};
    if (name[0] != '\0') {
        place = place_within(&place, slice_of(name));
    }
    if (value != NULL && (name[0] != '\0' || is_container(value))) {
        walk(fields, &place, value);
    }
}

static void unescape_form(struct buffer *out, struct slice text)
{
    buffer_reset(out);
    struct slice part;
    while (slice_cut(&text, '+', &part)) {
        url_append_unescaped(out, part);
        buffer_append_byte(out, ' ');
    }
    url_append_unescaped(out, part);
}

static void add_pairs(struct telling_fields *fields, const struct place *outer, struct slice text)
{
    AUTO_BUFFER struct buffer key = buffer_make(text.length + 1);
    AUTO_BUFFER struct buffer plain = buffer_make(text.length + 1);
    while (text.length > 0) {
        struct slice pair;
        struct slice name;
        slice_cut(&text, '&', &pair);
        bool has_value = slice_cut(&pair, '=', &name);
        unescape_form(&key, name);
        unescape_form(&plain, pair);
        fields->lacked_memory |= key.fault != STATUS_OK || plain.fault != STATUS_OK;
        if (has_value || (name.length > 0 && !outer->takes_only_amounts)) {
            AUTO_JSON json_t *value = json_from_bytes(buffer_slice(&plain));
            struct place place = place_within(outer, buffer_slice(&key));
            offer(fields, &place, value);
        }
    }
}

void telling_fields_add_query(struct telling_fields *fields, struct slice query)
{
    add_pairs(fields, &(struct place){.name = "?", .kind = FIELD_OTHER}, query);
}

/* Takes a string or a bare word, such as a number, from the start of JSON text. */
static json_t *take_token(struct slice *text)
{
    bool is_string = text->data[0] == '"';
    size_t length = 1;
    while (length < text->length &&
           (is_string ? text->data[length] != '"'
                      : strchr(JSON_SPACE "{}[],:\"", text->data[length]) == NULL)) {
        length += is_string && text->data[length] == '\\' ? 2 : 1;
    }
    struct slice token = slice_upto(*text, length + is_string);
    *text = slice_from(*text, token.length);
    json_t *read = is_string ? json_parse_loosely(token) : NULL;
    return read != NULL ? read : json_from_bytes(token);
}

/*
 * A parser would give one value of a repeated key, round numbers, and give nothing for a text that
 * is slightly wrong. The server may do otherwise, so this takes each value as it is spelt.
 */
static void add_members(struct telling_fields *fields, const struct place *root, struct slice text)
{
    struct place holders[8] = {*root};
    struct place place = *root;
    for (size_t depth = 0; text.length > 0;) {
        char byte = text.data[0];
        if (strchr(JSON_SPACE "{}[],:", byte) != NULL) {
            bool opens = byte == '{' || byte == '[';
            if (opens && ++depth < COUNT_OF(holders)) {
                holders[depth] = place;
            } else if ((byte == '}' || byte == ']') && depth > 0) {
                place = depth < COUNT_OF(holders) ? holders[depth] : place;
                depth--;
            }
            text = slice_from(text, 1);
            continue;
        }
        AUTO_JSON json_t *token = take_token(&text);
        text = slice_trim(text);
        if (slice_starts_with(text, ":")) {
            size_t holder = depth < COUNT_OF(holders) ? depth : COUNT_OF(holders) - 1;
            place = place_within(&holders[holder], json_slice(token));
        } else {
            offer(fields, &place, token);
        }
    }
}

void telling_fields_add_body(struct telling_fields *fields, const json_t *body)
{
    struct slice text = slice_trim(text_of_file_line(json_slice(body), true));
    bool is_json = slice_starts_with(text, "{") || slice_starts_with(text, "[");
    bool is_markup = slice_starts_with(text, "<") || slice_starts_with(text, "--");
    bool is_form =
        !is_json && !is_markup && text.length > 0 && text.data[strcspn(text.data, "=< \n")] == '=';
    fields->has_unread_body |= !is_json && !is_form && (is_markup || text.length > SHORT_BODY);
    if (!is_json && !is_form && (text.length > 0 || !json_is_string(body))) {
        telling_fields_add_json(fields, "body", body);
    }
    /* One text can be both, and which it is taken for is up to the server. */
    add_members(fields, &(struct place){.kind = FIELD_OTHER, .takes_only_amounts = !is_json}, text);
    if (is_form || memchr(text.data, '&', text.length) != NULL) {
        add_pairs(fields, &(struct place){.kind = FIELD_OTHER, .takes_only_amounts = !is_form},
                  text);
    }
}
