/* Writes a review file. Processes may take turns, each adding to its end. */
#pragma once

#include "base/json.h"
#include "sandbox/paths/beneath.h"
#include "sandbox/review/format.h"
#include "sandbox/review/hunks.h"
#include "sandbox/sandbox.h"

struct review_file {
    int fd; /* -1: there is to be none */
    int64_t limit_bytes;
    bool is_optional;  /* past its limit it is emptied and stays so; else that is a failure */
    const char *spool; /* borrowed */
};

#define REVIEW_NO_FILE ((struct review_file){.fd = -1, .is_optional = true})

/* For a supervisor: starts the one in the job's spool. */
MUST_CHECK enum status review_file_create(const struct sandbox_job *job, struct review_file *file,
                                          struct error *error);

/* Closes it, and removes it if it was emptied. */
void review_file_close(struct review_file *file);
#define AUTO_REVIEW_FILE CLEANUP(review_file_close)

/* A piece in the file. All zeros is none. */
struct review_stored {
    int64_t offset;
    int64_t length;
    size_t first_hash;
};

struct review_writer {
    struct review_file file;
    bool is_on; /* else every call does nothing, and gives no piece */
    int64_t end;
    struct hash *hashes;
    size_t hash_count;
    struct review_stored piece; /* the one that is being written */
    struct buffer chunk;        /* and its last bytes */
    enum status fault;
    struct error cause;
};

/* Empties the file if it was given up. Until then, what was stored can be read from it. */
void review_writer_release(struct review_writer *writer);
#define AUTO_REVIEW_WRITER CLEANUP(review_writer_release)

MUST_CHECK enum status review_writer_open(struct review_file file, struct review_writer *writer,
                                          struct error *error);

/* Fails, or gives an optional file up, unless so many more bytes fit. */
MUST_CHECK enum status review_expect(struct review_writer *writer, int64_t bytes,
                                     struct error *error);

/* What is written to the sink is one piece, up to review_end_piece(), which reports any failure. */
struct text_sink review_start_piece(struct review_writer *writer);
MUST_CHECK enum status review_end_piece(struct review_writer *writer, struct review_stored *stored,
                                        struct error *error);

/*
 * Makes a piece of the bytes, and copies them unless they lie in the file already. Gives their
 * `hash`, unless that is NULL.
 */
MUST_CHECK enum status review_store(struct review_writer *writer, struct extent from,
                                    struct review_stored *stored, struct hash *hash,
                                    struct error *error);

/* Writes an entry's record, and gives the entry its `review` and `diff_bytes`. */
MUST_CHECK enum status review_add_entry(struct review_writer *writer,
                                        const struct review_stored pieces[REVIEW_PIECE_COUNT],
                                        json_t *entry, struct error *error);
