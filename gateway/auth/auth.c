#include "gateway/auth/auth.h"

#define TRIES_FOR_A_NAME 5
#define NAME_REST_MS MINUTE_MS
#define TRIES_FOR_AN_ADDRESS 30
#define ADDRESS_REST_MS (2 * SECOND_MS)
#define ENROLMENTS 50
#define ENROLMENT_REST_MS HOUR_MS
#define LOGGED_REFUSALS 30
#define LOG_REST_MS (5 * MINUTE_MS)
#define IPV6_NETWORK_BYTES 8

static enum status start_provider(const struct config *config, struct auth *auth,
                                  struct error *error)
{
    const struct oidc_settings *oidc = &config->sign_in.oidc;
    if (config->public_url == NULL) {
        return fail(error, STATUS_INVALID,
                    "`sign_in.oidc` needs `public_url`, to which the provider sends people back");
    }
    TRY(oidc_provider_new(oidc, config->public_url, &auth->provider, error));
    return workers_start(&auth->fetching.workers, error);
}

enum status auth_start(const struct config *config, uint16_t port, struct auth **auth,
                       struct error *error)
{
    struct auth *started = calloc(1, sizeof *started);
    if (started == NULL) {
        return fail_memory(error);
    }
    *auth = started;
    started->settings = &config->sign_in;
    TRY(origin_describe_site(config->public_url, config->listen.is_https, port, &started->site,
                             error));
    TRY(throttle_start(&started->names, TRIES_FOR_A_NAME, NAME_REST_MS, error));
    TRY(throttle_start(&started->addresses, TRIES_FOR_AN_ADDRESS, ADDRESS_REST_MS, error));
    TRY(throttle_start(&started->enrolments, ENROLMENTS, ENROLMENT_REST_MS, error));
    TRY(throttle_start(&started->records, LOGGED_REFUSALS, LOG_REST_MS, error));
    TRY(workers_start(&started->hashing.workers, error));
    return sign_in_offers(started->settings, SIGN_IN_OIDC) ? start_provider(config, started, error)
                                                           : STATUS_OK;
}

void auth_stop(struct auth *auth)
{
    if (auth->hashing.workers != NULL) {
        workers_stop(auth->hashing.workers);
    }
    if (auth->fetching.workers != NULL) {
        workers_stop(auth->fetching.workers);
    }
    oidc_provider_free(auth->provider);
    free(auth);
}

bool auth_may_log(struct auth *auth, const char *topic)
{
    bool may = throttle_take(&auth->records, slice_of(topic), clock_steady_ms()) == 0;
    auth->unlogged += !may;
    return may;
}

enum status auth_refuse(struct auth *auth, struct transaction *transaction,
                        const struct sign_in *sign_in, enum status status, struct error *error)
{
    /* Each person has an allowance, so that a flood of unknown names hides no attack on one. */
    if (!status_is_fault(status) && auth_may_log(auth, sign_in->person.text)) {
        struct error cause = *error;
        TRY(session_log_refusal(transaction, sign_in, cause.message, auth->unlogged, error));
        auth->unlogged = 0;
    }
    return status;
}

/* Whoever has one IPv6 address has a whole network of them. */
static struct host network_of(const struct host *address)
{
    if (strchr(address->name, ':') == NULL) {
        return *address;
    }
    struct host_address network = address->address;
    memset(network.bytes + IPV6_NETWORK_BYTES, 0, sizeof network.bytes - IPV6_NETWORK_BYTES);
    return host_of_address(&network);
}

enum status auth_take_try(struct auth *auth, const struct host *address, const char *name,
                          int64_t *retry_after_ms, struct error *error)
{
    struct host network = network_of(address);
    int64_t now_ms = clock_steady_ms();
    *retry_after_ms = throttle_take(&auth->addresses, slice_of(network.name), now_ms);
    if (*retry_after_ms == 0 && name != NULL) {
        *retry_after_ms = throttle_take(&auth->names, slice_of(name), now_ms);
    }
    if (*retry_after_ms > 0) {
        return fail(error, STATUS_THROTTLED, "too many failed tries; try again in %s",
                    clock_format_span(*retry_after_ms + SECOND_MS - 1).text);
    }
    return STATUS_OK;
}

void auth_refund_try(struct auth *auth, const struct host *address, const char *name)
{
    struct host network = network_of(address);
    throttle_refund(&auth->addresses, slice_of(network.name));
    if (name != NULL) {
        throttle_refund(&auth->names, slice_of(name));
    }
}
