/* Tells a credential in a profile's `env` from a setting. Private to policy/. */
#pragma once

#include <stdbool.h>

bool credentials_look_like(const char *variable, const char *value);
