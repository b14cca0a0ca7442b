#include "tests/unit/test.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/stat.h>

#include "base/file.h"

#define NOBODY 65534

/* Modes do not stop root, so root acts as another user here. For anyone else this does nothing. */
static int act_as_ordinary_user(__attribute__((unused)) void **state)
{
    setfsuid(NOBODY);
    return 0;
}

static int act_as_before(__attribute__((unused)) void **state)
{
    setfsuid(geteuid());
    return 0;
}

/* Folders of mode 000, each with a file and a link, nested past the longest path. */
static void nest(const char *top, const char *name, const char *link_target)
{
    AUTO_CLOSE int fd = open(top, O_RDONLY | O_DIRECTORY);
    assert_int_equal(mkdirat(fd, name, 0700), 0);
    AUTO_CLOSE int level = openat(fd, name, O_RDONLY | O_DIRECTORY);
    for (int depth = 0; depth < PATH_MAX / 8; depth++) {
        assert_int_equal(mkdirat(level, "further-in", 0700), 0);
        assert_int_equal(mknodat(level, "file", S_IFREG, 0), 0);
        assert_int_equal(symlinkat(link_target, level, "link"), 0);
        AUTO_CLOSE int outer = fd_take(&level);
        level = openat(outer, "further-in", O_RDONLY | O_DIRECTORY);
        assert_int_equal(fchmod(outer, 0), 0);
    }
}

TEST(a_tree_goes_whatever_its_depth_and_modes)
{
    struct error error = {0};
    struct file_path kept;
    struct stat about;
    char top[] = "/tmp/assent-tree-XXXXXX";
    char outside[] = "/tmp/assent-tree-XXXXXX";
    require(mkdtemp(top) != NULL && mkdtemp(outside) != NULL);
    assert_ok(file_path_resolve(&kept, outside, "kept", &error));
    assert_ok(file_create(kept.text, slice_of("kept"), 0600, &error));
    assert_int_equal(chmod(outside, 0750), 0);
    /* The names that deep folders are moved to are taken. */
    nest(top, "1", outside);
    nest(top, "2", outside);
    assert_int_equal(chmod(top, 0), 0);

    assert_ok(file_remove_tree(top, &error));
    assert_int_not_equal(lstat(top, &about), 0);
    assert_ok(file_remove_tree(top, &error));

    assert_int_equal(symlink(outside, top), 0);
    assert_ok(file_remove_tree(top, &error));
    assert_int_not_equal(lstat(top, &about), 0);
    assert_int_equal(stat(outside, &about), 0);
    assert_int_equal(about.st_mode & ALLPERMS, 0750);
    assert_int_equal(stat(kept.text, &about), 0);
    assert_ok(file_remove_tree(outside, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_goes_whatever_its_depth_and_modes),
    };
    return cmocka_run_group_tests(tests, act_as_ordinary_user, act_as_before);
}
