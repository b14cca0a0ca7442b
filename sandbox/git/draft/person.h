/*
 * What a person has set for all of their repositories, and that changes what git commits: the
 * global ignore file, and line endings. Without these, `git add -A` in a draft would commit their
 * private files.
 */
#pragma once

#include "base/file.h"
#include "sandbox/confine/owner.h"

struct git_person {
    struct buffer ignore;
    struct buffer config;
};

void git_person_release(struct git_person *person);
#define AUTO_GIT_PERSON CLEANUP(git_person_release)

/*
 * From a home folder. A file that cannot be read counts as empty. So does one in the workspace,
 * where it may be hidden, or an agent may have made it name a secret.
 */
struct git_person git_person_at(const char *home, const char *workspace);

/* For a supervisor: those of the user who owns the workspace on the host, read with their rights.
 */
struct git_person git_person_of(const char *workspace, struct owner owner);

/* Puts them before a view's own `info/exclude` and `config`, which outrank them. */
MUST_CHECK enum status git_person_lend(const struct git_person *person, int git_fd,
                                       struct error *error);
