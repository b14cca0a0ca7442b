#include "gateway/cli/hook/harness.h"

#include <string.h>

#include "base/error.h"

static const struct harness HARNESSES[] = {
    {
        .name = "claude-code",
        .settings = ".claude/settings.json",
        .project_variable = "CLAUDE_PROJECT_DIR",
        .permission = "{\"hookSpecificOutput\":{\"hookEventName\":\"PreToolUse\","
                      "\"permissionDecision\":\"allow\","
                      "\"permissionDecisionReason\":\"Authorized by Assent\"}}\n",
        .knows_on_failure = true,
        .after_install = "Start Claude Code with ASSENT_URL and ASSENT_TOKEN set.",
    },
    {
        .name = "codex",
        .settings = ".codex/hooks.json",
        .permission = "", /* it takes a bare "allow" for a failure of the hook */
        .after_install = "Start Codex with ASSENT_URL and ASSENT_TOKEN set, and trust the hook in "
                         "/hooks.\nUntil then Codex skips it, and nothing is checked.",
    },
};

const struct harness *harness_find(const char *name)
{
    for (size_t at = 0; at < COUNT_OF(HARNESSES); at++) {
        if (strcmp(HARNESSES[at].name, name) == 0) {
            return &HARNESSES[at];
        }
    }
    return NULL;
}
