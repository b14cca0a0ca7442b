/*
 * What goes to git, as one record of a set's contents: the bytes of files, then a list in JSON, and
 * its size (64 bits, big endian). The list has an item for each repository:
 *
 *   folder, is_sha256
 *   is_new  it is yet to be made
 *   files   [{path, old_mode, new_mode, old_hash, new_hash, at, new_bytes}], by their paths in
 *           `.git`: the pack and its index, those that `changes` shows, and what follows from the
 *           moves, such as the stash's list
 *   pins    {name: value}, of the refs that do not move, and must not
 *   needs   the ids of what the repository has already, and the rest builds on
 *   index   as git_listing_update() takes it
 *
 * The moves are not here. They are read from the `git` that people approved, whose `stored` is the
 * hash of this list. So their digest fixes every byte that lands.
 */
#pragma once

#include "sandbox/changes/set.h"

/* Appends a file's new content, and adds it to a repository's `files`. */
MUST_CHECK enum status stored_add_file(int stored_fd, json_t *repository,
                                       const struct change *change, struct extent content,
                                       struct error *error);

/* The same from memory. It sets the new hash and size. */
MUST_CHECK enum status stored_add_text(int stored_fd, json_t *repository, struct change *change,
                                       struct slice content, struct error *error);

/* Both give the hash of the list. */
MUST_CHECK enum status stored_finish(int stored_fd, const json_t *repositories, struct hash *hash,
                                     struct error *error);
MUST_CHECK enum status stored_read(struct extent record, json_t **repositories, struct hash *hash,
                                   struct error *error);

/* An item of `files`. Its path is borrowed, and `stored_at` counts from the record's start. */
MUST_CHECK enum status stored_read_file(const json_t *file, struct change *change,
                                        struct error *error);
