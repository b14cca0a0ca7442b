#include "sandbox/egress/resolver.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "base/file.h"

#define NSSWITCH "/etc/nsswitch.conf"

/* Not the system's message bus, through which far more than names can be asked for. */
const char *const RESOLVER_PATHS[] = {
    NSSWITCH,
    "/etc/gai.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/mdns.allow",
    "/etc/resolv.conf",
    "/run/avahi-daemon/socket",
    "/run/samba/winbindd/pipe",
    "/run/systemd/resolve/io.systemd.Resolve",
    "/var/lib/libvirt/dnsmasq",
    "/var/lib/sss/pipes/nss",
    "/var/run/avahi-daemon/socket",
    "/var/run/nscd/socket",
    "/var/run/nslcd/socket",
};

const size_t RESOLVER_PATH_COUNT = COUNT_OF(RESOLVER_PATHS);

bool resolver_uses_sockets(void)
{
    for (size_t index = 0; index < RESOLVER_PATH_COUNT; index++) {
        struct stat about;
        if (stat(RESOLVER_PATHS[index], &about) == 0 && S_ISSOCK(about.st_mode)) {
            return true;
        }
    }
    return false;
}

/* As in "files mdns4_minimal [NOTFOUND=return] dns". An action names no module, and loads none. */
static void load_modules_in(char *sources)
{
    static const char SEPARATORS[] = " \t\r:[]";
    char *rest = NULL;
    for (const char *name = strtok_r(sources, SEPARATORS, &rest); name != NULL;
         name = strtok_r(NULL, SEPARATORS, &rest)) {
        struct error ignored;
        struct file_path library;
        bool is_built_in = strcmp(name, "files") == 0 || strcmp(name, "dns") == 0;
        if (!is_built_in &&
            file_path_format(&library, &ignored, "libnss_%s.so.2", name) == STATUS_OK) {
            dlopen(library.text, RTLD_LAZY);
        }
    }
}

void resolver_load_modules(void)
{
    struct error ignored;
    AUTO_BUFFER struct buffer settings = buffer_make(MIB);
    if (file_read(NSSWITCH, &settings, &ignored) != STATUS_OK) {
        return;
    }
    char *rest = settings.data;
    for (char *line = strsep(&rest, "\n"); line != NULL; line = strsep(&rest, "\n")) {
        line += strspn(line, " \t");
        if (slice_starts_with(slice_of(line), "hosts")) {
            load_modules_in(line + strlen("hosts"));
        }
    }
}
