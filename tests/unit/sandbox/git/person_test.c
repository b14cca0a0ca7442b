/* A person's global git settings, as a draft's git and our own reading of ignore rules get them. */
#include "sandbox/git/draft/person.h"

#include "sandbox/git/ignore.h"
#include "sandbox/paths/path_map.h"
#include "tests/unit/test.h"

static void run(const char *folder, const char *script)
{
    AUTO_BUFFER struct buffer line = buffer_make(4 * KIB);
    buffer_printf(&line, "set -e; cd %s; %s", folder, script);
    require(system(buffer_text(&line)) == 0); /* NOLINT(cert-env33-c) */
}

TEST(a_draft_ignores_and_converts_what_its_person_does)
{
    static const struct {
        const char *home;
        bool is_ignored;
        const char *autocrlf;
    } cases[] = {
        {"true", false, ""},
        {"printf '*.local' > .config/git/ignore", true, ""},
        {"echo '*.local' > mine; printf '[core]\\nexcludesfile = ~/mine\\nautocrlf=input' > "
         ".gitconfig",
         true, "input"},
        {"echo '*.local' > .config/git/ignore; echo '!a.local' > w/.git/info/exclude", false, ""},
        {"printf '[core]\\nautocrlf\\n' > .gitconfig; git -C w config core.autocrlf false", false,
         "false"},
        {"echo '*.local' > w/hidden; ln -s ../../w/hidden .config/git/ignore", false, ""},
        {"echo '*.local' > secret; printf '[core]\\nexcludesFile=~/secret' > w/c; ln -s w/c "
         ".gitconfig",
         false, ""},
        {"mkfifo .gitconfig .config/git/ignore", false, ""},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        char home[] = "/tmp/assent-person-XXXXXX";
        require(mkdtemp(home) != NULL);
        run(home, "mkdir -p .config/git; git init -q w");
        run(home, cases[at].home);
        struct file_path workspace;
        AUTO_CLOSE int tree_fd = -1;
        assert_ok(file_path_resolve(&workspace, home, "w", &error));
        assert_ok(path_map_open_root(workspace.text, &tree_fd, &error));
        AUTO_CLOSE int git_fd = beneath_open(tree_fd, ".git", O_PATH | O_DIRECTORY);

        AUTO_GIT_PERSON struct git_person person = git_person_at(home, workspace.text);
        assert_ok(git_person_lend(&person, git_fd, &error));

        AUTO_GIT_IGNORE struct git_ignore *ignore = NULL;
        bool is_ignored = false;
        assert_ok(git_ignore_open(tree_fd, &ignore, &error));
        assert_ok(git_ignore_test(ignore, "a.local", false, &is_ignored, &error));
        assert_int_equal(is_ignored, cases[at].is_ignored);
        struct file_path check;
        assert_ok(file_path_format(&check, &error,
                                   "test \"$(git config --local core.autocrlf)\" = '%s'",
                                   cases[at].autocrlf));
        run(workspace.text, check.text);
        assert_ok(file_remove_tree(home, &error));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_draft_ignores_and_converts_what_its_person_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
