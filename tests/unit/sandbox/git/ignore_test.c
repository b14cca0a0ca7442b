/* Our reading of ignore rules and indexes, against that of git itself. */
#include "sandbox/git/ignore.h"

#include "sandbox/git/index.h"
#include "sandbox/paths/path_map.h"
#include "tests/unit/sandbox/staging.h"
#include "tests/unit/test.h"

#define ROUNDS 60
#define TREE STAGING_WORKSPACE

static const char TREE_SCRIPT[] =
    "for d in . a b a/a a/b a/b/a b/a.log 'b/c d'; do mkdir -p \"$d\"; "
    "for f in x x.log keep.log '#x' '!x' 'x ' \xC3\xA9; do : > \"$d/$f\"; done; done; "
    "find . -mindepth 1 | cut -c3- | sort > ../paths; find . -type f | cut -c3- > ../files";

static const char *const PARTS[] = {
    "a",  "b",   "x",    "*",     "**",    "?",    "??",   "*.log", "keep.log",    "a.*",  "[ab]",
    "x*", "c d", "[!a]", "[^x]*", "[a-c]", "\\#x", "\\!x", "x\\ ",  "[[:alpha:]]", "*.l*", "[^/]*",
};
static const char *const STARTS[] = {"", "", "", "", "!", "!", "/", "!/", "#"};
static const char *const ENDS[] = {"\n", "\n", "\n", "/\n", "  \n", "\r\n", "/ \r\n"};
static const char *const RULE_FILES[] = {TREE "/.gitignore", TREE "/a/.gitignore",
                                         TREE "/a/b/.gitignore", TREE "/.git/info/exclude"};
static const char *const INDEX_FORMS[] = {"--index-version 2", "--index-version 3",
                                          "--index-version 4", "--split-index"};

#define PICK(choices) (choices)[test_random(seed) % COUNT_OF(choices)]

static void write_rules(const char *path, uint64_t *seed, struct buffer *story)
{
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    buffer_append_text(&text, test_random(seed) % 8 == 0 ? "\xEF\xBB\xBF" : "");
    for (uint64_t rules = test_random(seed) % 5; rules > 0; rules--) {
        buffer_append_text(&text, PICK(STARTS));
        for (uint64_t more = test_random(seed) % 5 / 2; more > 0; more--) {
            buffer_printf(&text, "%s/", PICK(PARTS));
        }
        buffer_append_text(&text, PICK(PARTS));
        buffer_append_text(&text, PICK(ENDS));
    }
    buffer_append_byte(&text, '#');
    unlink(path);
    staging_append(path, buffer_text(&text));
    buffer_printf(story, "%s:\n%s", path, buffer_text(&text));
}

static bool is_ignored(struct git_ignore *ignore, const char *path, bool is_folder)
{
    struct error error;
    bool answer = false;
    assert_ok(git_ignore_test(ignore, path, is_folder, &answer, &error));
    return answer;
}

static size_t compare_with_git(int tree_fd, const char *story)
{
    struct error error;
    AUTO_BUFFER struct buffer paths = buffer_make(MIB);
    AUTO_BUFFER struct buffer theirs = buffer_make(MIB);
    AUTO_GIT_IGNORE struct git_ignore *ignore = NULL;
    assert_ok(file_read(TREE "/../paths", &paths, &error));
    assert_ok(file_read(TREE "/../ignored", &theirs, &error));
    assert_ok(git_ignore_open(tree_fd, &ignore, &error));
    size_t count = 0;
    struct slice line;
    for (struct slice rest = buffer_slice(&paths); slice_cut(&rest, '\n', &line);) {
        struct file_path path;
        struct file_path listed;
        struct stat about;
        assert_ok(file_path_format(&path, &error, "%.*s", SLICE_PRINT(line)));
        assert_ok(file_path_format(&listed, &error, "\n%s\n", path.text));
        assert_ok(beneath_stat(tree_fd, path.text, &about, &error));
        const bool expected = strstr(buffer_text(&theirs), listed.text) != NULL;
        if (is_ignored(ignore, path.text, S_ISDIR(about.st_mode)) != expected) {
            fail_test("git %s \"%s\" under\n%s", expected ? "ignores" : "keeps", path.text, story);
        }
        count += expected;
    }
    return count;
}

TEST(generated_rules_ignore_what_git_does)
{
    struct error error;
    AUTO_CLOSE int tree_fd = -1;
    uint64_t seed[] = {19};
    size_t count = 0;
    staging_reset();
    staging_shell(TREE, TREE_SCRIPT);
    staging_shell(TREE, "git init -q . && git config core.quotePath false");
    assert_ok(path_map_open_root(TREE, &tree_fd, &error));
    for (int round = 0; round < ROUNDS; round++) {
        AUTO_BUFFER struct buffer story = buffer_make(MIB);
        for (size_t i = 0; i < COUNT_OF(RULE_FILES); i++) {
            write_rules(RULE_FILES[i], seed, &story);
        }
        struct file_path script;
        assert_ok(file_path_format(
            &script, &error,
            "rm -f .git/*index*; sed -n %d~23p ../files | git update-index --add %s --stdin; "
            "(echo; git check-ignore --stdin < ../paths || true) > ../ignored",
            1 + round % 23, PICK(INDEX_FORMS)));
        staging_shell(TREE, script.text);
        count += compare_with_git(tree_fd, buffer_text(&story));
    }
    assert_in_range(count, 5 * ROUNDS, 50 * ROUNDS);
}

TEST(a_path_need_not_exist_and_an_inner_repository_has_its_own_rules)
{
    struct error error;
    AUTO_CLOSE int tree_fd = -1;
    AUTO_GIT_IGNORE struct git_ignore *ignore = NULL;
    staging_reset();
    staging_shell(TREE, "printf 'build/\\n*.o\\n' > .gitignore; ln -s /etc link; mkdir real; "
                        "echo '*' > all; ln -s ../all real/.gitignore; "
                        "git init -q --object-format=sha256 lib; echo '*.a' > lib/.gitignore; "
                        ": > lib/kept.a; git -C lib add -f kept.a");
    assert_ok(path_map_open_root(TREE, &tree_fd, &error));
    assert_ok(git_ignore_open(tree_fd, &ignore, &error));
    assert_true(is_ignored(ignore, "new/build", true));
    assert_false(is_ignored(ignore, "new/build", false));
    assert_true(is_ignored(ignore, "link/deep/x.o", false));
    assert_false(is_ignored(ignore, "real/x", false));
    assert_false(is_ignored(ignore, "lib/x.o", false));
    assert_true(is_ignored(ignore, "lib/x.a", false));
    assert_false(is_ignored(ignore, "lib/kept.a", false));
}

TEST(a_damaged_index_is_refused_or_read_within_its_bounds)
{
    struct error error;
    AUTO_CLOSE int git_fd = -1;
    AUTO_BUFFER struct buffer index = buffer_make(MIB);
    uint64_t seed = 19;
    size_t refusals = 0;
    staging_reset();
    staging_shell(TREE, "git init -q .; mkdir d; touch d/a d/b e; git add -A");
    assert_ok(path_map_open_root(TREE "/.git", &git_fd, &error));
    assert_ok(file_read(TREE "/.git/index", &index, &error));
    for (int round = 0; round < 1000; round++) {
        AUTO_CLOSE int fd = openat(git_fd, "index", O_WRONLY | O_TRUNC | O_CLOEXEC);
        const size_t length = index.length - test_random(&seed) % index.length / (1 + round % 9);
        assert_ok(file_write_fd(fd, slice_upto(buffer_slice(&index), length), &error));
        require(pwrite(fd, round % 2 == 0 ? "\2" : "\4", 1, 7) == 1);
        const uint64_t noise = test_random(&seed);
        require(pwrite(fd, &noise, 2, (off_t)(test_random(&seed) % length)) == 2);
        AUTO_STRINGS struct string_list paths = {0};
        const enum status status = git_index_list(git_fd, &paths, &error);
        assert_false(status_is_fault(status));
        refusals += status != STATUS_OK;
    }
    assert_in_range(refusals, 100, 999);
}

int main(void)
{
    staging_enter();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_rules_ignore_what_git_does),
        cmocka_unit_test(a_path_need_not_exist_and_an_inner_repository_has_its_own_rules),
        cmocka_unit_test(a_damaged_index_is_refused_or_read_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
