#include "policy/draft_home.h"

#include "policy/profile.h"

/* The sandbox's fingerprints know these patterns: see sandbox/files/fingerprint.c. */
#define USER_SITE(name) (".local/lib/python*/site-packages/" name)

/* sandbox/jail/program.c has the same. */
const char *const DRAFT_HOME_PROGRAMS[] = {".local/bin", ".cargo/bin", "go/bin", NULL};

const char *const DRAFT_HOME_START_FILES[] = {
    ".bash_login",
    ".bash_profile",
    ".bashrc",
    ".profile",
    ".zshenv",
    ".gitconfig",
    ".config/git/config",
    ".ssh/config",
    ".curlrc",
    ".config/curlrc",
    ".wgetrc",
    ".npmrc",
    ".yarnrc",
    ".pip/pip.conf",
    ".config/pip/pip.conf",
    ".cargo/config",
    ".cargo/config.toml",
    ".config/go/env",
    ".mavenrc",
    ".m2/settings.xml",
    ".psqlrc",
    ".sqliterc",
    USER_SITE("*.pth"),
    USER_SITE("*customize.*"),
    USER_SITE("*customize/__init__.*"),
    NULL,
};

const char *draft_home_variable(const void *profile, struct slice name)
{
    const struct policy_profile *own = profile;
    for (size_t at = 0; at < own->env_count; at++) {
        if (slice_is(name, own->env[at].key)) {
            return own->env[at].value;
        }
    }
    return slice_is(name, "HOME") ? DRAFT_HOME : slice_is(name, "TMPDIR") ? "/tmp" : NULL;
}
