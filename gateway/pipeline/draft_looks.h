/*
 * A look is what a draft had changed at one moment, as people read it: a listing and a review file.
 * It lies in the draft's folder, so whatever removes the draft removes it too. Its id is the
 * address of its listing's root, and so fixes every byte of it.
 */
#pragma once

#include "gateway/pipeline/draft_questions.h"

enum look_file {
    LOOK_LISTING,
    LOOK_REVIEW,
    LOOK_FILE_COUNT,
};

/*
 * Gives an outline with `id`, `taken_at`, `left_out`, `processes` and `hosts`. People who ask at
 * about the same time get the same one. Blocks, as does the next.
 */
MUST_CHECK enum status draft_looks_take(const struct tools *tools, const struct store_draft *draft,
                                        json_t **outline, struct error *error);

struct look_range {
    const char *look;
    enum look_file file;
    int64_t offset;
    size_t length;
};

/* Appends the range, or less where the file ends. STATUS_NOT_FOUND if the look is kept no longer.
 */
MUST_CHECK enum status draft_looks_read(const struct tools *tools, const struct store_draft *draft,
                                        const struct look_range *range, struct buffer *out,
                                        struct error *error);

/* The address that a look's id stands for: see render/change_listing.h. */
MUST_CHECK enum status draft_looks_root(const char *look, json_t **root, struct error *error);

draft_answerer draft_looks_answer, draft_looks_answer_piece;
