/* The parts of a card that show a request by code, and the run that made it. */
#pragma once

#include "gateway/notify/card.h"

/* Fills CARD_APPROVING. */
MUST_CHECK enum status card_put_approving(struct card *card, const struct action *request,
                                          const struct action *run, struct error *error);

/*
 * Fills CARD_PROGRAM with a push's refs, and takes out of `args`, a copy, what needs no second
 * showing. Sets `omits` if something that the digest binds is not shown.
 */
MUST_CHECK enum status card_put_request(struct card *card, json_t *args, bool *omits,
                                        struct error *error);

/* Fills CARD_MADE_BY and CARD_REASON. Call it last, so that it takes only the room that is left. */
MUST_CHECK enum status card_put_run(struct card *card, const struct action *run,
                                    struct error *error);
