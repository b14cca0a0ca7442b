/* What a stdio server must not reach. */
#pragma once

#include "gateway/config/config.h"

/*
 * Adds the state folder, and those of the gateway's files that may lie outside it. Links are
 * followed now, before any server could point one elsewhere.
 */
MUST_CHECK enum status masked_paths_of_gateway(const struct config *config,
                                               struct string_list *hidden, struct error *error);
