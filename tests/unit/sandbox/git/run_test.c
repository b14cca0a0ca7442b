/* Confined git, as whichever user runs the tests and then as an ordinary one. */
#include "sandbox/git/run.h"

#include "sandbox/paths/beneath.h"
#include "tests/unit/sandbox/staging.h"
#include "tests/unit/test.h"

#define NOBODY 65534

static struct owner owner(void)
{
    return geteuid() == 0 ? (struct owner){NOBODY, NOBODY} : staging_owner();
}

static json_int_t network(void)
{
    struct stat about;
    require(stat("/proc/self/ns/net", &about) == 0);
    return (json_int_t)about.st_ino;
}

static enum status look_around(void *context, json_t **answer, struct error *error)
{
    struct git git;
    struct git_id id;
    TRY(git_make(&git, true, error));
    git.objects = "/out";
    const struct git_call store = {.words = GIT_WORDS("hash-object", "-w", "--stdin"),
                                   .input = slice_of("")};
    TRY(git_run_for_id(&git, &store, &id, error));
    return json_yield(answer,
                      json_pack("{ss sb sb sb sI}", "id", id.text, "sees_host",
                                access(context, F_OK) == 0 || access("/etc/passwd", F_OK) == 0,
                                "writes_input", mkdir("/in/new", 0755) == 0, "is_root",
                                geteuid() == 0, "network", network()),
                      error);
}

TEST(a_phase_has_only_its_folders)
{
    struct error error;
    char folder[] = "/tmp/git-run-XXXXXX";
    require(mkdtemp(folder) != NULL && chown(folder, owner().uid, owner().gid) == 0);
    AUTO_CLOSE int fd = open(folder, O_PATH | O_CLOEXEC);
    const struct isolated_folder folders[] = {{"/in", fd, false}, {"/out", fd, true}};
    const struct git_phase phase = {.owner = owner(),
                                    .function = look_around,
                                    .context = folder,
                                    .folders = folders,
                                    .folder_count = COUNT_OF(folders),
                                    .overrides_modes = true};
    AUTO_JSON json_t *answer = NULL;
    assert_ok(git_confine(&phase, &answer, &error));
    assert_contains(json_get_text(answer, "id"), "473a0f4c3be8a936");
    require(faccessat(fd, "47", F_OK, 0) == 0);
    assert_false(json_get_boolean(answer, "sees_host"));
    assert_false(json_get_boolean(answer, "writes_input"));
    assert_false(json_get_boolean(answer, "is_root"));
    assert_int_not_equal(json_get_integer(answer, "network"), network());
    assert_ok(file_remove_tree(folder, &error));
}

static enum status call_git(void *context, json_t **answer, struct error *error)
{
    (void)answer;
    struct git git;
    TRY(git_make(&git, false, error));
    AUTO_BUFFER struct buffer output = buffer_make(4);
    return git_run(&git, &(struct git_call){.words = context, .output = &output}, error);
}

static enum status run_words(const char *const *words, unsigned seconds, struct error *error)
{
    AUTO_JSON json_t *answer = NULL;
    const struct git_phase phase = {
        .owner = owner(), .function = call_git, .context = (void *)words, .seconds = seconds};
    return git_confine(&phase, &answer, error);
}

TEST(failures_name_their_cause)
{
    struct error error;
    assert_fails(run_words(GIT_WORDS("cat-file", "-p", "nothing"), 0, &error), STATUS_INVALID,
                 "git cat-file failed: fatal: Not a valid object name nothing");
    assert_fails(run_words(GIT_WORDS("version"), 0, &error), STATUS_TOO_LARGE, "git version");
}

TEST(a_phase_ends_at_its_time_limit)
{
    struct error error;
    assert_fails(run_words(GIT_WORDS("-c", "alias.wait=!sleep 1000", "wait"), 1, &error),
                 STATUS_UNAVAILABLE, "more than 1 seconds");
}

TEST(an_ordinary_user_is_confined_alike)
{
    staging_enter();
    a_phase_has_only_its_folders(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_phase_has_only_its_folders),
        cmocka_unit_test(failures_name_their_cause),
        cmocka_unit_test(a_phase_ends_at_its_time_limit),
        cmocka_unit_test(an_ordinary_user_is_confined_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
