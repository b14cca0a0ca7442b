#include "sandbox/changes/describe/source_names.h"

#include <strings.h>

#include "base/error.h"
#include "base/path.h"

static const char *const ENDINGS[] = {
    "sh",      "bash",   "zsh",   "ksh",          "fish",     "ps1",    "psm1",  "bat",    "cmd",
    "js",      "mjs",    "cjs",   "jsx",          "ts",       "mts",    "cts",   "tsx",    "vue",
    "svelte",  "html",   "htm",   "svg",          "css",      "py",     "rb",    "rake",   "pl",
    "pm",      "php",    "lua",   "tcl",          "r",        "awk",    "el",    "vim",    "sql",
    "c",       "h",      "cc",    "cpp",          "cxx",      "hpp",    "m",     "cs",     "go",
    "rs",      "java",   "kt",    "kts",          "scala",    "groovy", "swift", "dart",   "ex",
    "exs",     "mk",     "cmake", "gradle",       "gemspec",  "nix",    "tf",    "yml",    "yaml",
    "toml",    "ini",    "cfg",   "conf",         "env",      "envrc",  "npmrc", "bashrc", "zshrc",
    "profile", "zshenv", "vimrc", "bash_profile", "zprofile",
};

static const char *const NAMES[] = {"makefile",      "gnumakefile", "configure", "dockerfile",
                                    "containerfile", "jenkinsfile", "justfile",  "rakefile",
                                    "gemfile",       "vagrantfile", "pkgbuild",  "pre-commit",
                                    "pre-push",      "commit-msg"};

static bool is_among(const char *word, const char *const *words, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        if (strcasecmp(word, words[at]) == 0) {
            return true;
        }
    }
    return false;
}

bool source_name_is_known(const char *path)
{
    const char *name = path_base_name(slice_of(path)).data;
    const char *dot = strrchr(name, '.');
    return dot == NULL ? is_among(name, NAMES, COUNT_OF(NAMES))
                       : is_among(dot + 1, ENDINGS, COUNT_OF(ENDINGS));
}
