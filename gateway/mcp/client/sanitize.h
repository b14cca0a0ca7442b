/* Makes what a server sent fit for agents and for the log. */
#pragma once

#include "base/scrub_json.h"

/* Sets the message to the start of a server's own words, without secrets. */
void sanitize_quote(const struct scrubber *scrubber, struct slice words, struct error *quoted);
