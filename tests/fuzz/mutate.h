/*
 * Changes to whole words, values and lines. jansson and libyaml refuse nearly every change to a
 * single byte, so without these little would reach the code behind them.
 */
#pragma once

#include <stddef.h>

/* Makes one change in place, and gives the new size, which is at most `room`. */
size_t mutate_text(char *text, size_t size, size_t room, unsigned *seed);
