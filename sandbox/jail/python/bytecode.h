/*
 * The module that makes Python wait for its job, as source and compiled. Importing it from source
 * would add a fifth to the work of each start.
 */
#pragma once

#include "base/buffer.h"

/* The name of a file in __pycache__, a newline, and that file. Empty if it could not be made. */
struct bytecode {
    char text[8 * KIB];
    size_t length;
    bool was_tried;
};

/* Has the system's Python compile it, once. That reads nothing but our own source. */
void bytecode_make(struct bytecode *bytecode);

/* Writes the module into a new folder. Any other Python passes over the compiled form. */
MUST_CHECK enum status bytecode_place(const struct bytecode *bytecode, const char *folder,
                                      struct error *error);
