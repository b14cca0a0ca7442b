/* The names of files that programs run as text. */
#pragma once

#include <stdbool.h>

/* By the file's own name or its ending, in any case of letters. */
bool source_name_is_known(const char *path);
