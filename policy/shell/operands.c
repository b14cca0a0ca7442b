#include "policy/shell/operands.h"

#include "base/path.h"
#include "base/text.h"

/* Programs that run none of their operands. */
static const struct data_program {
    const char *name;
    enum operand_use others;
    enum operand_use last;
} DATA_PROGRAMS[] = {
    {"[", OPERAND_DATA, OPERAND_DATA},          {"cat", OPERAND_DATA, OPERAND_DATA},
    {"cd", OPERAND_DATA, OPERAND_DATA},         {"chmod", OPERAND_DATA, OPERAND_DATA},
    {"cmp", OPERAND_DATA, OPERAND_DATA},        {"cp", OPERAND_DATA, OPERAND_WRITTEN},
    {"cut", OPERAND_DATA, OPERAND_DATA},        {"diff", OPERAND_DATA, OPERAND_DATA},
    {"du", OPERAND_DATA, OPERAND_DATA},         {"echo", OPERAND_DATA, OPERAND_DATA},
    {"grep", OPERAND_DATA, OPERAND_DATA},       {"head", OPERAND_DATA, OPERAND_DATA},
    {"install", OPERAND_DATA, OPERAND_WRITTEN}, {"ln", OPERAND_DATA, OPERAND_REMOVED},
    {"ls", OPERAND_DATA, OPERAND_DATA},         {"mkdir", OPERAND_DATA, OPERAND_DATA},
    {"mv", OPERAND_REMOVED, OPERAND_WRITTEN},   {"printf", OPERAND_DATA, OPERAND_DATA},
    {"rm", OPERAND_REMOVED, OPERAND_REMOVED},   {"sha256sum", OPERAND_DATA, OPERAND_DATA},
    {"sort", OPERAND_DATA, OPERAND_DATA},       {"stat", OPERAND_DATA, OPERAND_DATA},
    {"tail", OPERAND_DATA, OPERAND_DATA},       {"tee", OPERAND_WRITTEN, OPERAND_WRITTEN},
    {"test", OPERAND_DATA, OPERAND_DATA},       {"touch", OPERAND_WRITTEN, OPERAND_WRITTEN},
    {"uniq", OPERAND_DATA, OPERAND_DATA},       {"wc", OPERAND_DATA, OPERAND_DATA},
};

static const char *const FILELESS_PROGRAMS[] = {":",      "date", "echo",  "exit", "false", "id",
                                                "printf", "pwd",  "sleep", "tr",   "true"};

static const char *const READING_PROGRAMS[] = {"[",         "cat",  "cd",   "cmp",  "cut",
                                               "diff",      "du",   "grep", "head", "ls",
                                               "sha256sum", "stat", "tail", "test", "wc"};

static const char *const GIT_DATA_COMMANDS[] = {"add", "blame", "commit", "diff",
                                                "log", "show",  "status"};

static const char *const OUTPUT_OPTIONS[] = {
    "-o",    "--out",     "--output",   "--outfile",  "--output-file", "--output-document",
    "--log", "--logfile", "--log-file", "--junitxml", "--junit-xml",   "--report",
};

static bool is_output_option(struct slice text)
{
    return text_index_of(text, OUTPUT_OPTIONS, COUNT_OF(OUTPUT_OPTIONS)) >= 0;
}

static bool follows(const struct shell_command *command, size_t at, const char *option)
{
    return at > 1 && strcmp(command->words[at - 1].text, option) == 0;
}

/* A target of `make`, or the archive of `tar czf`. */
static bool is_made(const struct shell_command *command, size_t at)
{
    const char *program = command->words[0].text;
    struct slice before = slice_of(command->words[at - 1].text);
    bool follows_f = slice_ends_with(before, "f");
    if (strcmp(program, "tar") == 0) {
        return at == 2 && follows_f && strchr(before.data, 'c') != NULL;
    }
    bool is_makefile =
        slice_starts_with(before, "-") && (follows_f || slice_ends_with(before, "file"));
    return strcmp(program, "make") == 0 && command->words[at].text[0] != '-' && !is_makefile;
}

static bool is_output(const struct shell_command *command, size_t at)
{
    const char *program = command->words[0].text;
    struct slice value = slice_of(command->words[at].text);
    struct slice name;
    if (slice_cut(&value, '=', &name)) {
        return is_output_option(name) || (slice_is(name, "of") && strcmp(program, "dd") == 0);
    }
    return is_output_option(slice_of(command->words[at - 1].text)) ||
           (strcmp(program, "wget") == 0 && follows(command, at, "-O")) || is_made(command, at);
}

/* `sed -i` and `perl -pi -e`. The first operand is the program, which for perl may be a file. */
static bool is_edited_in_place(const struct shell_command *command, size_t at)
{
    static const char *const switches[] = {"-i", "--in-place", "-Ei", "-ri", "-pi", "-0pi"};
    const char *program = command->words[0].text;
    bool is_in_place = false;
    bool has_program = false;
    for (size_t earlier = 1; earlier < at; earlier++) {
        struct slice text = slice_of(command->words[earlier].text);
        for (size_t which = 0; which < COUNT_OF(switches); which++) {
            is_in_place |= slice_starts_with(text, switches[which]);
        }
        has_program |= !slice_starts_with(text, "-");
    }
    return (strcmp(program, "sed") == 0 || strcmp(program, "perl") == 0) && is_in_place &&
           has_program && command->words[at].text[0] != '-' && !follows(command, at, "-f");
}

enum operand_use operand_use_of(const struct shell_command *command, size_t at)
{
    const char *program = command->words[0].text;
    for (const struct data_program *known = DATA_PROGRAMS;
         known < DATA_PROGRAMS + COUNT_OF(DATA_PROGRAMS); known++) {
        if (strcmp(program, known->name) == 0) {
            /* To `grep` and `ls`, -o is no file. */
            return at == 0                                                  ? OPERAND_DATA
                   : strcmp(program, "sort") == 0 && is_output(command, at) ? OPERAND_WRITTEN
                   : at + 1 == command->count                               ? known->last
                                                                            : known->others;
        }
    }
    if (strcmp(program, "git") == 0 && command->count > 1 &&
        text_index_of(slice_of(command->words[1].text), GIT_DATA_COMMANDS,
                      COUNT_OF(GIT_DATA_COMMANDS)) >= 0) {
        return OPERAND_DATA;
    }
    return at > 0 && (is_output(command, at) || is_edited_in_place(command, at)) ? OPERAND_WRITTEN
                                                                                 : OPERAND_MAY_RUN;
}

bool operand_none_is_a_file(const struct shell_command *command)
{
    return command->count == 0 || text_index_of(slice_of(command->words[0].text), FILELESS_PROGRAMS,
                                                COUNT_OF(FILELESS_PROGRAMS)) >= 0;
}

bool operand_none_is_written(const struct shell_command *command)
{
    return operand_none_is_a_file(command) ||
           text_index_of(slice_of(command->words[0].text), READING_PROGRAMS,
                         COUNT_OF(READING_PROGRAMS)) >= 0;
}

const char *operand_target_folder(const struct shell_command *command, size_t at)
{
    const char *program = command->words[0].text;
    const struct shell_word *last = &command->words[command->count - 1];
    bool is_put = (strcmp(program, "cp") == 0 || strcmp(program, "mv") == 0) && at > 0 &&
                  at + 1 < command->count && command->words[at].text[0] != '-';
    bool is_folder = strcmp(last->text, ".") == 0 || slice_ends_with(slice_of(last->text), "/");
    return is_put && is_folder ? last->text : NULL;
}

static bool runs_python(const struct shell_command *command)
{
    return command->count > 0 &&
           slice_starts_with(path_base_name(slice_of(command->words[0].text)), "python");
}

bool operand_is_python(const struct shell_command *command, size_t at)
{
    return runs_python(command) && follows(command, at, "-c") &&
           shell_word_is_known(&command->words[at]);
}

bool operand_input_is_python(const struct shell_command *command)
{
    return runs_python(command) &&
           (command->count == 1 || strcmp(command->words[1].text, "-") == 0);
}
