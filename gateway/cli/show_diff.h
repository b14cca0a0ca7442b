/* A line of a diff in a terminal, with its numbers. Of a long one, the part that changed. */
#pragma once

#include "gateway/render/diff_lines.h"

/* For a `struct diff_reader`. It needs no context. */
void show_diff_line(void *context, const struct diff_line *line);
