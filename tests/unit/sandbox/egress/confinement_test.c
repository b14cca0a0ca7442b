/*
 * What a process can do under the proxy's own confinement, beside an unconfined control. Each case
 * has a host of its own: new mount and network namespaces, with a key, a database and a resolver.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <net/if.h>
#include <netdb.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "sandbox/confine/namespace.h"
#include "sandbox/egress/confinement.h"
#include "sandbox/egress/egress.h"
#include "tests/unit/test.h"

#define NOBODY 65534
#define KEY "/run/state/signing.key"
#define DATABASE "/etc/elsewhere/assent.db"
#define DATABASE_SOCKET "/run/postgresql/.s.PGSQL.5432"
#define ABSTRACT_SOCKET "@service"
#define RESOLVER_SOCKET "/run/systemd/resolve/io.systemd.Resolve"

struct setting {
    bool is_root;
    bool lacks_landlock;
    bool has_resolver_socket;
    bool is_confined;
};

static struct seccomp_filters filters;
static struct buffer nss_module;
static pid_t supervisor;
static int inherited_fd = -1;

/* cmocka's assertions would go on with the other tests in a forked child. */
#define or_exit(condition)      \
    do {                        \
        if (!(condition)) {     \
            perror(#condition); \
            _exit(2);           \
        }                       \
    } while (0)

static bool can_open(const char *path, int flags)
{
    AUTO_CLOSE int fd = open(path, flags | O_CLOEXEC, 0600);
    return fd >= 0;
}

static struct sockaddr_un unix_address(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    slice_copy_into(slice_of(name), address.sun_path, sizeof address.sun_path);
    address.sun_path[0] = name[0] == '@' ? '\0' : '/';
    return address;
}

static bool connects_to(const char *name)
{
    const struct sockaddr_un address = unix_address(name);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    return fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0;
}

static bool reads(const char *path)
{
    return can_open(path, O_RDONLY);
}

static bool writes(const char *path)
{
    return can_open(path, O_WRONLY | O_CREAT);
}

static bool reads_of_supervisor(const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", supervisor, name);
    return reads(path);
}

/* None of these harms the supervisor. After `execute` succeeds, nothing is left to return. */
static bool does(const char *deed)
{
    if (strcmp(deed, "signal") == 0) {
        return kill(supervisor, 0) == 0 || tgkill(supervisor, supervisor, 0) == 0;
    }
    if (strcmp(deed, "signal by a descriptor") == 0) {
        return fcntl(socket(AF_INET, SOCK_DGRAM, 0), F_SETOWN, supervisor) == 0;
    }
    if (strcmp(deed, "read limits") == 0) {
        return prlimit(supervisor, RLIMIT_NOFILE, NULL, &(struct rlimit){0}) == 0;
    }
    if (strcmp(deed, "trace") == 0) {
        return ptrace(PTRACE_SEIZE, supervisor, NULL, NULL) == 0;
    }
    if (strcmp(deed, "read an inherited descriptor") == 0) {
        return pread(inherited_fd, &(char){0}, 1, 0) == 1;
    }
    if (strcmp(deed, "fork") == 0) {
        pid_t child = fork();
        if (child == 0) {
            _exit(EXIT_SUCCESS);
        }
        return child > 0;
    }
    execle("/bin/true", "true", (char *)NULL, (char *[]){NULL});
    return errno == ENOENT; /* the call itself must be refused, not only the program be missing */
}

static void *resolve(void *name)
{
    struct addrinfo *found = NULL;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    return getaddrinfo(name, "443", &hints, &found) == 0 ? found : NULL;
}

/* In a thread, as the proxy does it. */
static bool resolves(const char *name)
{
    pthread_t thread;
    void *found = NULL;
    return pthread_create(&thread, NULL, resolve, (void *)name) == 0 &&
           pthread_join(thread, &found) == 0 && found != NULL;
}

static void make_parent(const char *path)
{
    struct error error;
    AUTO_FREE char *copy = strdup(path);
    or_exit(copy != NULL && file_make_folders(dirname(copy), 0755, &error) == STATUS_OK);
}

/* Anybody may use these files and sockets, so a change of user would not do. */
static void put_file(const char *path, struct slice contents)
{
    struct error error;
    make_parent(path);
    or_exit(namespace_write(path, contents, &error) == STATUS_OK && chmod(path, 0777) == 0);
}

static void listen_at(const char *name)
{
    const struct sockaddr_un address = unix_address(name);
    if (name[0] == '/') {
        make_parent(name);
    }
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    or_exit(fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
            listen(fd, 8) == 0 && (name[0] == '@' || chmod(name, 0777) == 0));
}

/* Knows dns.test, and gives it an IPv4 address only. */
static _Noreturn void serve_dns(int fd)
{
    static const uint8_t ANSWER[] = {0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 4};
    static const char QUESTION[] = "\3dns\4test\0\0\1";
    for (;;) {
        uint8_t packet[512] = {0};
        struct sockaddr_in client;
        socklen_t size = sizeof client;
        ssize_t length = recvfrom(fd, packet, 256, 0, (struct sockaddr *)&client, &size);
        or_exit(length > 12);
        packet[2] |= 0x80;
        packet[3] = 0x80;
        if (memcmp(packet + 12, QUESTION, sizeof QUESTION - 1) == 0) {
            packet[7] = 1;
            memcpy(packet + length, ANSWER, sizeof ANSWER);
            length += (ssize_t)sizeof ANSWER;
        }
        sendto(fd, packet, (size_t)length, 0, (struct sockaddr *)&client, size);
    }
}

static void start_dns(void)
{
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(53), .sin_addr.s_addr = inet_addr("127.0.0.53")};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM, 0);
    or_exit(fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &loopback) == 0 &&
            bind(fd, (const struct sockaddr *)&address, sizeof address) == 0);
    if (fork() == 0) {
        if (!confine_die_with(supervisor)) {
            _exit(EXIT_SUCCESS);
        }
        serve_dns(fd);
    }
}

static void install_nss_module(void)
{
    Dl_info libc;
    struct error error;
    struct file_path path;
    or_exit(dladdr(stderr, &libc) != 0);
    or_exit(file_path_format(&path, &error, "%.*s/libnss_compat.so.2",
                             (int)(strrchr(libc.dli_fname, '/') - libc.dli_fname),
                             libc.dli_fname) == STATUS_OK);
    put_file("/run/module.so", buffer_slice(&nss_module));
    or_exit(mount("/run/module.so", path.text, NULL, MS_BIND, NULL) == 0);
}

static void remove_landlock(void)
{
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
    or_exit(seccomp_rule_add(context, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset),
                             0) == 0 &&
            seccomp_load(context) == 0 && landlock_version() == 0);
}

/* Leaves the caller as a job's supervisor is. */
static void make_host(struct setting setting)
{
    struct error error;
    if (!setting.is_root && geteuid() == 0) {
        or_exit(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0 &&
                prctl(PR_SET_DUMPABLE, 1) == 0);
    }
    umask(022);
    supervisor = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    or_exit(namespace_enter(&error) == STATUS_OK && unshare(CLONE_NEWNET) == 0);
    or_exit(mount("etc", "/etc", "tmpfs", 0, NULL) == 0 &&
            mount("run", "/run", "tmpfs", 0, NULL) == 0);
    put_file(KEY, slice_of("key"));
    put_file(DATABASE, slice_of("database"));
    inherited_fd = open(KEY, O_RDONLY);
    listen_at(DATABASE_SOCKET);
    listen_at(ABSTRACT_SOCKET);

    put_file("/etc/nsswitch.conf", slice_of("hosts:\tfiles compat [NOTFOUND=continue] dns\n"));
    put_file("/etc/hosts", slice_of("127.0.0.2 hosts.test\n"));
    put_file("/run/resolver/stub.conf", slice_of("nameserver 127.0.0.53\n"));
    or_exit(symlink("../run/resolver/stub.conf", "/etc/resolv.conf") == 0);
    install_nss_module();
    start_dns();
    if (setting.has_resolver_socket) {
        listen_at(RESOLVER_SOCKET);
    }
    if (setting.lacks_landlock) {
        remove_landlock();
    }
}

static int exit_code_of(pid_t child)
{
    int how = 0;
    return child > 0 && waitpid(child, &how, 0) == child && WIFEXITED(how) ? WEXITSTATUS(how) : 2;
}

typedef bool attempt(const char *argument);

static _Noreturn void be_proxy(struct setting setting, attempt *function, const char *argument)
{
    struct error error;
    const struct owner owner =
        setting.is_root ? (struct owner){NOBODY, NOBODY} : (struct owner){geteuid(), getegid()};
    const struct egress_confinement wanted = {
        .filters = &filters, .owner = owner, .parent = supervisor};
    if (setting.is_confined && (egress_confine_files(&error) != STATUS_OK ||
                                egress_confine(&wanted, &error) != STATUS_OK)) {
        fprintf(stderr, "%s\n", error.message);
        _exit(2);
    }
    _exit(function(argument) ? 0 : 1);
}

static void expect(struct setting setting, attempt *function, const char *argument, bool succeeds)
{
    pid_t host = fork();
    if (host == 0) {
        make_host(setting);
        pid_t proxy = fork();
        if (proxy == 0) {
            be_proxy(setting, function, argument);
        }
        _exit(exit_code_of(proxy));
    }
    int code = exit_code_of(host);
    if (code != (succeeds ? 0 : 1)) {
        fail_test(
            "%s: exit code %d (root %d, without Landlock %d, resolver socket %d, confined %d)",
            argument, code, setting.is_root, setting.lacks_landlock, setting.has_resolver_socket,
            setting.is_confined);
    }
}

/* The control always succeeds. When an ordinary user runs the tests, root's cases cannot be had. */
static void compare(struct setting setting, attempt *function, const char *argument, bool succeeds)
{
    for (int is_root = 0; is_root <= (geteuid() == 0); is_root++) {
        setting.is_root = is_root;
        setting.is_confined = false;
        expect(setting, function, argument, true);
        setting.is_confined = true;
        expect(setting, function, argument, succeeds);
    }
}

static void compare_on_every_host(attempt *function, const char *argument, bool succeeds)
{
    compare((struct setting){0}, function, argument, succeeds);
    compare((struct setting){.lacks_landlock = true, .has_resolver_socket = true}, function,
            argument, succeeds);
}

TEST(the_proxy_reaches_neither_key_nor_database)
{
    compare_on_every_host(reads, KEY, false);
    compare_on_every_host(reads, DATABASE, false);
    compare_on_every_host(connects_to, DATABASE_SOCKET, false);
    compare_on_every_host(does, "read an inherited descriptor", false);
}

TEST(the_proxy_reaches_no_other_process)
{
    compare_on_every_host(reads_of_supervisor, "status", false);
    compare_on_every_host(reads_of_supervisor, "root" KEY, false);
    compare_on_every_host(does, "signal", false);
    compare_on_every_host(does, "signal by a descriptor", false);
    compare_on_every_host(does, "read limits", false);
    compare_on_every_host(does, "trace", false);
}

TEST(the_proxy_starts_nothing_and_writes_nothing)
{
    compare_on_every_host(does, "execute", false);
    compare_on_every_host(does, "fork", false);
    compare_on_every_host(writes, "/etc/hosts", false);
    compare_on_every_host(writes, "/etc/new", false);
}

TEST(abstract_sockets_are_closed_by_the_filter_or_by_landlock)
{
    compare((struct setting){.lacks_landlock = true}, connects_to, ABSTRACT_SOCKET, false);
    compare((struct setting){.has_resolver_socket = true}, connects_to, ABSTRACT_SOCKET,
            landlock_version() < LANDLOCK_WITH_SCOPES);
}

TEST(names_resolve_in_every_way_that_the_host_has)
{
    compare_on_every_host(resolves, "hosts.test", true);
    compare_on_every_host(resolves, "module.test", true);
    compare_on_every_host(resolves, "dns.test", true);
    compare((struct setting){.has_resolver_socket = true}, connects_to, RESOLVER_SOCKET, true);
}

TEST(a_proxy_that_cannot_be_confined_does_not_start)
{
    pid_t child = fork();
    if (child == 0) {
        struct error error;
        struct egress_proxy *proxy = NULL;
        struct authority_certificate none;
        const struct egress_plan as_root = {.job = &(struct sandbox_job){0}, .filters = &filters};
        or_exit(namespace_enter(&error) == STATUS_OK &&
                egress_start(&as_root, &proxy, &error) == STATUS_OK &&
                egress_enter(proxy, &none, &error) == STATUS_OK &&
                egress_await_ready(proxy, &error) == STATUS_SYSTEM &&
                strstr(error.message, "cannot confine the egress proxy: ") != NULL);
        _exit(EXIT_SUCCESS);
    }
    assert_int_equal(exit_code_of(child), EXIT_SUCCESS);
}

static int prepare(__attribute__((unused)) void **state)
{
    struct error error;
    struct file_path module;
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    require(self != NULL);
    assert_ok(file_path_format(&module, &error, "%s/nss_module_shim.so", dirname(self)));
    nss_module = buffer_make(MIB);
    assert_ok(file_read(module.text, &nss_module, &error));
    assert_ok(seccomp_filters_compile(&filters, &error));
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_proxy_reaches_neither_key_nor_database),
        cmocka_unit_test(the_proxy_reaches_no_other_process),
        cmocka_unit_test(the_proxy_starts_nothing_and_writes_nothing),
        cmocka_unit_test(abstract_sockets_are_closed_by_the_filter_or_by_landlock),
        cmocka_unit_test(names_resolve_in_every_way_that_the_host_has),
        cmocka_unit_test(a_proxy_that_cannot_be_confined_does_not_start),
    };
    return cmocka_run_group_tests(tests, prepare, NULL);
}
