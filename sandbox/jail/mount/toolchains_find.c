/* From the folder that a person would name to those that its programs need. */
#include <fcntl.h>

#include "base/file.h"
#include "base/path.h"
#include "sandbox/confine/procfs.h"
#include "sandbox/jail/mount/toolchains.h"

#define NVM_VERSIONS "versions/node"
#define NVM_MOST_ALIASES 8

/* rustup keeps its compilers in one folder, and the programs that start them in another. */
static const struct {
    const char *rustup;
    const char *cargo;
} RUST_PAIRS[] = {{".rustup", ".cargo"}, {"rustup", "cargo"}};

/* These look in the home folder for their files, unless a variable says where those are. */
static const struct {
    const char *landmark;
    const char *variable;
} HOMES[] = {
    {"conda-meta/", "CONDA_PREFIX"},
    {"libexec/pyenv", "PYENV_ROOT"},
    {"libexec/rbenv", "RBENV_ROOT"},
    {"settings.toml", "RUSTUP_HOME"},
};

void toolchains_release(struct toolchains *toolchains)
{
    string_list_release(&toolchains->folders);
    string_list_release(&toolchains->programs);
    free(TAKE(toolchains->variables));
}

static bool has(const char *folder, const char *name)
{
    struct error ignored;
    struct file_path path;
    return file_path_resolve(&path, folder, name, &ignored) == STATUS_OK &&
           access(path.text, F_OK) == 0;
}

static enum status add_plain(struct toolchains *found, const char *folder, struct error *error)
{
    struct file_path programs;
    /* pyenv and rbenv have these, which choose the version that a project asks for. */
    if (has(folder, "shims/")) {
        TRY(file_path_resolve(&programs, folder, "shims", error));
        TRY(string_list_include(&found->programs, slice_of(programs.text), error));
    }
    TRY(file_path_format(&programs, error, "%s%s", folder, has(folder, "bin/") ? "/bin" : ""));
    TRY(string_list_include(&found->folders, slice_of(folder), error));
    return string_list_include(&found->programs, slice_of(programs.text), error);
}

/* Follows nvm's aliases to a version or the start of one, such as "22". Empty: the newest. */
static enum status read_nvm_default(const char *folder, struct file_path *wanted,
                                    struct error *error)
{
    TRY(file_path_format(wanted, error, "default"));
    for (int step = 0; step < NVM_MOST_ALIASES; step++) {
        struct file_path path;
        struct procfs_text alias;
        TRY(file_path_format(&path, error, "%s/alias/%s", folder, wanted->text));
        if (!procfs_read(AT_FDCWD, path.text, &alias)) {
            break;
        }
        TRY(file_path_format(wanted, error, "%.*s", (int)strcspn(alias.text, " \r\n"), alias.text));
    }
    if (strcmp(wanted->text, "default") == 0 || strcmp(wanted->text, "node") == 0 ||
        strcmp(wanted->text, "stable") == 0) {
        wanted->text[0] = '\0';
    }
    return STATUS_OK;
}

static bool is_version(const char *name, const char *wanted)
{
    wanted += wanted[0] == 'v';
    size_t length = strlen(wanted);
    return name[0] == 'v' && strncmp(name + 1, wanted, length) == 0 &&
           (length == 0 || name[1 + length] == '\0' || name[1 + length] == '.');
}

static enum status add_nvm(struct toolchains *found, const char *folder, struct error *error)
{
    struct file_path wanted;
    struct file_path path;
    AUTO_STRINGS struct string_list names = {0};
    TRY(read_nvm_default(folder, &wanted, error));
    TRY(file_path_resolve(&path, folder, NVM_VERSIONS, error));
    TRY(file_list_folder(path.text, &names, error));
    const char *newest = NULL;
    for (size_t index = 0; index < names.count; index++) {
        const char *name = names.items[index];
        if (is_version(name, wanted.text) && (newest == NULL || strverscmp(name, newest) > 0)) {
            newest = name;
        }
    }
    if (newest == NULL) {
        return fail(error, STATUS_NOT_FOUND,
                    "nvm's default version is not installed; name one of the folders in %s",
                    path.text);
    }
    TRY(file_path_format(&path, error, "%s/" NVM_VERSIONS "/%s", folder, newest));
    return add_plain(found, path.text, error);
}

static bool is_rustup_home(const char *folder)
{
    return has(folder, "settings.toml") && has(folder, "toolchains/");
}

/* Of cargo's folder only bin/ is shown: the rest is credentials, settings and private crates. */
static enum status add_rust(struct toolchains *found, const char *folder, struct error *error)
{
    if (is_rustup_home(folder)) {
        return string_list_include(&found->folders, slice_of(folder), error);
    }
    struct file_path programs;
    TRY(file_path_resolve(&programs, folder, "bin", error));
    return has(folder, "bin/rustup") ? add_plain(found, programs.text, error) : STATUS_OK;
}

static enum status add_rust_pair(struct toolchains *found, const char *folder, struct error *error)
{
    TRY(add_rust(found, folder, error));
    const struct slice name = path_base_name(slice_of(folder));
    for (size_t index = 0; index < COUNT_OF(RUST_PAIRS); index++) {
        bool is_cargo = slice_is(name, RUST_PAIRS[index].cargo);
        if (is_cargo || slice_is(name, RUST_PAIRS[index].rustup)) {
            struct file_path other;
            TRY(file_path_format(&other, error, "%.*s%s", (int)(name.data - folder), folder,
                                 is_cargo ? RUST_PAIRS[index].rustup : RUST_PAIRS[index].cargo));
            TRY(add_rust(found, other.text, error));
        }
    }
    return STATUS_OK;
}

static enum status add(struct toolchains *found, const char *folder, struct error *error)
{
    if (access(folder, F_OK) != 0) {
        return fail_errno(error, "cannot open it");
    }
    if (has(folder, NVM_VERSIONS)) {
        return add_nvm(found, folder, error);
    }
    /* A prefix such as /usr/local may have rustup among its programs, and has libraries too. */
    bool is_cargo_home = has(folder, "bin/rustup") && !has(folder, "lib");
    return is_cargo_home || is_rustup_home(folder) ? add_rust_pair(found, folder, error)
                                                   : add_plain(found, folder, error);
}

/* Each is for the first folder of its kind. */
static enum status find_variables(struct toolchains *found, struct error *error)
{
    for (size_t home = 0; home < COUNT_OF(HOMES); home++) {
        size_t at = 0;
        while (at < found->folders.count && !has(found->folders.items[at], HOMES[home].landmark)) {
            at++;
        }
        if (at < found->folders.count) {
            struct sandbox_pair *variable = LIST_PUSH(found->variables, found->variable_count);
            if (variable == NULL) {
                return fail_memory(error);
            }
            *variable = (struct sandbox_pair){HOMES[home].variable, found->folders.items[at]};
        }
    }
    return STATUS_OK;
}

enum status toolchains_find(const struct string_list *listed, struct toolchains *found,
                            struct error *error)
{
    for (size_t index = 0; index < listed->count; index++) {
        enum status status = add(found, listed->items[index], error);
        if (status != STATUS_OK) {
            return fail_within(error, status, "cannot show the toolchain %s", listed->items[index]);
        }
    }
    return find_variables(found, error);
}
