#include "gateway/render/change_class.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

const char *const RUNS_LATER_NAMES[] = {"ci",         "hook", "config",      "install",
                                        "executable", "link", "dependencies"};
const char *const CHANGE_CATEGORY_NAMES[] = {"source", "generated", "ignored"};

/*
 * Patterns are in lower case, and hold at any depth. "a/b/" is all beneath such a folder, "a/b" is
 * such a file, and one with a star is for a file's own name.
 */
#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The first row with a match counts. */
static const struct {
    struct change_class class;
    const char *const *patterns;
} ROWS[] = {
    /* Before the packages, so that no folder's name takes these out of sight. */
    {{RUNS_LATER_HOOK, CATEGORY_SOURCE}, PATTERNS(".git/hooks/")},
    {{RUNS_LATER_CONFIG, CATEGORY_SOURCE},
     PATTERNS(".git", ".git/config", ".git/config.worktree", ".git/commondir",
              ".git/info/attributes", ".git/modules/", "*.pth", "sitecustomize.py",
              "usercustomize.py")},
    {{RUNS_LATER_CI, CATEGORY_SOURCE},
     PATTERNS(".github/workflows/", ".github/actions/", "action.yml", "action.yaml",
              ".github/dependabot.yml", ".gitea/workflows/", ".forgejo/workflows/",
              "*.gitlab-ci.yml", ".gitlab/ci/", ".circleci/", ".buildkite/", ".travis.yml",
              "jenkinsfile*", "*.jenkinsfile", "azure-pipelines*.y*ml", ".azure-pipelines/",
              "bitbucket-pipelines.yml", ".drone.yml", ".woodpecker/", ".woodpecker.y*ml",
              "appveyor.yml", ".appveyor.yml", ".cirrus.yml", "cloudbuild*.y*ml", "buildspec*.y*ml",
              ".teamcity/", ".tekton/", ".semaphore/", ".builds/", ".ci/", ".readthedocs.y*ml",
              "netlify.toml", "vercel.json", ".goreleaser.y*ml")},
    {{RUNS_LATER_HOOK, CATEGORY_SOURCE},
     PATTERNS(".githooks/", ".git-hooks/", ".husky/", ".huskyrc*", "husky.config.*",
              ".pre-commit-config.y*ml", ".pre-commit-hooks.y*ml", "lefthook*", ".lefthook*",
              ".lefthook/", ".overcommit.yml", ".lintstagedrc*", "lint-staged.config.*",
              ".simple-git-hooks.*", ".hg/hgrc")},
    {{RUNS_LATER_CONFIG, CATEGORY_SOURCE},
     PATTERNS(".vscode/tasks.json", ".vscode/launch.json", ".vscode/settings.json",
              "*.code-workspace", ".idea/runconfigurations/", ".idea/workspace.xml",
              ".idea/watchertasks.xml", ".zed/", ".devcontainer/", ".devcontainer.json",
              ".gitpod.yml", ".exrc", ".vimrc", ".nvim.lua", ".dir-locals.el", "mcp.json",
              ".mcp.json", ".claude/", ".codex/", ".cursor/", ".gemini/", ".aider.conf.yml",
              "opencode.json", ".envrc", "mise.toml", ".mise.toml", ".bashrc", ".bash_profile",
              ".profile", ".zshrc", ".zshenv", ".zprofile", "config.fish", ".gdbinit", ".lldbinit",
              ".rprofile", ".gitattributes", ".gitconfig", ".lfsconfig", ".npmrc", ".yarnrc*",
              ".pnpmfile.cjs", ".yarn/plugins/", ".yarn/releases/", ".cargo/config",
              ".cargo/config.toml", ".bazelrc", ".mvn/", "pip.conf", "uv.toml", ".ssh/")},
    {{RUNS_LATER_DEPENDENCIES, CATEGORY_GENERATED},
     PATTERNS("node_modules/", "site-packages/", "bower_components/", "vendor/",
              "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock",
              "bun.lockb", "deno.lock", "poetry.lock", "pipfile.lock", "uv.lock", "pdm.lock",
              "pylock.toml", "pixi.lock", "conda-lock.yml", "cargo.lock", "go.sum", "go.work.sum",
              "gemfile.lock", "composer.lock", "mix.lock", "pubspec.lock", "podfile.lock",
              "package.resolved", "packages.lock.json", "gradle.lockfile", "flake.lock",
              "conan.lock", "renv.lock", "module.bazel.lock", ".terraform.lock.hcl")},
    {{RUNS_LATER_INSTALL, CATEGORY_SOURCE},
     PATTERNS("package.json", "binding.gyp", "gulpfile.*", "gruntfile.*", "setup.py", "setup.cfg",
              "pyproject.toml", "conftest.py", "tox.ini", "noxfile.py", "build.rs", "makefile",
              "gnumakefile", "makefile.am", "makefile.in", "makefile.pl", "*.mk", "cmakelists.txt",
              "*.cmake", "configure", "configure.ac", "meson.build", "sconstruct", "build.zig",
              "build.bazel", "*.bzl", "justfile", "taskfile.y*ml", "rakefile", "*.gemspec",
              "extconf.rb", "*.gradle", "*.gradle.kts", "gradlew", "mvnw", "gradle/wrapper/",
              "pom.xml", "build.sbt", "*.csproj", "directory.build.*", "composer.json", "mix.exs",
              "package.swift", "conanfile.py", "*.nix", "dockerfile", "dockerfile.*",
              "*.dockerfile", "containerfile", "docker-compose*.y*ml", "compose.y*ml",
              "vagrantfile", "procfile", "install.sh", "install.ps1", "pkgbuild", "debian/rules",
              "*preinst", "*postinst", "*prerm", "*postrm")},
    {{RUNS_LATER_DEPENDENCIES, CATEGORY_SOURCE},
     PATTERNS("*requirements*.txt", "*requirements*.in", "requirements/", "constraints*.txt",
              "pipfile", "environment.y*ml", "pixi.toml", "cargo.toml", "go.mod", "go.work",
              "gemfile", "podfile", "pubspec.yaml", "deno.json", "pnpm-workspace.yaml",
              "packages.config", "directory.packages.props", "nuget.config", "libs.versions.toml",
              "vcpkg.json", "conanfile.txt", "module.bazel", "brewfile", ".gitmodules")},
    {{RUNS_LATER_NOT, CATEGORY_GENERATED},
     PATTERNS("dist/", "__pycache__/", ".next/", ".pytest_cache/", ".mypy_cache/", "htmlcov/",
              "__snapshots__/", "__generated__/", "*.pyc", "*.o", "*.class", "*.min.js",
              "*.min.css", "*.js.map", "*.css.map", "*.pb.go", "*.pb.cc", "*.pb.h", "*_pb2.py",
              "*_pb2_grpc.py", "*.g.dart", "*.generated.*")},
};

/* A path with a slash before it, as a file system that ignores case would compare it. */
struct folded_path {
    char text[PATH_LONGEST + 2];
    size_t length;
    const char *name;
};

/* The two letters beyond ASCII that fold into it are the long s and the Kelvin sign. */
static char fold_character(uint32_t code_point)
{
    if (code_point >= 'A' && code_point <= 'Z') {
        return (char)(code_point - 'A' + 'a');
    }
    if (code_point == 0x17F || code_point == 0x212A) {
        return code_point == 0x17F ? 's' : 'k';
    }
    return (char)(code_point < 0x80 ? code_point : '?');
}

/* macOS skips invisible characters, and Windows the dots and spaces that end a name. */
static void fold(struct slice path, struct folded_path *folded)
{
    char *text = folded->text;
    size_t length = 0;
    text[length++] = '/';
    for (struct slice rest = slice_upto(path, PATH_LONGEST);;) {
        uint32_t code_point = '?';
        size_t width = rest.length == 0 ? 0 : text_decode(rest, &code_point);
        bool ends_name = rest.length == 0 || code_point == '/';
        while (ends_name && (text[length - 1] == '.' || text[length - 1] == ' ')) {
            length--;
        }
        if (rest.length == 0) {
            break;
        }
        if (code_point < 0x80 || !text_is_hidden(code_point)) {
            text[length++] = fold_character(code_point);
        }
        rest = slice_from(rest, width == 0 ? 1 : width);
    }
    text[length] = '\0';
    folded->length = length;
    folded->name = (const char *)memrchr(text, '/', length) + 1;
}

static bool matches(const struct folded_path *path, const char *pattern)
{
    size_t length = strlen(pattern);
    if (strchr(pattern, '*') != NULL) {
        /* Most names fail at one end, and a set can have ten thousand. */
        char last = pattern[length - 1];
        return (pattern[0] == '*' || pattern[0] == path->name[0]) &&
               (last == '*' || last == path->text[path->length - 1]) &&
               fnmatch(pattern, path->name, 0) == 0;
    }
    if (pattern[length - 1] != '/') {
        const char *end = path->text + path->length;
        return length < path->length && *(end - length - 1) == '/' &&
               memcmp(end - length, pattern, length) == 0;
    }
    for (const char *at = strstr(path->text + 1, pattern); at != NULL;
         at = strstr(at + 1, pattern)) {
        if (at[-1] == '/') {
            return true;
        }
    }
    return false;
}

static struct change_class class_by_path(struct slice path)
{
    struct folded_path folded;
    fold(path, &folded);
    for (size_t row = 0; row < COUNT_OF(ROWS); row++) {
        for (const char *const *pattern = ROWS[row].patterns; *pattern != NULL; pattern++) {
            if (matches(&folded, *pattern)) {
                return ROWS[row].class;
            }
        }
    }
    return (struct change_class){RUNS_LATER_NOT, CATEGORY_SOURCE};
}

static mode_t mode_of(const json_t *change, const char *key)
{
    return (mode_t)strtoul(json_get_slice(change, key).data, NULL, 8);
}

static bool is_executable(mode_t mode)
{
    return S_ISREG(mode) && (mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
}

static enum runs_later reason_by_mode(mode_t old, mode_t new)
{
    const mode_t submodule = S_IFDIR | S_IFLNK; /* as git writes it */
    if ((new &S_IFMT) == submodule) {
        return RUNS_LATER_DEPENDENCIES;
    }
    if (S_ISLNK(new)) {
        return RUNS_LATER_LINK;
    }
    return is_executable(new) && !is_executable(old) ? RUNS_LATER_EXECUTABLE : RUNS_LATER_NOT;
}

/* `git init` makes a dozen of these, and git runs none. */
static bool is_sample_hook(struct slice path)
{
    const struct slice folder = slice_upto(path, path.length - path_base_name(path).length);
    return slice_ends_with(path, ".sample") &&
           (slice_is(folder, ".git/hooks/") || slice_ends_with(folder, "/.git/hooks/"));
}

struct change_class change_class_of(const json_t *change)
{
    struct change_class class = class_by_path(json_get_slice(change, "path"));
    mode_t mode = mode_of(change, "new_mode");
    if (S_ISREG(mode) && is_sample_hook(json_get_slice(change, "path"))) {
        return (struct change_class){RUNS_LATER_NOT, CATEGORY_GENERATED};
    }
    if (slice_is(json_get_slice(change, "kind"), "deleted") || S_ISDIR(mode) ||
        json_get_boolean(change, "folded")) {
        class.runs_later = RUNS_LATER_NOT;
    } else if (class.runs_later == RUNS_LATER_NOT) {
        class.runs_later = reason_by_mode(mode_of(change, "old_mode"), mode);
        class.category = class.runs_later == RUNS_LATER_NOT ? class.category : CATEGORY_SOURCE;
    }
    bool stands_first = class.runs_later != RUNS_LATER_NOT && class.category == CATEGORY_SOURCE;
    if (json_get_boolean(change, "ignored") && !stands_first) {
        class.category = CATEGORY_IGNORED;
    }
    return class;
}
