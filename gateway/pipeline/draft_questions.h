/*
 * Questions about a draft's files. Any node may have one, and only the draft's own can read those
 * files, so the others put theirs to it through the database.
 */
#pragma once

#include "gateway/pipeline/pipeline.h"

enum draft_question {
    DRAFT_QUESTION_PINS,  /* see draft_pins.h */
    DRAFT_QUESTION_LOOK,  /* see draft_looks.h */
    DRAFT_QUESTION_PIECE, /* of a look */
    DRAFT_QUESTION_COUNT,
};

/* Whether another node has its files. */
bool draft_is_elsewhere(const struct tools *tools, const struct store_draft *draft);

/* Has the node that holds the draft answer, which may be this one. Blocks. */
MUST_CHECK enum status draft_questions_ask(const struct tools *tools,
                                           const struct store_draft *draft,
                                           enum draft_question question, json_t *args,
                                           json_t **answer, struct error *error);

/* Runs on that node. `call` is one of the draft's agent in that draft, under the present policy. */
typedef enum status draft_answerer(const struct tool_call *call, json_t *args, json_t **answer,
                                   struct error *error);

/* Has workers answer what store_pin_requests_take() gave. */
void draft_questions_answer_later(const struct pipeline *pipeline, json_t *questions);
