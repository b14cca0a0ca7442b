/* A name service module that knows one host. A test puts it in the place of libnss_compat. */
#include <netdb.h>
#include <netinet/in.h>
#include <nss.h>
#include <string.h>

nss_gethostbyname2_r _nss_compat_gethostbyname2_r;

enum nss_status _nss_compat_gethostbyname2_r(const char *name, int family, struct hostent *host,
                                             __attribute__((unused)) char *buffer,
                                             __attribute__((unused)) size_t size,
                                             __attribute__((unused)) int *error, int *host_error)
{
    static char address[] = {127, 0, 0, 3};
    static char *addresses[] = {address, NULL};
    if (family != AF_INET || strcmp(name, "module.test") != 0) {
        *host_error = HOST_NOT_FOUND;
        return NSS_STATUS_NOTFOUND;
    }
    *host = (struct hostent){"module.test", &addresses[1], AF_INET, sizeof address, addresses};
    return NSS_STATUS_SUCCESS;
}
