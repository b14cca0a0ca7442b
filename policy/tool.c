#include "policy/tool.h"

#define CODE_REACH (TOOL_READS | TOOL_WRITES | TOOL_NETWORK | TOOL_RUNS_CODE)

#define REQUIRED(name, kinds) .field = {(name), (kinds), true, 0}
#define OPTIONAL(name, kinds) .field = {(name), (kinds), false, 0}

/* In the order of enum tool_kind. */
const struct tool TOOLS[TOOL_BUILT_IN_COUNT] = {
    {
        .name = "execute_python",
        .kind = TOOL_EXECUTE_PYTHON,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = CODE_REACH,
        .can_be_withheld = true,
        .description =
            "Run a Python program in a sandbox, in the folder /workspace. Print what you want to "
            "see. Files saved in /tmp/artifacts, such as charts, come back with the result.",
        .arguments = {{REQUIRED("code", KIND_STRING), "The program.", "Code"},
                      {OPTIONAL("interpreter", KIND_STRING),
                       "A name of your choice. Calls with the same name share their variables, as "
                       "in a notebook: a last expression is printed, and open figures come back."},
                      {OPTIONAL("upload", KIND_OBJECT)}},
    },
    {
        .name = "shell",
        .kind = TOOL_SHELL,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = CODE_REACH,
        .can_be_withheld = true,
        .description = "Run a bash command line in a sandbox, in the folder /workspace. Each "
                       "command in the line is decided alone, and the strictest result holds. "
                       "Files saved in /tmp/artifacts come back with the result.",
        .arguments = {{REQUIRED("command", KIND_STRING), "The command line.", "Command"},
                      {OPTIONAL("cwd", KIND_STRING),
                       "The folder to run it in, relative to the workspace."},
                      {OPTIONAL("timeout", KIND_NUMBER),
                       "Seconds after which to stop it, if sooner than your time limit.",
                       .is_ours_only = true}},
    },
    {
        .name = "read_file",
        .kind = TOOL_READ_FILE,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = TOOL_READS,
        .can_be_withheld = true,
        .description = "Read a file, or some of its lines. With a range you are also told how "
                       "many lines the file has, and its sha256.",
        .arguments = {{REQUIRED("path", KIND_STRING), "Relative to the workspace."},
                      {OPTIONAL("from_line", KIND_INTEGER), "The first line to read, from 1.",
                       .is_ours_only = true},
                      {OPTIONAL("lines", KIND_INTEGER), "How many lines to read.",
                       .is_ours_only = true}},
    },
    {
        .name = "list_files",
        .kind = TOOL_LIST_FILES,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = TOOL_READS,
        .can_be_withheld = true,
        .description = "List a folder.",
        .arguments = {{OPTIONAL("path", KIND_STRING),
                       "Relative to the workspace, which is the default."}},
    },
    {
        .name = "search_files",
        .kind = TOOL_SEARCH_FILES,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = TOOL_READS,
        .can_be_withheld = true,
        .decided_as = "read_file",
        .description =
            "Find the lines that match a pattern, in the text files that you may read without "
            "approval. It passes over links, .git, and installed packages and caches such as "
            "node_modules and .venv; to search one of those, give it as the path.",
        .arguments = {{REQUIRED("pattern", KIND_STRING),
                       "A Perl-style regular expression, for one line. (?i) ignores case."},
                      {OPTIONAL("path", KIND_STRING),
                       "A folder or file, relative to the workspace, which is the default."},
                      {OPTIONAL("glob", KIND_STRING),
                       "Only files like this: *.py, *.{c,h} or src/**/test_*."}},
    },
    {
        .name = "write_file",
        .kind = TOOL_WRITE_FILE,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = TOOL_READS | TOOL_WRITES,
        .is_change_set = true,
        .can_be_withheld = true,
        .description =
            "Create or replace a file, and any missing folders. Give content or content_base64.",
        .arguments = {{REQUIRED("path", KIND_STRING), "Relative to the workspace."},
                      {OPTIONAL("content", KIND_STRING), "The whole new text.", "Content"},
                      {OPTIONAL("content_base64", KIND_STRING),
                       "The bytes, for a file that is not text."},
                      {OPTIONAL("if_sha256", KIND_STRING),
                       "Write only if the file still has this sha256, as read_file gave it.",
                       .is_ours_only = true}},
    },
    {
        .name = "edit_file",
        .kind = TOOL_EDIT_FILE,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = TOOL_READS | TOOL_WRITES,
        .is_change_set = true,
        .can_be_withheld = true,
        .decided_as = "write_file",
        .description = "Replace a piece of text in a file, and leave the rest as it is. It fails, "
                       "and changes nothing, unless the text is there exactly once or you set all.",
        .arguments = {{REQUIRED("path", KIND_STRING), "Relative to the workspace."},
                      {REQUIRED("old", KIND_STRING),
                       "The exact text to replace, with enough around it to be unique."},
                      {REQUIRED("new", KIND_STRING), "What to put in its place."},
                      {OPTIONAL("all", KIND_BOOLEAN), "Replace it wherever it occurs."}},
    },
    {
        .name = "http_request",
        .kind = TOOL_HTTP_REQUEST,
        .enforcement = POLICY_ENFORCED_BY_GATEWAY,
        .reach = TOOL_NETWORK,
        .description = "Send an HTTP request, with at most one of body, json and form. The gateway "
                       "adds the credentials that it holds for the host.",
        .arguments = {{REQUIRED("url", KIND_STRING), "An http or https URL."},
                      {OPTIONAL("method", KIND_STRING), "GET by default."},
                      {OPTIONAL("headers", KIND_OBJECT), "Names and their values, as strings."},
                      {OPTIONAL("body", KIND_STRING), "Sent as it is."},
                      {OPTIONAL("json", KIND_ANY), "Sent as JSON."},
                      {OPTIONAL("form", KIND_OBJECT), "Sent as a URL-encoded form."}},
    },
    {
        .name = "show_draft",
        .kind = TOOL_SHOW_DRAFT,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = TOOL_READS,
        .is_for_drafts = true,
        .description = "Show what your draft holds that the real workspace lacks: changed files, "
                       "new commits, what would be left out, and the processes that still run.",
        .arguments = {{OPTIONAL("path", KIND_STRING), "Only this file or folder."}},
    },
    {
        .name = "submit_draft",
        .kind = TOOL_SUBMIT_DRAFT,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = TOOL_READS | TOOL_WRITES,
        .is_for_drafts = true,
        .description =
            "Submit your draft for review. Call this once, when the task is done and tested: "
            "nothing reaches the real workspace before. People see the diff and your commits. "
            "The draft stays, so after a rejection mend it and submit again. If it fails with "
            "conflicts, call update_draft, resolve them, and submit again.",
        .arguments = {{REQUIRED("summary", KIND_STRING),
                       "What you changed and why, and how you tested it, for the reviewer.",
                       "The agent's summary"},
                      {OPTIONAL("paths", KIND_ARRAY),
                       "Submit only these files and folders, and no commits."}},
    },
    {
        .name = "update_draft",
        .kind = TOOL_UPDATE_DRAFT,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = TOOL_READS | TOOL_WRITES,
        .is_for_drafts = true,
        .description =
            "Merge into your draft what people have changed in the real workspace since. "
            "Call it before a new task, and after a conflict. Files that it lists as "
            "conflicts then hold <<<<<<< markers for you to resolve.",
    },
    {
        .name = "discard_draft",
        .kind = TOOL_DISCARD_DRAFT,
        .enforcement = POLICY_ENFORCED_BY_SANDBOX,
        .reach = TOOL_READS | TOOL_WRITES,
        .is_for_drafts = true,
        .description =
            "Throw your draft away, with all work that has not been applied. This cannot "
            "be undone. Your next call starts from the real workspace again.",
    },
};

static const struct tool OTHER = {.kind = TOOL_OTHER, .enforcement = POLICY_ENFORCED_BY_GATEWAY};

const struct tool *tool_of(const char *name)
{
    for (size_t at = 0; at < COUNT_OF(TOOLS); at++) {
        if (slice_is(slice_of(name), TOOLS[at].name)) {
            return &TOOLS[at];
        }
    }
    return &OTHER;
}

enum tool_kind tool_kind_of(const char *name)
{
    return tool_of(name)->kind;
}

const struct tool *tool_enforced(const char *name, enum policy_enforcement enforcement)
{
    const struct tool *tool = tool_of(name);
    bool is_ours_only = tool->is_for_drafts || tool->decided_as != NULL;
    return is_ours_only && enforcement == POLICY_ENFORCED_BY_CALLER ? &OTHER : tool;
}

enum tool_kind tool_decided_kind(const struct tool *tool)
{
    return tool->decided_as == NULL ? tool->kind : tool_kind_of(tool->decided_as);
}

bool tool_is_upstream(const char *name)
{
    const char *separator = strstr(name, "__");
    return separator != NULL && separator != name && separator[2] != '\0';
}
