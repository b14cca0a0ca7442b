/* Telling a service manager how the gateway is doing, by the protocol of sd_notify(3). */
#pragma once

/* Such as "READY=1". Does nothing unless NOTIFY_SOCKET is set. */
void systemd_notify(const char *news);
