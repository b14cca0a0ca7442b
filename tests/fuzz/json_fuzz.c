/* JSON as it is read from outside and written for hashing, and the encodings of bytes as text. */
#include "base/encoding.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

/* An equal value, whose objects got their members in the opposite order. */
static json_t *reversed(json_t *value)
{
    struct error error;
    json_t *copy = json_is_object(value) ? json_object() : json_copy(value);
    AUTO_STRINGS struct string_list keys = {0};
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        insist_ok(string_list_add(&keys, slice_of(key), &error));
    }
    for (size_t left = keys.count; left > 0; left--) {
        key = keys.items[left - 1];
        insist_ok(json_put(copy, key, reversed(json_object_get(value, key)), &error));
    }
    json_array_foreach (value, index, member) {
        insist(json_array_set_new(copy, index, reversed(member)) == 0);
    }
    return copy;
}

static void check_canonical_form(json_t *value)
{
    struct error error;
    AUTO_BUFFER struct buffer first = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_BUFFER struct buffer second = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_JSON json_t *again = NULL;
    json_append_canonical(&first, value);
    insist_ok(json_parse_strict(buffer_slice(&first), &again, &error));
    insist(json_same(value, again));
    json_append_canonical(&second, again);
    insist(slice_equal(buffer_slice(&first), buffer_slice(&second)));

    AUTO_JSON json_t *reordered = reversed(value);
    buffer_reset(&second);
    json_append_canonical(&second, reordered);
    insist(slice_equal(buffer_slice(&first), buffer_slice(&second)));
}

static void check_json(struct slice text)
{
    struct error error;
    AUTO_JSON json_t *value = NULL;
    if (!accepted(json_parse_strict(text, &value, &error))) {
        insist(value == NULL);
        return;
    }
    insist(text_is_valid(text));
    check_canonical_form(value);
    fuzz_reach();

    AUTO_BUFFER struct buffer compact = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_JSON json_t *again = NULL;
    json_append(&compact, value);
    insist_ok(json_parse_stored(buffer_slice(&compact), &again, &error));
    insist(json_same(value, again));
}

/* Any double, since few would ever come about by changing digits. */
static void check_number(struct slice bytes)
{
    double number = 0;
    memcpy(&number, bytes.data, slice_upto(bytes, sizeof number).length);
    AUTO_JSON json_t *value = json_real(number);
    if (value != NULL) {
        AUTO_BUFFER struct buffer text = buffer_make(FUZZ_OUTPUT_LIMIT);
        json_append_canonical(&text, value);
        insist(strtod(buffer_text(&text), NULL) == number);
    }
}

static void check_bytes_as_text(struct slice bytes)
{
    struct error error;
    AUTO_JSON json_t *mended = json_from_bytes(bytes);
    AUTO_JSON json_t *again = NULL;
    AUTO_BUFFER struct buffer text = buffer_make(FUZZ_OUTPUT_LIMIT);
    json_append_canonical(&text, mended);
    insist_ok(json_parse_stored(buffer_slice(&text), &again, &error));
    insist(json_equal(mended, again));
    insist(!text_is_valid(bytes) || slice_equal(json_slice(again), bytes));

    buffer_reset(&text);
    text_append_visible(&text, bytes, TEXT_ONE_LINE);
    insist(text_is_valid(buffer_slice(&text)));
    insist(strpbrk(buffer_text(&text), "\n\r\t\b\x1B\x7F") == NULL);
    insist(strstr(buffer_text(&text), "\xE2\x80\xAE") == NULL);
}

static void check_base64(struct slice text, enum base64_alphabet alphabet)
{
    struct error error;
    AUTO_BUFFER struct buffer bytes = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_BUFFER struct buffer spelled = buffer_make(FUZZ_OUTPUT_LIMIT);
    if (accepted(base64_decode(text, alphabet, &bytes, &error))) {
        base64_append(&spelled, buffer_slice(&bytes), alphabet);
        insist(slice_equal(buffer_slice(&spelled), text));
        fuzz_reach();
    }
}

void fuzz_one(struct slice input)
{
    check_json(input);
    check_number(input);
    check_bytes_as_text(slice_upto(input, 256));
    check_base64(slice_trim(input), BASE64_STANDARD);
    check_base64(slice_trim(input), BASE64_URL);
}
