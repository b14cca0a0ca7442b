/* What getaddrinfo() needs in order to work in the confined proxy. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The settings that it reads, and the sockets of the services that it may ask. */
extern const char *const RESOLVER_PATHS[];
extern const size_t RESOLVER_PATH_COUNT;

/* Whether any of those sockets is there. */
bool resolver_uses_sockets(void);

/*
 * Loads the modules that nsswitch.conf names for hosts. The C library then finds them in memory,
 * so the proxy need see no folder of libraries. A module that is missing is passed over.
 */
void resolver_load_modules(void);
