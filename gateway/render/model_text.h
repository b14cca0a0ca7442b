/* An action in the words that a model should read. */
#pragma once

#include "base/json.h"

/* Enough for whatever model_text_action() appends. */
#define MODEL_TEXT_LIMIT (160 * MIB)

/*
 * `view` is from render_action(), or from the API, as the agent may see it. For an open action the
 * text says what it waits for, and ends with `how_to_wait`, a sentence or NULL.
 */
void model_text_action(struct buffer *out, const json_t *view, const char *how_to_wait);

/* Only the part that says where it stands, without the result. */
void model_text_status(struct buffer *out, const json_t *view);

/* Only the part that says who edited it, and to what. Nothing if nobody did. */
void model_text_edit(struct buffer *out, const json_t *view);
