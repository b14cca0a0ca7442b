#include "gateway/systemd.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/slice.h"

void systemd_notify(const char *news)
{
    struct slice name = slice_of(getenv("NOTIFY_SOCKET"));
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (name.length == 0 || !slice_copy_into(name, address.sun_path, sizeof address.sun_path)) {
        return;
    }
    if (address.sun_path[0] == '@') {
        address.sun_path[0] = '\0';
    }
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + name.length);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, news, strlen(news), 0, (struct sockaddr *)&address, size) < 0) {
        log_warning("cannot tell the service manager %s: %s", news, strerror(errno));
    }
}
