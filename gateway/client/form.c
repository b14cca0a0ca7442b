#include "gateway/client/form.h"

#include "base/text.h"

void form_append_escaped(struct buffer *out, struct slice text)
{
    for (size_t at = 0; at < text.length; at++) {
        if (text_is_name(slice_make(text.data + at, 1), 1, "-._~")) {
            buffer_append_byte(out, text.data[at]);
        } else {
            buffer_printf(out, "%%%02X", (unsigned char)text.data[at]);
        }
    }
}
