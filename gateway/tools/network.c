#include "gateway/tools/network.h"

struct sandbox_network tool_network_of(const struct policy_profile *profile)
{
    return (struct sandbox_network){
        .any = profile->network_any,
        .hosts = profile->network_hosts,
        .asks_about_hosts = profile->asks_about_hosts,
        .denied_hosts = profile->denied_hosts,
        .denied_addresses = profile->denied_addresses,
        .inspected_hosts = profile->inspected_hosts,
    };
}
