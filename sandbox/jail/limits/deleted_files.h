/* Files that have no name, and so are in no walk, but take up disk while a process holds them. */
#pragma once

#include <stdint.h>

/* Their bytes, for the processes in this /proc. Files in memory are not counted. */
int64_t deleted_files_bytes(int proc_fd);
