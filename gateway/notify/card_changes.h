/* The parts of a card that show a change set, or what a plan's steps would change. */
#pragma once

#include "gateway/notify/card.h"

/*
 * Fills CARD_CHANGES, and adds the set's totals and what runs later to `gist`, which then fills
 * CARD_GIST. Sets `omits` if something that the digest binds is not shown.
 */
MUST_CHECK enum status card_put_changes(struct card *card, const struct snapshot *snapshot,
                                        const struct action *action, struct buffer *gist,
                                        bool *omits, struct error *error);
