/* The string literals in Python code that look like paths, and what the code does with them. */
#pragma once

#include "base/buffer.h"

enum python_use {
    PYTHON_NAMED,
    PYTHON_OPENED_TO_WRITE, /* in a mode that reads nothing */
    PYTHON_SAVED,           /* written by a call such as to_csv(), or through a variable */
};

struct python_search {
    enum status (*found)(void *context, struct slice path, enum python_use use);
    void *context;
    size_t variables_left; /* to follow, each of which takes a pass over the code */
};

MUST_CHECK enum status python_find_paths(struct python_search *search, struct slice code);
