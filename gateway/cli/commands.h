/* Every command. main.c lists them for help, in groups. */
#pragma once

#include "gateway/cli/cli.h"
