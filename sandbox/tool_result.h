/* How a tool's call ended and what it gave: code in a sandbox, a file tool, HTTP or MCP. */
#pragma once

#include "base/json.h"
#include "base/list.h"

enum tool_end {
    TOOL_LOST = 0, /* what ran it died, hung or garbled its answer: nobody knows the end */
    TOOL_SUCCEEDED,
    TOOL_FAILED,    /* a non-zero exit, a limit, a missing file */
    TOOL_CANCELLED, /* stopped on request before it ended by itself */
    TOOL_NOT_RUN,   /* it never started, as when confinement was incomplete */
    TOOL_REFUSED,   /* it left changes that cannot be accepted, such as a device or a FIFO */
    TOOL_DRIFTED,   /* the workspace changed underneath a staged set */
};

struct tool_result {
    enum tool_end end;
    struct error cause; /* why, where `result` does not tell; else empty */
    json_t *result;     /* or NULL */

    /*
     * After a staged run that ended by itself, with any exit code, and changed something; else
     * NULL. An array, sorted by path, of objects with `path`, `kind` (added, modified, deleted),
     * `old_mode` and `new_mode` (octal text, with the file type), `old_hash` and `new_hash`
     * ("sha256:..."), each null where it has no meaning; and, for people only, `diff`, `binary` and
     * `folded`.
     */
    json_t *changes;
    /*
     * What goes to git with `changes`, which may then be empty; else NULL. It has three lists:
     *
     *   refs     {name, old, new}: ids, or for HEAD "refs/heads/...", or null. One that does not
     *            only move forward also has `removed_commits`, a count, and its net `changes`
     *   commits  {ref, id, author, message, changes}, oldest first
     *   staged   {old, new, changes}: the index, by its trees, where it differs from HEAD
     *
     * Each item has `repository`, a folder of the workspace, unless that is the workspace itself.
     * Its `changes` are as above, with git's ids for hashes, and paths from the workspace.
     * Beside the lists, `stored` is a hash that fixes what the spool holds for them.
     */
    json_t *git;

    /*
     * In place of `changes` that are not kept; else NULL. It has their `count`, `at_least` if there
     * may be more, and the first few `paths`. It is empty if they could not be counted.
     */
    json_t *dropped;

    struct string_list layers; /* of confinement: the names of those that were in force */
    json_t *hosts;             /* {"contacted": [...], "refused": [...]}, or NULL without network */
    bool is_kept;              /* after a call: the interpreter is still there, with its state */
};

void tool_result_release(struct tool_result *outcome);
#define AUTO_TOOL_RESULT CLEANUP(tool_result_release)

/* Adds sentences for the agent to a result's `notice`. No result, or no text, is passed over. */
void result_notice_add(json_t *result, const char *format, ...) PRINTF_LIKE(2, 3);
