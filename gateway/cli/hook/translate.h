/* A harness's tool call, as the actions that the policy decides. */
#pragma once

#include "base/json.h"

/*
 * Reads a PreToolUse event, and gives a new array of one or more bodies for POST /v1/actions.
 * `root` is the project's folder, or NULL to find it.
 */
MUST_CHECK enum status hook_translate(const json_t *event, const char *root, json_t **requests,
                                      struct error *error);
