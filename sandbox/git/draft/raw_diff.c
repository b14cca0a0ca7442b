#include "sandbox/git/draft/raw_diff.h"

static const char *const EMPTY_TREES[] = {
    "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
};

static const char *tree_name(const struct draft_sides *sides, const char *commit)
{
    return commit == NULL ? EMPTY_TREES[sides->is_sha256] : commit;
}

enum status draft_diff_commits(const struct draft_sides *sides, const char *from, const char *to,
                               struct buffer *records, struct error *error)
{
    const struct git_call call = {.words = GIT_WORDS("diff-tree", "-r", GIT_RAW_DIFF_WORDS,
                                                     tree_name(sides, from), tree_name(sides, to)),
                                  .index = "/tmp/no-index", /* it would fail on a damaged one */
                                  .output = records};
    return git_run(&sides->git, &call, error);
}

enum status draft_diff_index(const struct draft_sides *sides, const char *commit,
                             struct buffer *records, struct error *error)
{
    const struct git_call call = {
        .words = GIT_WORDS("diff-index", "--cached", GIT_RAW_DIFF_WORDS, tree_name(sides, commit)),
        .output = records};
    return git_run(&sides->git, &call, error);
}
