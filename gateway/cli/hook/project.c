#include "gateway/cli/hook/project.h"

#include <errno.h>

#include "base/file.h"
#include "policy/policy.h"

#define MOST_LINKS 40 /* as in Linux */

/* Leaves `target` empty for what is no link, or is not there. */
static enum status read_link(const char *path, struct file_path *target, struct error *error)
{
    ssize_t length = readlink(path, target->text, sizeof target->text - 1);
    if (length < 0 && errno != EINVAL && errno != ENOENT && errno != ENOTDIR) {
        return fail_errno(error, "cannot look at %s", path);
    }
    target->text[length < 0 ? 0 : length] = '\0';
    return STATUS_OK;
}

/* Unlike realpath(), follows a link to what does not exist yet, as a write would. */
static enum status resolve(const char *folder, struct slice text, enum project_link link,
                           struct path *resolved, struct error *error)
{
    struct file_path ahead;
    TRY(file_path_format(&ahead, error, "%s/%.*s", slice_starts_with(text, "/") ? "" : folder,
                         SLICE_PRINT(text)));
    TRY(path_normalize(slice_of("/"), resolved, error));
    int links = 0;
    for (struct slice rest = slice_of(ahead.text); rest.length > 0;) {
        struct slice name;
        struct path next;
        struct file_path target;
        bool is_last = !slice_cut(&rest, '/', &name);
        TRY(path_join(resolved->text, name, &next, error));
        TRY(read_link(next.text, &target, error));
        if (target.text[0] == '\0' || (is_last && link == PROJECT_KEEP_LAST)) {
            *resolved = next;
            continue;
        }
        if (++links > MOST_LINKS) {
            return fail(error, STATUS_INVALID, "%s leads through too many links", next.text);
        }
        struct file_path spliced;
        TRY(file_path_format(&spliced, error, "%s/%.*s", target.text, SLICE_PRINT(rest)));
        ahead = spliced;
        rest = slice_of(ahead.text);
        if (target.text[0] == '/') {
            TRY(path_normalize(slice_of("/"), resolved, error));
        }
    }
    return STATUS_OK;
}

static enum status find_repository(struct project *project, struct error *error)
{
    project->root = project->cwd;
    struct path folder = project->cwd;
    while (strcmp(folder.text, "/") != 0) {
        struct path next;
        TRY(path_join(folder.text, slice_of(".git"), &next, error));
        if (access(next.text, F_OK) == 0) {
            project->root = folder;
            break;
        }
        TRY(path_join(folder.text, slice_of(".."), &next, error));
        folder = next;
    }
    return STATUS_OK;
}

enum status project_find(const char *root, struct slice cwd, struct project *project,
                         struct error *error)
{
    if (!slice_starts_with(cwd, "/")) {
        return fail(error, STATUS_INVALID, "\"cwd\" must be an absolute path");
    }
    TRY(resolve("/", cwd, PROJECT_FOLLOW, &project->cwd, error));
    if (root == NULL) {
        return find_repository(project, error);
    }
    AUTO_FREE char *real = realpath(root, NULL);
    return real == NULL ? fail_errno(error, "cannot find the project %s", root)
                        : path_normalize(slice_of(real), &project->root, error);
}

/* Whatever JavaScript's or Rust's trim() takes off. */
static bool has_space_at_an_end(struct slice text)
{
    static const char *const spaces[] = {
        " ",      "\t",     "\n",     "\v",     "\f",     "\r",     "\xC2\x85", "\u00A0", "\u1680",
        "\u2000", "\u2001", "\u2002", "\u2003", "\u2004", "\u2005", "\u2006",   "\u2007", "\u2008",
        "\u2009", "\u200A", "\u2028", "\u2029", "\u202F", "\u205F", "\u3000",   "\uFEFF",
    };
    for (size_t at = 0; at < COUNT_OF(spaces); at++) {
        if (slice_starts_with(text, spaces[at]) || slice_ends_with(text, spaces[at])) {
            return true;
        }
    }
    return false;
}

enum status project_place(const struct project *project, struct slice text, enum project_link link,
                          struct path *placed, struct error *error)
{
    if (text.length == 0 || slice_starts_with(text, "~") || has_space_at_an_end(text)) {
        return fail(error, STATUS_INVALID,
                    "the path \"%.*s\" is empty, starts with ~ or has space at an end",
                    SLICE_PRINT(text));
    }

    /* Some programs take ".." off the text, and others leave it to the kernel. */
    struct path tidied;
    struct path by_text;
    struct path by_kernel;
    TRY(path_join(project->cwd.text, text, &tidied, error));
    TRY(resolve("/", slice_of(tidied.text), link, &by_text, error));
    TRY(resolve(project->cwd.text, text, link, &by_kernel, error));
    if (strcmp(by_text.text, by_kernel.text) != 0) {
        return fail(error, STATUS_INVALID, "\"%.*s\" could be %s or %s; write it without \"..\"",
                    SLICE_PRINT(text), by_text.text, by_kernel.text);
    }
    const char *inside = path_beneath(by_kernel.text, project->root.text);
    if (inside == NULL && path_beneath(by_kernel.text, POLICY_WORKSPACE) != NULL) {
        return fail(error, STATUS_INVALID,
                    "%s is outside the project, and the policy would take it to be inside",
                    by_kernel.text);
    }
    return path_normalize(slice_of(inside == NULL ? by_kernel.text : inside), placed, error);
}
