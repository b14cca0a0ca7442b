#include "gateway/http/browser.h"

#include <inttypes.h>

#define MOST_WAITING 32
#define COOKIE_LIMIT (4 * KIB)

static bool is_secure(const struct request *request)
{
    const struct site *site = &request->parts->auth->site;
    return site->origin.text[0] != '\0' ? site->is_https : request->remote.is_https;
}

/* With the prefix, a browser lets no sibling domain and no plain HTTP page set the cookie. */
static const char *name_of(const struct request *request, enum browser_cookie cookie)
{
    static const char *const plain[] = {"assent_session", "assent_oidc"};
    static const char *const secure[] = {"__Host-assent_session", "__Host-assent_oidc"};
    return is_secure(request) ? secure[cookie] : plain[cookie];
}

const char *browser_cookie(const struct request *request, enum browser_cookie cookie)
{
    return MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND,
                                       name_of(request, cookie));
}

enum status browser_set_cookie(struct request *request, enum browser_cookie cookie,
                               const char *value, int64_t life_ms, struct error *error)
{
    /* Lax, because people arrive by links in chat and by the provider's redirect. */
    AUTO_BUFFER struct buffer line = buffer_make(COOKIE_LIMIT);
    buffer_printf(&line, "%s=%s; Path=/; Max-Age=%" PRId64 "; HttpOnly; SameSite=Lax%s",
                  name_of(request, cookie), value, (life_ms + SECOND_MS - 1) / SECOND_MS,
                  is_secure(request) ? "; Secure" : "");
    TRY(buffer_check(&line, error));
    return request_add_header(request, MHD_HTTP_HEADER_SET_COOKIE, line.data, error);
}

enum status browser_check_origin(const struct request *request, struct error *error)
{
    /* Browsers name the origin of every request that is not a GET; other clients need not. */
    const char *origin = request_header(request, MHD_HTTP_HEADER_ORIGIN);
    const struct site *site = &request->parts->auth->site;
    struct slice host = slice_of(request_header(request, MHD_HTTP_HEADER_HOST));
    if (origin == NULL ||
        origin_is_of_site(site, slice_of(origin), request->remote.is_https, host)) {
        return STATUS_OK;
    }
    return fail(error, STATUS_FORBIDDEN,
                "this request comes from a page of another origin; open Assent at %s, or set "
                "`public_url` to where people open it",
                request->parts->url);
}

enum status browser_check_csrf(const struct request *request, struct error *error)
{
    TRY(browser_check_origin(request, error));
    struct slice token = slice_of(request_header(request, "X-CSRF-Token"));
    if (!ticket_secret_is(&request->session.csrf_token, token)) {
        return fail(error, STATUS_FORBIDDEN,
                    "send the `csrf_token` of GET /v1/session as the X-CSRF-Token header");
    }
    return STATUS_OK;
}

enum status browser_check_session(const struct request *request, struct error *error)
{
    if (!request->session.is_open) {
        return fail(error, STATUS_CONFLICT,
                    "this route takes a session's cookie, not a bearer token; sign in first");
    }
    return STATUS_OK;
}

struct sign_in browser_sign_in(const struct request *request, enum sign_in_method method)
{
    return (struct sign_in){
        .method = method,
        .replaced = hash_of(slice_of(browser_cookie(request, COOKIE_SESSION))),
        .address = host_of_address(&request->remote.address),
    };
}

static void work_in_lane(void *context)
{
    struct request *request = context;
    struct error error;
    enum status status = request_do_work(request, &error);
    request->lane->waiting--;
    request_resume(request, status, &error);
}

enum status browser_work(struct request *request, struct auth_lane *lane, request_step *work,
                         request_step *then, struct error *error)
{
    request->lane = lane;
    request->work = work;
    request->task = (struct worker_task){.run = work_in_lane, .context = request};
    TRY(request_pause(request, then, error));
    enum status status =
        lane->waiting++ < MOST_WAITING
            ? workers_send(lane->workers, &request->task, error)
            : fail(error, STATUS_UNAVAILABLE, "too many people are signing in; try again shortly");
    if (status != STATUS_OK) {
        lane->waiting--;
        request_resume(request, status, error);
    }
    return STATUS_OK;
}
