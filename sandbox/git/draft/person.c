#include "sandbox/git/draft/person.h"

#include <pwd.h>
#include <strings.h>

#include "sandbox/confine/confine.h"
#include "sandbox/git/config.h"
#include "sandbox/git/refs.h"
#include "sandbox/git/write.h"

#define FILE_LIMIT MIB
#define BOM "\xEF\xBB\xBF"

static const char *const CONFIGS[] = {".config/git/config", ".gitconfig"}; /* the later one wins */
static const char *const ENDING_KEYS[] = {"autocrlf", "eol"};
static const char *const ENDING_VALUES[] = {"true", "yes", "on", "1", "input", "crlf"};

void git_person_release(struct git_person *person)
{
    buffer_release(&person->ignore);
    buffer_release(&person->config);
}

static struct slice without_bom(struct slice text)
{
    return slice_from(text, slice_starts_with(text, BOM) ? strlen(BOM) : 0);
}

static void append_file(struct buffer *out, const char *home, const char *name,
                        const char *workspace)
{
    struct error ignored;
    struct file_path path;
    struct file_path real;
    if (file_path_resolve(&path, home, name, &ignored) != STATUS_OK ||
        realpath(path.text, real.text) == NULL || file_path_within(real.text, workspace)) {
        return;
    }
    struct stat about;
    AUTO_BUFFER struct buffer text = buffer_make(FILE_LIMIT);
    AUTO_CLOSE int fd = open(real.text, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &about) == 0 && S_ISREG(about.st_mode) &&
        file_read_fd(fd, &text, &ignored) == STATUS_OK) {
        buffer_append(out, without_bom(buffer_slice(&text)));
        buffer_append_byte(out, '\n');
    }
}

struct git_person git_person_at(const char *home, const char *workspace)
{
    struct git_person person = {buffer_make(2 * FILE_LIMIT), buffer_make(KIB)};
    AUTO_BUFFER struct buffer config = buffer_make(GIT_CONFIG_LIMIT);
    for (size_t i = 0; i < COUNT_OF(CONFIGS); i++) {
        append_file(&config, home, CONFIGS[i], workspace);
    }
    for (size_t i = 0; i < COUNT_OF(ENDING_KEYS); i++) {
        const struct file_path value =
            git_config_get(buffer_slice(&config), "core", ENDING_KEYS[i]);
        for (size_t known = 0; known < COUNT_OF(ENDING_VALUES); known++) {
            if (strcasecmp(value.text, ENDING_VALUES[known]) == 0) {
                buffer_printf(&person.config, "[core]\n\t%s = %s\n", ENDING_KEYS[i], value.text);
            }
        }
    }
    const struct file_path named = git_config_get(buffer_slice(&config), "core", "excludesFile");
    if (named.text[0] == '\0') {
        append_file(&person.ignore, home, ".config/git/ignore", workspace);
    } else if (named.text[0] == '/' || slice_starts_with(slice_of(named.text), "~/")) {
        append_file(&person.ignore, home, named.text + (named.text[0] == '~' ? 2 : 0), workspace);
    }
    return person;
}

struct git_person git_person_of(const char *workspace, struct owner owner)
{
    struct stat about;
    struct passwd entry;
    struct passwd *user = NULL;
    char room[4 * KIB];
    if (stat(workspace, &about) != 0 || (about.st_uid != 0 && about.st_uid != owner.uid) ||
        getpwuid_r(about.st_uid, &entry, room, sizeof room, &user) != 0 || user == NULL) {
        return (struct git_person){0};
    }
    const struct owner self = {geteuid(), getegid()};
    confine_act_on_files_as(about.st_uid == 0 ? self : owner);
    const struct git_person person = git_person_at(user->pw_dir, workspace);
    confine_act_on_files_as(self);
    return person;
}

static enum status put_before(int git_fd, const char *path, const struct buffer *first,
                              struct error *error)
{
    if (first->length == 0) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer own = buffer_make(GIT_CONFIG_LIMIT);
    AUTO_BUFFER struct buffer both = buffer_make(2 * GIT_CONFIG_LIMIT);
    enum status status = git_read_file(git_fd, path, &own, error);
    if (status == STATUS_OK) {
        buffer_append(&both, buffer_slice(first));
        buffer_append(&both, without_bom(buffer_slice(&own)));
        TRY(buffer_check(&both, error));
        status = git_write_file(git_fd, path, buffer_slice(&both), error);
    }
    /* Where a link stands in its place, that stays. */
    return status_is_fault(status) ? status : STATUS_OK;
}

enum status git_person_lend(const struct git_person *person, int git_fd, struct error *error)
{
    TRY(put_before(git_fd, "info/exclude", &person->ignore, error));
    const bool is_hidden = beneath_identity(git_fd, "config") == 0;
    return is_hidden ? STATUS_OK : put_before(git_fd, "config", &person->config, error);
}
