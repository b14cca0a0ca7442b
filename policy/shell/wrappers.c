/* Programs that run a command named in their arguments. An option not listed here is a doubt. */
#include "base/path.h"
#include "base/text.h"
#include "policy/shell/parser.h"

struct wrapper;

/* A wrapper's command line, while its options are read. */
struct call {
    struct parser *parser;
    const struct wrapper *wrapper;
    const struct shell_command *command;
    size_t at;               /* the next word */
    uint64_t seen;           /* bits, by letter_bit(), of the short options that were given */
    const char *placeholder; /* what `xargs -I` replaces */
};

struct wrapper {
    const char *name;
    enum status (*follow)(struct call *call);
    const char *switches; /* short options without a value; NULL: `follow` reads all */
    const char *valued;
    const char *long_options; /* each between spaces; "=" ends one that takes a value */
    size_t operands;          /* before the command */
};

static enum status give_up(const struct call *call)
{
    return parser_doubt(call->parser, call->command->source,
                        "what it runs cannot be told from its arguments");
}

static uint64_t letter_bit(char letter)
{
    return letter >= 'A' && letter <= 'z' ? (uint64_t)1 << (letter - 'A') : 0;
}

static const struct shell_word *next_word(const struct call *call)
{
    return call->at < call->command->count ? &call->command->words[call->at] : NULL;
}

static bool skip_value(struct call *call)
{
    const struct shell_word *value = next_word(call);
    call->at++;
    return value != NULL && value->spread == SHELL_ONE_WORD;
}

static bool has_long_option(const struct wrapper *wrapper, struct slice name, const char *ending)
{
    struct slice rest = slice_of(wrapper->long_options);
    while (rest.length > 0) {
        struct slice option;
        slice_cut(&rest, ' ', &option);
        if (slice_equal(slice_upto(option, name.length), name) &&
            slice_is(slice_from(option, name.length), ending)) {
            return true;
        }
    }
    return false;
}

static bool read_option(struct call *call, const char *text)
{
    if (text[1] == '-') {
        struct slice rest = slice_of(text + 2);
        struct slice name;
        bool has_value = slice_cut(&rest, '=', &name);
        if (has_long_option(call->wrapper, name, "=")) {
            return has_value || skip_value(call);
        }
        return has_long_option(call->wrapper, name, "") || slice_is(name, "help") ||
               slice_is(name, "version");
    }
    for (const char *letter = text + 1; *letter != '\0'; letter++) {
        call->seen |= letter_bit(*letter);
        if (parser_is_among(*letter, call->wrapper->valued)) {
            const struct shell_word *value = next_word(call);
            if (*letter == 'I') {
                call->placeholder = letter[1] != '\0' || value == NULL ? letter + 1 : value->text;
            }
            return letter[1] != '\0' || skip_value(call);
        }
        if (!parser_is_among(*letter, call->wrapper->switches)) {
            return false;
        }
    }
    return true;
}

/* Moves to the word after the options and operands. False if it is unclear which that is. */
static bool read_options(struct call *call)
{
    for (const struct shell_word *word = next_word(call); word != NULL; word = next_word(call)) {
        if (word->text[0] != '-') {
            if (word->text[0] == SHELL_GAP && word->filling != SHELL_NUMBERS) {
                return false;
            }
            break;
        }
        call->at++;
        if (strcmp(word->text, "--") == 0) {
            break;
        }
        if (word->spread != SHELL_ONE_WORD || !read_option(call, word->text)) {
            return false;
        }
    }
    for (size_t left = call->wrapper->operands; left > 0 && next_word(call) != NULL; left--) {
        if (!skip_value(call)) {
            return false;
        }
    }
    return true;
}

/* What the wrapper puts into the command: in place of a placeholder, or else at its end. */
struct insertion {
    const char *placeholder;
    enum shell_spread spread;
    bool appends;
};

static enum status insert_into(struct parser *parser, struct shell_word *word,
                               const struct insertion *insertion)
{
    const char *found = strstr(word->text, insertion->placeholder);
    if (found == NULL) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer text = buffer_make(PARSER_TEXT_LIMIT);
    buffer_append(&text, slice_make(word->text, (size_t)(found - word->text)));
    buffer_append_byte(&text, SHELL_GAP);
    word->filling = SHELL_ANYTHING;
    word->spread = insertion->spread > word->spread ? insertion->spread : word->spread;
    return parser_keep(parser, &text, &word->text);
}

/* Adds the words from call->at up to `end` as a command. */
static enum status run_words(const struct call *call, size_t end, struct insertion insertion)
{
    if (call->at >= end) {
        return STATUS_OK;
    }
    struct shell_command inner = {.source = call->command->source, .is_wrapped = true};
    TRY(parser_count_words(call->parser, end - call->at));
    AUTO_FREE struct shell_word *words = calloc(end - call->at + 1, sizeof *words);
    if (words == NULL) {
        return fail_memory(call->parser->error);
    }
    for (size_t at = call->at; at < end; at++) {
        words[inner.count] = call->command->words[at];
        if (insertion.placeholder != NULL) {
            TRY(insert_into(call->parser, &words[inner.count], &insertion));
        }
        inner.count++;
    }
    if (insertion.appends) {
        words[inner.count++] = (struct shell_word){"\xFF", SHELL_ANY_WORDS, SHELL_ANYTHING};
    }
    inner.words = words;
    TRY(parser_add_command(call->parser, &inner));
    call->parser->if_moved = 0;
    return STATUS_OK;
}

static enum status run_rest(struct call *call)
{
    return run_words(call, call->command->count, (struct insertion){0});
}

/* Without a command, these start a shell that reads its input. */
static enum status run_rest_or_shell(struct call *call)
{
    return next_word(call) == NULL ? give_up(call) : run_rest(call);
}

static enum status follow_command(struct call *call)
{
    return (call->seen & (letter_bit('v') | letter_bit('V'))) != 0 ? STATUS_OK : run_rest(call);
}

static enum status follow_jobs(struct call *call)
{
    return (call->seen & letter_bit('x')) != 0 ? run_rest(call) : STATUS_OK;
}

static enum status follow_env(struct call *call)
{
    for (const struct shell_word *word = next_word(call);
         word != NULL && strchr(word->text, '=') != NULL; word = next_word(call)) {
        struct slice rest = slice_of(word->text);
        struct slice name;
        slice_cut(&rest, '=', &name);
        struct shell_word value = {.text = rest.data, .filling = word->filling};
        TRY(variable_note_set(call->parser, name, &value, call->command->source));
        if (!skip_value(call) || memchr(name.data, SHELL_GAP, name.length) != NULL) {
            return give_up(call);
        }
    }
    shell_places here = call->parser->here;
    if ((call->seen & (letter_bit('C') | letter_bit('D'))) != 0) {
        call->parser->here |= SHELL_ELSEWHERE;
    }
    TRY(run_rest(call));
    call->parser->here = here;
    return STATUS_OK;
}

static enum status follow_xargs(struct call *call)
{
    bool counts_arguments = (call->seen & (letter_bit('L') | letter_bit('n'))) != 0;
    if (call->placeholder != NULL && strchr(call->placeholder, SHELL_GAP) != NULL) {
        return give_up(call);
    }
    struct insertion insertion = {
        .placeholder = call->placeholder,
        .appends = call->placeholder == NULL || counts_arguments,
    };
    return run_words(call, call->command->count, insertion);
}

static bool could_be_any(const struct shell_word *word, const char *const *texts, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        if (shell_word_could_match(word, slice_of(texts[at]))) {
            return true;
        }
    }
    return false;
}

/* Where the command that starts at call->at ends at the latest; 0 if nothing could end it. */
static size_t end_of_action(const struct call *call)
{
    static const char *const endings[] = {";", "+"};
    const struct shell_word *words = call->command->words;
    size_t end = 0;
    for (size_t at = call->at + 1; at < call->command->count; at++) {
        if (strcmp(words[at].text, ";") == 0 ||
            (strcmp(words[at].text, "+") == 0 && strcmp(words[at - 1].text, "{}") == 0)) {
            return at;
        }
        end = could_be_any(&words[at], endings, COUNT_OF(endings)) ? at : end;
    }
    return end;
}

static enum status follow_find(struct call *call)
{
    static const char *const actions[] = {"-exec", "-ok", "-execdir", "-okdir"};
    shell_places here = call->parser->here;
    for (const struct shell_word *word = next_word(call); word != NULL; word = next_word(call)) {
        call->at++;
        if (!could_be_any(word, actions, COUNT_OF(actions))) {
            continue;
        }
        if (word->spread != SHELL_ONE_WORD) {
            return give_up(call);
        }
        TRY(parser_count_words(call->parser, call->command->count - call->at));
        size_t end = end_of_action(call);
        if (end == 0 && shell_word_is_known(word)) {
            end = call->command->count;
        }
        bool takes_many = end < call->command->count && call->command->words[end].text[0] != ';';
        call->parser->here |= could_be_any(word, actions + 2, 2) ? SHELL_ELSEWHERE : 0;
        TRY(run_words(
            call, end,
            (struct insertion){.placeholder = "{}",
                               .spread = takes_many ? SHELL_LIKE_WORDS : SHELL_ONE_WORD}));
        call->parser->here = here;
    }
    return STATUS_OK;
}

enum status follow_script(struct parser *parser, const struct shell_command *command,
                          const struct shell_word *script, bool is_plain_sh)
{
    if (script == NULL || !shell_word_is_known(script)) {
        return parser_doubt(parser, command->source, "its script is only known once it runs");
    }
    struct parser nested = parser_within(parser, slice_of(script->text));
    nested.is_wrapped = true;
    nested.is_plain_sh = is_plain_sh;
    parser->findings->text_bytes += nested.text.length;
    return parser->findings->text_bytes > PARSER_TEXT_LIMIT
               ? fail(parser->error, STATUS_TOO_LARGE, "too much nested text")
               : parse_nested(&nested);
}

static enum status follow_shell(struct call *call)
{
    bool asks_version = false;
    for (size_t at = 1; at < call->at && at < call->command->count; at++) {
        const char *text = call->command->words[at].text;
        asks_version = call->command->count == 2 && strcmp(text, "--version") == 0;
        if (strcmp(text, "keyword") == 0 || strchr(text, SHELL_GAP) != NULL) {
            return give_up(call);
        }
    }
    const struct shell_word *first = next_word(call);
    if (first != NULL && first->text[0] == '+') {
        return give_up(call);
    }
    if ((call->seen & letter_bit('c')) != 0) {
        return follow_script(call->parser, call->command, first,
                             strcmp(call->wrapper->name, "bash") != 0);
    }
    if (!asks_version && (first == NULL || word_names_stream(first))) {
        return parser_doubt(call->parser, call->command->source,
                            "text that is fed to a shell cannot be known");
    }
    return STATUS_OK;
}

/* Looks for what follows -c, so that `deny` still sees it, though more may run than that. */
static enum status follow_loosely(struct call *call)
{
    for (const struct shell_word *word = next_word(call); word != NULL; word = next_word(call)) {
        call->at++;
        if (word->text[0] == '-' &&
            (slice_ends_with(slice_of(word->text), "c") || strcmp(word->text, "--command") == 0)) {
            TRY(follow_script(call->parser, call->command, next_word(call), false));
        }
    }
    return give_up(call);
}

static enum status follow_flock(struct call *call)
{
    const struct shell_word *word = next_word(call);
    if (word == NULL || word->text[0] != '-') {
        return run_rest(call);
    }
    call->at++;
    return follow_script(call->parser, call->command, next_word(call), true);
}

/* watch joins its arguments with spaces, and hands them to sh. */
static enum status follow_watch(struct call *call)
{
    if ((call->seen & letter_bit('x')) != 0) {
        return run_rest(call);
    }
    AUTO_BUFFER struct buffer joined = buffer_make(PARSER_TEXT_LIMIT);
    struct shell_word script = {0};
    for (const struct shell_word *word = next_word(call); word != NULL; word = next_word(call)) {
        buffer_printf(&joined, "%s ", word->text);
        script.filling = shell_word_is_known(word) ? script.filling : SHELL_ANYTHING;
        call->at++;
    }
    TRY(parser_keep(call->parser, &joined, &script.text));
    return follow_script(call->parser, call->command, &script, true);
}

#define SHELL_OPTIONS "abcefhlmnptuvxBCEPT", "o", "login noprofile norc posix verbose"

static const struct wrapper WRAPPERS[] = {
    {"ash", follow_shell, SHELL_OPTIONS, 0},
    {"bash", follow_shell, SHELL_OPTIONS, 0},
    {"builtin", run_rest, "", "", "", 0},
    {"busybox", run_rest, "", "", "list", 0},
    {"chroot", run_rest_or_shell, "", "", "userspec= groups= skip-chdir", 1},
    {"chrt", run_rest, "abdfiorRv", "DPT", "batch fifo idle other rr", 1},
    {"command", follow_command, "pvV", "", "", 0},
    {"dash", follow_shell, SHELL_OPTIONS, 0},
    {"doas", run_rest, "n", "u", "", 0},
    {"env", follow_env, "i0v", "uC", "ignore-environment null unset= debug", 0},
    {"exec", run_rest, "cl", "a", "", 0},
    {"fakeroot", run_rest_or_shell, "u", "", "", 0},
    {"find", follow_find, NULL, NULL, NULL, 0},
    {"flock", follow_flock, "sxeunoF", "wE", "shared exclusive nonblock close timeout= wait=", 1},
    {"ionice", run_rest, "t", "cn", "class= classdata= ignore", 0},
    {"jobs", follow_jobs, "lnprsx", "", "", 0},
    {"ltrace", run_rest, "cfirStT", "eos", "", 0},
    {"nice", run_rest, "0123456789", "n", "adjustment=", 0},
    {"nohup", run_rest, "", "", "", 0},
    {"prlimit", run_rest, "", "", "as core cpu data fsize nofile nproc stack", 0},
    {"setsid", run_rest, "cfw", "", "ctty fork wait", 0},
    {"sh", follow_shell, SHELL_OPTIONS, 0},
    {"stdbuf", run_rest, "", "ioe", "input= output= error=", 0},
    {"strace", run_rest, "cCfiqrtTvxy", "es", "", 0},
    {"sudo", follow_env, "AbEHkKnPS", "CDgpTu", "user= group= preserve-env non-interactive", 0},
    {"taskset", run_rest, "ac", "", "all-tasks cpu-list", 1},
    {"time", run_rest, "apqv", "fo", "append format= output= portability quiet verbose", 0},
    {"timeout", run_rest, "v", "ks", "foreground kill-after= preserve-status signal= verbose", 1},
    {"toybox", run_rest, "", "", "", 0},
    {"unshare", run_rest_or_shell, "cfimnpruCTU", "", "fork map-root-user mount net pid user", 0},
    {"watch", follow_watch, "bcdegptwx", "n", "interval= differences no-title color", 0},
    {"xargs", follow_xargs, "0oprtx", "adEILnPs",
     "null no-run-if-empty verbose arg-file= delimiter= max-procs= max-args= max-chars=", 0},
};

/* Other shells, and wrappers whose arguments are too loose to follow. */
static const char *const LOOSE_WRAPPERS[] = {
    "csh",    "fish",    "ksh",     "mksh", "nsenter",     "parallel", "pkexec", "rbash", "runuser",
    "script", "setarch", "setpriv", "sg",   "systemd-run", "su",       "tcsh",   "yash",  "zsh",
};

static const struct wrapper *find_wrapper(struct slice name)
{
    static const struct wrapper loose = {.follow = follow_loosely};
    for (size_t at = 0; name.length > 0 && at < COUNT_OF(WRAPPERS); at++) {
        if (WRAPPERS[at].name[0] == name.data[0] && slice_is(name, WRAPPERS[at].name)) {
            return &WRAPPERS[at];
        }
    }
    return text_index_of(name, LOOSE_WRAPPERS, COUNT_OF(LOOSE_WRAPPERS)) >= 0 ? &loose : NULL;
}

bool shell_is_wrapper(struct slice name)
{
    return find_wrapper(name) != NULL;
}

enum status follow_wrapper(struct parser *parser, const struct shell_command *command)
{
    const struct wrapper *wrapper = find_wrapper(path_base_name(slice_of(command->words[0].text)));
    if (wrapper == NULL) {
        return STATUS_OK;
    }
    struct call call = {.parser = parser, .wrapper = wrapper, .command = command, .at = 1};
    return wrapper->switches == NULL || read_options(&call) ? wrapper->follow(&call)
                                                            : give_up(&call);
}
