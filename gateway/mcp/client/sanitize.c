#include "gateway/mcp/client/sanitize.h"

#define QUOTED_BYTES 600

void sanitize_quote(const struct scrubber *scrubber, struct slice words, struct error *quoted)
{
    AUTO_BUFFER struct buffer clean = buffer_make(16 * KIB);
    if (scrub(scrubber, slice_upto(words, QUOTED_BYTES + scrubber_margin(scrubber)), QUOTED_BYTES,
              &clean, quoted) == STATUS_OK) {
        for (size_t at = 0; at < clean.length; at++) {
            if (clean.data[at] == '\0') {
                clean.data[at] = ' ';
            }
        }
        error_set(quoted, "%s%s", buffer_text(&clean), words.length > QUOTED_BYTES ? "..." : "");
    }
}
