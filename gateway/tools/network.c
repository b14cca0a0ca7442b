#include "gateway/tools/network.h"

#include <pthread.h>

#include "base/file.h"

static struct file_path authorities; /* empty: the system's */

/* The executor has neither our environment nor our working folder. */
static void locate_authorities(void)
{
    const char *named = getenv("SSL_CERT_FILE");
    AUTO_FREE char *folder = get_current_dir_name();
    struct error ignored;
    if (slice_of(named).length > 0 && file_path_resolve(&authorities, folder == NULL ? "" : folder,
                                                        named, &ignored) != STATUS_OK) {
        authorities = (struct file_path){"/dev/null"};
    }
}

struct sandbox_network tool_network_of(const struct policy_profile *profile)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, locate_authorities);
    return (struct sandbox_network){
        .authorities = authorities.text[0] == '\0' ? NULL : authorities.text,
        .any = profile->network_any,
        .hosts = profile->network_hosts,
        .asks_about_hosts = profile->asks_about_hosts,
        .denied_hosts = profile->denied_hosts,
        .denied_addresses = profile->denied_addresses,
        .inspected_hosts = profile->inspected_hosts,
    };
}
