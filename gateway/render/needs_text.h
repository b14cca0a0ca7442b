/* Whose approval an action takes, in words. */
#pragma once

#include "base/json.h"

/* Of a view's `needs`: "2 approvals from finance or legal via passkey; 1 approval". */
void needs_text_append(struct buffer *out, const json_t *view);
