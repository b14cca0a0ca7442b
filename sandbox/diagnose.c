/* Proving that this host can build a sandbox, and explaining it when it cannot. */
#include <ctype.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "sandbox/confine/landlock.h"
#include "sandbox/confine/namespace.h"
#include "sandbox/confine/procfs.h"
#include "sandbox/executor/client.h"
#include "sandbox/jail/mount/job_paths.h"

#define MOST_FILES_EXAMINED 200000
#define MOST_FILES_NAMED 3

/* Settings that keep a process from user namespaces, and the value with which each does. */
static const struct {
    const char *file;
    int64_t value;
    bool exempts_root;
    const char *finding;
    const char *fix;
} RESTRICTIONS[] = {
    {"/proc/sys/user/max_user_namespaces", 0, false, "user namespaces are switched off",
     "run: sudo sysctl -w user.max_user_namespaces=16384 (and keep it in /etc/sysctl.d)"},
    {"/proc/sys/kernel/unprivileged_userns_clone", 0, true,
     "user namespaces are restricted to root",
     "run: sudo sysctl -w kernel.unprivileged_userns_clone=1 (and keep it in /etc/sysctl.d)"},
    {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 1, true,
     "AppArmor restricts user namespaces",
     "give the assent binary an AppArmor profile with the rule `userns,` as "
     "docs/reference/sandbox.md shows, "
     "or run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"},
};

/* Failures by the step that met them. */
static const struct {
    const char *words;
    const char *finding;
    const char *fix;
} SYMPTOMS[] = {
    {"cannot mount /proc",
     "parts of /proc are masked, as in most containers, so the kernel will not mount another",
     "start the container with --security-opt systempaths=unconfined (Docker), --security-opt "
     "unmask=ALL (Podman) or procMount: Unmasked (Kubernetes); under systemd, drop "
     "ProtectKernelTunables, ProtectKernelLogs and ProcSubset"},
    {"for user", "the user nobody does not exist in this user namespace",
     "run the gateway as an ordinary user, or give the container a range of ids that includes "
     "65534"},
    {"namespace",
     "user namespaces are restricted, by a container's filter, a security module or a "
     "limit on their number",
     "run the gateway as an ordinary user, and in a container add --security-opt "
     "seccomp=unconfined --security-opt apparmor=unconfined; under systemd, drop "
     "RestrictNamespaces; check sysctl user.max_user_namespaces"},
    {"overlay", "overlays cannot be mounted", "run: sudo modprobe overlay"},
    {"", "this host lacks something that every sandbox needs",
     "use Linux 5.15 or later, with namespaces, seccomp, tmpfs and overlayfs, and install bash"},
};

static const struct {
    const char *layer;
    const char *present;
    const char *absent;
    const char *fix;
} OPTIONAL_LAYERS[] = {
    {SANDBOX_LAYER_CGROUP, "a cgroup limits each run's memory and processes",
     "no cgroup can be made here, so rlimits stand in: memory is counted only roughly, and a run "
     "can pass its limit for a moment",
     "give the gateway a cgroup of its own: Delegate=yes in its systemd unit, or run: systemd-run "
     "--user --scope -p Delegate=yes assent serve"},
    {SANDBOX_LAYER_LANDLOCK, "Landlock backs up the read-only mounts",
     "this kernel offers no Landlock, so the mounts alone confine writes",
     "use Linux 5.19 or later, with landlock in the lsm= boot option"},
};

static const char NETWORK_FIX[] =
    "run: sudo modprobe veth; check sysctl user.max_net_namespaces; and in a container, leave "
    "/proc/sys writable";

struct explanation {
    const char *finding;
    const char *fix;
};

static struct explanation explain(const char *cause)
{
    for (size_t index = 0; index < COUNT_OF(RESTRICTIONS); index++) {
        if (procfs_number(AT_FDCWD, RESTRICTIONS[index].file, "") == RESTRICTIONS[index].value &&
            !(RESTRICTIONS[index].exempts_root && geteuid() == 0)) {
            return (struct explanation){RESTRICTIONS[index].finding, RESTRICTIONS[index].fix};
        }
    }
    size_t index = 0;
    while (strstr(cause, SYMPTOMS[index].words) == NULL) {
        index++;
    }
    return (struct explanation){SYMPTOMS[index].finding, SYMPTOMS[index].fix};
}

struct probe {
    const char *command;   /* NULL: one that does nothing */
    const char *workspace; /* NULL: an empty one */
    const json_t *hidden;
    bool has_network;
};

/* Runs a command on a throwaway layer over the workspace. */
static bool probe(struct sandbox_executor *executor, struct probe what, struct tool_result *outcome)
{
    static char *no_real_host[] = {"probe.invalid"};
    AUTO_STRINGS struct string_list hide = {0};
    for (size_t index = 0; index < json_array_size(what.hidden); index++) {
        const char *path = json_string_value(json_array_get(what.hidden, index));
        if (string_list_include(&hide, slice_of(path), &outcome->cause) != STATUS_OK) {
            return false;
        }
    }
    AUTO_JSON json_t *args =
        json_pack("{s:s}", "command", what.command == NULL ? ":" : what.command);
    const struct sandbox_job job = {
        .task = SANDBOX_SHELL,
        .args = args,
        .workspace = what.workspace,
        .network = {.hosts = {no_real_host, what.has_network ? 1 : 0}},
        .writes = SANDBOX_STAGED,
        .hide = hide,
        .limits = {.timeout_ms = MINUTE_MS,
                   .memory_bytes = 256 * MIB,
                   .processes = 8,
                   .output_bytes = 512,
                   .disk_bytes = MIB},
        .spool = NAMESPACE_ROOT "/spool",
    };
    sandbox_run(executor, &job, -1, outcome);
    if (outcome->end != TOOL_SUCCEEDED && outcome->cause.message[0] == '\0') {
        error_set(&outcome->cause, "a test command failed: %.*s",
                  SLICE_PRINT(slice_trim(json_get_slice(outcome->result, "stderr"))));
    }
    return outcome->end == TOOL_SUCCEEDED;
}

/* False, with a finding, unless a program needs no proxy setting. */
static bool probe_network(struct sandbox_executor *executor, struct tool_result *outcome,
                          struct error *finding)
{
    if (!probe(executor, (struct probe){.has_network = true}, outcome)) {
        error_set(finding, "code cannot run under a profile with a network (%s)",
                  outcome->cause.message);
        return false;
    }
    const char *lack = json_get_text(outcome->result, "notice");
    if (lack != NULL) {
        error_set(finding, "%c%.*s", tolower((unsigned char)lack[0]), (int)strlen(lack) - 2,
                  lack + 1);
    }
    return lack == NULL;
}

static enum status warn(struct string_list *warnings, const char *finding, const char *fix,
                        struct error *error)
{
    struct error line;
    error_set(&line, "%s. To fix it, %s", finding, fix);
    return warnings == NULL ? STATUS_OK : string_list_add(warnings, slice_of(line.message), error);
}

enum status sandbox_executor_start(const struct sandbox_options *options,
                                   struct sandbox_executor **executor, struct string_list *warnings,
                                   struct error *error)
{
    AUTO_EXECUTOR struct sandbox_executor *started = NULL;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    TRY(executor_new(options, &started, error));
    struct error finding;
    bool has_network = probe_network(started, &outcome, &finding);
    if (outcome.end != TOOL_SUCCEEDED) {
        tool_result_release(&outcome);
        outcome = (struct tool_result){0};
    }
    if (outcome.end != TOOL_SUCCEEDED && !probe(started, (struct probe){0}, &outcome)) {
        struct explanation why = explain(outcome.cause.message);
        return fail(error, STATUS_UNAVAILABLE, "cannot build a sandbox: %s (%s). To fix it, %s",
                    why.finding, outcome.cause.message, why.fix);
    }
    for (size_t index = 0; index < COUNT_OF(OPTIONAL_LAYERS); index++) {
        if (!string_list_has(&outcome.layers, slice_of(OPTIONAL_LAYERS[index].layer))) {
            TRY(warn(warnings, OPTIONAL_LAYERS[index].absent, OPTIONAL_LAYERS[index].fix, error));
        }
    }
    TRY(has_network ? STATUS_OK : warn(warnings, finding.message, NETWORK_FIX, error));
    *executor = TAKE(started);
    return STATUS_OK;
}

struct examination {
    struct sandbox_executor *executor;
    sandbox_report *report;
    void *listener;
};

/* The texts also serve within messages, so they become sentences only here. */
static void tell(const struct examination *examination, enum sandbox_health health,
                 const char *finding, const char *fix)
{
    struct error sentence;
    struct error advice = {""};
    error_set(&sentence, "%c%s.", toupper((unsigned char)finding[0]), finding + 1);
    if (fix != NULL) {
        error_set(&advice, "%c%s", toupper((unsigned char)fix[0]), fix + 1);
    }
    examination->report(examination->listener, health, sentence.message,
                        fix == NULL ? NULL : advice.message);
}

static void report_layers(const struct examination *examination, const struct string_list *layers)
{
    tell(examination, SANDBOX_HEALTHY,
         "a sandbox was built: namespaces, no capabilities, seccomp and an overlay", NULL);
    for (size_t index = 0; index < COUNT_OF(OPTIONAL_LAYERS); index++) {
        if (string_list_has(layers, slice_of(OPTIONAL_LAYERS[index].layer))) {
            tell(examination, SANDBOX_HEALTHY, OPTIONAL_LAYERS[index].present, NULL);
        } else {
            tell(examination, SANDBOX_WEAKENED, OPTIONAL_LAYERS[index].absent,
                 OPTIONAL_LAYERS[index].fix);
        }
    }
    if (landlock_version() < LANDLOCK_WITH_SOCKETS) {
        tell(examination, SANDBOX_WEAKENED,
             "with `file_write: true`, code can connect to a host socket that lies "
             "in its workspace",
             "keep sockets out of such workspaces, or use a kernel with Landlock 9");
    }
}

static void examine_python(const struct examination *examination)
{
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    if (probe(examination->executor, (struct probe){.command = "/usr/bin/python3 -c pass"},
              &outcome)) {
        tell(examination, SANDBOX_HEALTHY, "Python runs in the sandbox", NULL);
    } else {
        tell(examination, SANDBOX_WEAKENED, outcome.cause.message,
             "install python3, or set `python` in each profile");
    }
}

static void examine_network(const struct examination *examination)
{
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    struct error finding;
    if (probe_network(examination->executor, &outcome, &finding)) {
        tell(examination, SANDBOX_HEALTHY,
             "any program can reach a profile's hosts, with no proxy setting", NULL);
    } else {
        tell(examination, SANDBOX_WEAKENED, finding.message, NETWORK_FIX);
    }
}

/* Under an ordinary user the group counts too: an overlay cannot copy up a file of another. */
static size_t find_foreign_files(const char *workspace, struct owner owner, struct buffer *names)
{
    char *tops[] = {(char *)workspace, NULL};
    FTS *walk = fts_open(tops, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV, NULL);
    if (walk == NULL) {
        return 0;
    }
    size_t found = 0;
    FTSENT *entry = NULL;
    for (size_t seen = 0; seen < MOST_FILES_EXAMINED && (entry = fts_read(walk)) != NULL; seen++) {
        if (entry->fts_info == FTS_DP || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR ||
            (entry->fts_statp->st_uid == owner.uid &&
             (geteuid() == 0 || entry->fts_statp->st_gid == owner.gid))) {
            continue;
        }
        if (found++ < MOST_FILES_NAMED) {
            struct slice name = slice_from(slice_of(entry->fts_path), strlen(workspace) + 1);
            buffer_append_text(names, found == 1 ? "" : ", ");
            text_append_visible(names, name.length == 0 ? slice_of(".") : text_prefix(name, 100),
                                TEXT_ONE_LINE);
        }
    }
    fts_close(walk);
    return found;
}

static void examine_workspace(const struct examination *examination, const char *workspace,
                              const json_t *hidden)
{
    struct error finding;
    struct error fix;
    struct stat about;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    if (!probe(examination->executor, (struct probe){.workspace = workspace, .hidden = hidden},
               &outcome) ||
        stat(workspace, &about) != 0) {
        error_set(&finding, "the workspace %s cannot be used: %s", workspace,
                  outcome.cause.message);
        tell(examination, SANDBOX_BROKEN, finding.message,
             "make it a folder that the gateway's user can enter, or change the "
             "profile's `workspace`");
        return;
    }
    const char *notice = json_get_text(outcome.result, "notice");
    if (notice != NULL) {
        error_set(&finding, "in the workspace %s: %.*s", workspace, (int)strlen(notice) - 1,
                  notice);
        tell(examination, SANDBOX_WEAKENED, finding.message, NULL);
    }
    struct owner owner = geteuid() == 0 ? (struct owner){about.st_uid, about.st_gid}
                                        : (struct owner){geteuid(), getegid()};
    AUTO_BUFFER struct buffer names = buffer_make(8 * KIB);
    size_t foreign = find_foreign_files(workspace, owner, &names);
    if (foreign > 0) {
        error_set(&finding,
                  "the workspace %s holds files of other owners, which code cannot change "
                  "(%zu, such as %s)",
                  workspace, foreign, buffer_text(&names));
        error_set(&fix, "run: sudo chown -R %u:%u %s", owner.uid, owner.gid, workspace);
        tell(examination, SANDBOX_WEAKENED, finding.message, fix.message);
        return;
    }
    error_set(&finding, "the workspace %s works; code runs there as user %u", workspace,
              owner.uid == 0 ? JOB_USER_NOBODY : owner.uid);
    tell(examination, SANDBOX_HEALTHY, finding.message, NULL);
}

void sandbox_diagnose(const struct sandbox_options *options, json_t *workspaces,
                      sandbox_report *report, void *listener)
{
    AUTO_EXECUTOR struct sandbox_executor *executor = NULL;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    if (executor_new(options, &executor, &outcome.cause) != STATUS_OK ||
        !probe(executor, (struct probe){0}, &outcome)) {
        struct explanation why = explain(outcome.cause.message);
        struct error finding;
        error_set(&finding, "cannot build a sandbox: %s (%s)", why.finding, outcome.cause.message);
        tell(&(struct examination){NULL, report, listener}, SANDBOX_BROKEN, finding.message,
             why.fix);
        return;
    }
    const struct examination examination = {executor, report, listener};
    report_layers(&examination, &outcome.layers);
    examine_python(&examination);
    examine_network(&examination);
    const char *workspace = NULL;
    json_t *hidden = NULL;
    json_object_foreach (workspaces, workspace, hidden) {
        examine_workspace(&examination, workspace, hidden);
    }
}
