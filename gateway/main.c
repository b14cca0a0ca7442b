#include <signal.h>

#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/print.h"
#include "sandbox/sandbox.h"
#include "sandbox/service.h"

#define MOST_COMMANDS_IN_GROUP 32

static const struct {
    const char *title;
    const struct cli_command *commands[MOST_COMMANDS_IN_GROUP + 1];
} GROUPS[] = {
    {"On the state folder (--dir D, or ASSENT_DIR)",
     {
         &COMMAND_INIT,
         &COMMAND_SERVE,
         &COMMAND_DOCTOR,
         &COMMAND_AGENT_ADD,
         &COMMAND_AGENT_SET,
         &COMMAND_AGENT_LIST,
         &COMMAND_AGENT_ROTATE,
         &COMMAND_AGENT_DISABLE,
         &COMMAND_AGENT_ENABLE,
         &COMMAND_USER_ADD,
         &COMMAND_USER_SET,
         &COMMAND_USER_INVITE,
         &COMMAND_USER_LINK,
         &COMMAND_USER_LIST,
         &COMMAND_USER_ROTATE,
         &COMMAND_USER_DISABLE,
         &COMMAND_USER_ENABLE,
         &COMMAND_AUDIT_KEY,
         &COMMAND_AUDIT_CHECKPOINT,
         &COMMAND_AUDIT_EXPORT,
         &COMMAND_AUDIT_TAIL,
         &COMMAND_AUDIT_ROTATE,
         &COMMAND_AUDIT_ERASE,
         &COMMAND_AUDIT_HOLD,
         &COMMAND_AUDIT_HOLDS,
         &COMMAND_AUDIT_RELEASE,
         &COMMAND_BACKUP,
         &COMMAND_RESTORE,
         &COMMAND_MIGRATE,
         &COMMAND_NOTIFY_TEST,
         &COMMAND_POLICY_REPLAY,
         &COMMAND_POLICY_SUGGEST,
         NULL,
     }},

    {"Needing nothing but files",
     {
         &COMMAND_POLICY_CHECK,
         &COMMAND_POLICY_EXPLAIN,
         &COMMAND_POLICY_TEST,
         &COMMAND_AUDIT_VERIFY,
         &COMMAND_AUDIT_REPORT,
         NULL,
     }},

    {"As an agent (ASSENT_URL, ASSENT_TOKEN)",
     {
         &COMMAND_MCP,
         &COMMAND_PYTHON,
         &COMMAND_SHELL,
         &COMMAND_DRAFT_LIST,
         &COMMAND_DRAFT_SHOW,
         &COMMAND_DRAFT_SUBMIT,
         &COMMAND_DRAFT_UPDATE,
         &COMMAND_DRAFT_STOP,
         &COMMAND_DRAFT_DISCARD,
         &COMMAND_HOOK,
         NULL,
     }},

    {"As a person (ASSENT_URL, and ASSENT_USER_TOKEN or a prompt)",
     {
         &COMMAND_QUEUE,
         &COMMAND_SHOW,
         &COMMAND_APPROVE,
         &COMMAND_REJECT,
         &COMMAND_EDIT,
         &COMMAND_CANCEL,
         &COMMAND_GRANT_LIST,
         &COMMAND_GRANT_REVOKE,
         &COMMAND_INTERPRETER_LIST,
         &COMMAND_INTERPRETER_END,
         &COMMAND_FREEZE,
         &COMMAND_THAW,
         NULL,
     }},
};

static struct slice first_word(const char *name)
{
    return slice_make(name, strcspn(name, " "));
}

/* Lists the commands that start with `word`, or all of them. */
static void print_commands(FILE *stream, const char *word)
{
    fputs("Assent decides, records and sandboxes what AI agents do.\n", stream);
    for (size_t group = 0; group < COUNT_OF(GROUPS); group++) {
        bool is_titled = false;
        for (const struct cli_command *const *at = GROUPS[group].commands; *at != NULL; at++) {
            if (word != NULL && !slice_is(first_word((*at)->name), word)) {
                continue;
            }
            if (!is_titled) {
                print_styled(stream, PRINT_STRONG, "\n%s\n", GROUPS[group].title);
                is_titled = true;
            }
            fprintf(stream, "  %-16s %s\n", (*at)->name, (*at)->summary);
        }
    }
    fputs("\nFor more, run: assent COMMAND --help\n", stream);
}

static bool asks_for_help(const char *argument)
{
    static const char *const spellings[] = {"--help", "-h", "help"};
    return text_index_of(slice_of(argument), spellings, COUNT_OF(spellings)) >= 0;
}

/* The first word names a family of commands, and the second none of them. */
static int list_family(const char *first, const char *second)
{
    if (asks_for_help(second)) {
        print_commands(stdout, first);
        return CLI_SUCCESS;
    }
    if (second != NULL) {
        print_styled(stderr, PRINT_PLAIN, "assent: unknown command \"%s %s\"\n\n", first, second);
    }
    print_commands(stderr, first);
    return CLI_USAGE;
}

static int dispatch(int count, char **arguments)
{
    const char *second = count > 1 ? arguments[1] : NULL;
    bool names_family = false;
    for (size_t group = 0; group < COUNT_OF(GROUPS); group++) {
        for (const struct cli_command *const *at = GROUPS[group].commands; *at != NULL; at++) {
            struct slice rest = slice_of((*at)->name);
            struct slice first;
            bool has_two_words = slice_cut(&rest, ' ', &first);
            if (!slice_is(first, arguments[0])) {
                continue;
            }
            int words = has_two_words ? 2 : 1;
            if (!has_two_words || slice_is(rest, second)) {
                return cli_run(*at, count - words, arguments + words);
            }
            names_family = true;
        }
    }
    if (names_family) {
        return list_family(arguments[0], second);
    }
    print_styled(stderr, PRINT_PLAIN, "assent: unknown command \"%s\"; see assent --help\n",
                 arguments[0]);
    return CLI_USAGE;
}

/* As one of the gateway's own processes, which then logs as the gateway does. */
static bool is_started_as(const char *part, int count, char **arguments)
{
    bool wants_json = count == 3 && slice_is(slice_of(arguments[2]), LOG_JSON_ARGUMENT);
    if ((count != 2 && !wants_json) || !slice_is(slice_of(arguments[1]), part)) {
        return false;
    }
    if (wants_json) {
        log_use_json();
    }
    return true;
}

int main(int count, char **arguments)
{
    if (is_started_as(SANDBOX_EXECUTOR_ARGUMENT, count, arguments)) {
        return sandbox_executor_main();
    }
    if (is_started_as(SERVICE_ARGUMENT, count, arguments)) {
        service_main();
    }

    /* A full disk or a closed pipe is an error to report, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    if (count < 2) {
        print_commands(stderr, NULL);
        return CLI_USAGE;
    }
    if (asks_for_help(arguments[1])) {
        print_commands(stdout, NULL);
        return CLI_SUCCESS;
    }
    if (slice_is(slice_of(arguments[1]), "--version")) {
        puts("assent " ASSENT_VERSION);
        return CLI_SUCCESS;
    }
    return dispatch(count - 1, arguments + 1);
}
