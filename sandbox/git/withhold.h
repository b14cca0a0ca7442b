/* Finds what the hidden paths of a repository have ever held. For a phase. */
#pragma once

#include "sandbox/git/ids.h"
#include "sandbox/paths/path_map.h"

/* The hidden paths that lie in a repository's folder, as git names them. */
MUST_CHECK enum status git_hidden_within(const struct hidden *hidden, const char *folder,
                                         struct hidden *within, struct error *error);

struct git_history {
    const struct string_list *tips;  /* ids of any type */
    const struct string_list *known; /* what these reach has been searched before */
};

/* Adds the blobs that any commit or tree has at a hidden path. */
MUST_CHECK enum status git_withhold_history(const struct git *git, const struct hidden *hidden,
                                            struct git_history history, struct string_list *blobs,
                                            struct error *error);

/* An entry of an index. */
struct git_entry {
    struct slice id;
    const char *path;
    bool is_blob;
    bool is_merged;
    bool is_skipped; /* skip-worktree */
};

/* Lists the index of the git folder, for git_next_entry(). */
MUST_CHECK enum status git_list_entries(const struct git *git, struct buffer *entries,
                                        struct error *error);
bool git_next_entry(struct slice *entries, struct git_entry *entry);

/* Tells git not to look for the hidden ones, which it would find deleted. False if there is none.
 */
MUST_CHECK enum status git_skip_hidden(const struct git *git, const struct hidden *hidden,
                                       struct slice entries, bool *has_any, struct error *error);

/* Gives a clean git folder the index and the shallow commits of a view. */
MUST_CHECK enum status git_adopt_index(const struct git *git, int git_fd, struct error *error);
