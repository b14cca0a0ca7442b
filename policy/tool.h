/*
 * What each built-in tool is: its arguments, what it can touch, and what a model is told of it.
 * Every other part asks this table. How a tool runs is in gateway/tools.
 */
#pragma once

#include "policy/policy.h"

#define TOOL_LONGEST_NAME 128
#define TOOL_MOST_ARGUMENTS 6

enum tool_kind {
    TOOL_OTHER = -1, /* a caller's own, an MCP server's, a plan, or unknown */
    TOOL_EXECUTE_PYTHON,
    TOOL_SHELL,
    TOOL_READ_FILE,
    TOOL_LIST_FILES,
    TOOL_SEARCH_FILES,
    TOOL_WRITE_FILE,
    TOOL_EDIT_FILE,
    TOOL_HTTP_REQUEST,
    TOOL_SHOW_DRAFT,
    TOOL_SUBMIT_DRAFT,
    TOOL_UPDATE_DRAFT,
    TOOL_DISCARD_DRAFT,
    TOOL_BUILT_IN_COUNT,
};

/* Bits. */
enum tool_reach {
    TOOL_READS = 1 << 0,  /* the workspace and the mounts */
    TOOL_WRITES = 1 << 1, /* the workspace, as far as the profile lets it */
    TOOL_NETWORK = 1 << 2,
    TOOL_RUNS_CODE = 1 << 3,
};

struct tool_argument {
    struct json_field field;
    const char *description; /* NULL: models are not offered it */
    const char *heading;     /* under which people read it as plain text; NULL: as JSON */
    bool is_ours_only;       /* a caller's tool of the same name may mean anything by it */
};

struct tool {
    const char *name;
    enum tool_kind kind;
    enum policy_enforcement enforcement; /* unless a profile leaves it to the caller */
    unsigned reach;

    /* Its arguments are the change itself, so it is held with its diff and asked about once. */
    bool is_change_set;

    /* With no network and no direct writes, all that a run does can be withheld afterwards. */
    bool can_be_withheld;
    /* It works on a draft as a whole, and is offered wherever `file_write` is `draft`. */
    bool is_for_drafts;

    /* Whatever a profile says of the tool with this name, it says of this one too. Or NULL. */
    const char *decided_as;

    const char *description;
    struct tool_argument arguments[TOOL_MOST_ARGUMENTS + 1]; /* up to one without a name */
};

extern const struct tool TOOLS[TOOL_BUILT_IN_COUNT];

/* Never NULL: any other name gets a row of TOOL_OTHER, with no name, reach or arguments. */
const struct tool *tool_of(const char *name);

enum tool_kind tool_kind_of(const char *name);

/*
 * The same for a tool with this enforcement. A caller's `shell` or `write_file` is taken to do what
 * ours does, but its `edit_file` or `submit_draft` is a tool like any other of its own.
 */
const struct tool *tool_enforced(const char *name, enum policy_enforcement enforcement);

/* The same, with the enforcement that the profile, which may be NULL, gives the tool. */
const struct tool *tool_in_profile(const struct policy_profile *profile, const char *name);

/* The kind whose rules bind the tool: TOOL_WRITE_FILE for edit_file, say. */
enum tool_kind tool_decided_kind(const struct tool *tool);

/* SERVER__TOOL. */
bool tool_is_upstream(const char *name);
