#include "base/scrub_json.h"

enum status scrub_json(const struct scrubber *scrubber, json_t *value, struct error *error)
{
    bool is_found = false;
    TRY(scrubber_finds(scrubber, json_slice(value), &is_found, error));
    if (is_found) {
        AUTO_BUFFER struct buffer clean =
            buffer_make(json_string_length(value) * sizeof SCRUB_MARK);
        TRY(scrub(scrubber, json_slice(value), SIZE_MAX, &clean, error));
        return json_string_setn(value, clean.data, clean.length) == 0 ? STATUS_OK
                                                                      : fail_memory(error);
    }
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (value, key, member) {
        TRY(slice_ends_with(slice_of(key), "_base64") ? STATUS_OK
                                                      : scrub_json(scrubber, member, error));
    }
    for (size_t at = 0; at < json_array_size(value); at++) {
        TRY(scrub_json(scrubber, json_array_get(value, at), error));
    }
    return STATUS_OK;
}
