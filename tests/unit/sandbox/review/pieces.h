/* Reads the review file that a staged run has left. */
#pragma once

#include "sandbox/review/reader.h"
#include "tests/unit/sandbox/staging.h"

#define PIECES_FILE STAGING_SPOOL "/" SANDBOX_REVIEW

const json_t *pieces_entry(const json_t *changes, const char *path);

/* Appends a whole piece of any review file. */
MUST_CHECK enum status pieces_append(struct review_source source, const json_t *entry,
                                     enum review_piece piece, struct buffer *out,
                                     struct error *error);

/* To release. It must be there. */
struct buffer pieces_read(const json_t *entry, enum review_piece piece);

/* Writes every section that git can apply to a file. */
void pieces_save_patch(const json_t *changes, const char *path);
