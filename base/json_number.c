/* Numbers that jansson has no type for. json.h says how they are held. */
#include <math.h>

#include "base/json.h"

#define MARK '\xFF' /* never part of UTF-8, so no string that was read begins with it */

json_t *json_from_numeral(struct slice numeral)
{
    AUTO_BUFFER struct buffer marked = buffer_make(numeral.length + 1);
    buffer_append_byte(&marked, MARK);
    buffer_append(&marked, numeral);
    return marked.fault == STATUS_OK ? json_stringn_nocheck(marked.data, marked.length) : NULL;
}

struct slice json_numeral(const json_t *value)
{
    struct slice text = json_slice(value);
    struct slice numeral = slice_from(text, 1);
    return text.length > 1 && text.data[0] == MARK &&
                   strspn(numeral.data, "0123456789+-.eE") == numeral.length
               ? numeral
               : slice_of(NULL);
}

bool json_is_any_number(const json_t *value)
{
    return json_is_number(value) || json_numeral(value).length > 0;
}

bool json_is_long_number(const json_t *value)
{
    return json_numeral(value).length > 0 ||
           fabs(json_number_value(value)) > (double)JSON_LARGEST_INTEGER;
}
