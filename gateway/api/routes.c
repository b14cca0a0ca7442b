#include "gateway/api/routes.h"

#include "gateway/api/api.h"
#include "gateway/api/dashboard.h"
#include "gateway/mcp/server/server.h"

#define READERS (ROLE_AGENT | ROLES_OF_PEOPLE) /* an agent sees only what is its own */
#define SEARCH "status agent tool person approved approved_by rejected_by parent q from to"

const struct route ROUTES[] = {
    {"GET", "/", ROUTE_PUBLIC, dashboard_page, "agent tool", NULL},
    {"GET", "/sign-in", ROUTE_PUBLIC, dashboard_page, NULL, NULL},
    {"GET", "/actions/{id}", ROUTE_PUBLIC, dashboard_page, NULL, NULL},
    {"GET", "/drafts", ROUTE_PUBLIC, dashboard_page, NULL, NULL},
    {"GET", "/drafts/{id}", ROUTE_PUBLIC, dashboard_page, NULL, NULL},
    {"GET", "/activity", ROUTE_PUBLIC, dashboard_page, SEARCH, NULL},
    {"GET", "/audit", ROUTE_PUBLIC, dashboard_page, "action", NULL},
    {"GET", "/policy", ROUTE_PUBLIC, dashboard_page, "record", NULL},
    {"GET", "/admin", ROUTE_PUBLIC, dashboard_page, "tab", NULL},
    {"GET", "/account", ROUTE_PUBLIC, dashboard_page, NULL, NULL},
    {"GET", "/assets/{version}/{folder}/{name}", ROUTE_PUBLIC, dashboard_asset, NULL, NULL},

    {"POST", "/v1/actions", ROLE_AGENT, api_submit, "wait output", NULL},
    {"GET", "/v1/actions", READERS, api_list, SEARCH " limit cursor view", NULL},
    {"GET", "/v1/actions.csv", READERS, api_list_as_csv, SEARCH, NULL},
    {"GET", "/v1/actions/{id}", READERS, api_show, "wait unfold output view", NULL},
    {"POST", "/v1/actions/{id}/approve", ROLE_APPROVER, api_approve, "view", api_refuse_approval},
    {"POST", "/v1/actions/{id}/reject", ROLE_APPROVER, api_reject, "view", api_refuse_rejection},
    {"POST", "/v1/actions/{id}/challenge", ROLE_APPROVER, api_challenge, NULL, NULL},
    {"POST", "/v1/actions/{id}/edit", ROLE_APPROVER, api_edit, "view", NULL},
    {"POST", "/v1/actions/{id}/cancel", ROUTE_ANY_TOKEN, api_cancel, "view", NULL},
    {"POST", "/v1/actions/{id}/claim", ROLE_AGENT, api_claim, NULL, NULL},
    {"POST", "/v1/actions/{id}/result", ROLE_AGENT, api_report, NULL, NULL},
    {"GET", "/v1/actions/{id}/artifacts/{name}", READERS, api_artifact, NULL, NULL},
    {"GET", "/v1/actions/{id}/body", READERS, api_request_body, NULL, NULL},
    {"GET", "/v1/actions/{id}/changes", READERS, api_changes, "part limit cursor unfold", NULL},
    {"GET", "/v1/actions/{id}/patch", READERS, api_patch, "part path unfold", NULL},
    {"GET", "/v1/actions/{id}/file", READERS, api_changed_file, "part path side unfold", NULL},
    {"GET", "/v1/actions/{id}/receipt", READERS, api_receipt, NULL, NULL},
    {"GET", "/v1/actions/{id}/repeats", READERS, api_repeats, NULL, NULL},

    {"POST", "/v1/plans", ROLE_AGENT, api_submit_plan, "wait", NULL},
    {"GET", "/v1/plans/{id}", READERS, api_show, "wait view", NULL},
    {"POST", "/v1/plans/{id}/approve", ROLE_APPROVER, api_approve, NULL, api_refuse_approval},
    {"POST", "/v1/plans/{id}/reject", ROLE_APPROVER, api_reject, NULL, api_refuse_rejection},
    {"POST", "/v1/plans/{id}/cancel", ROUTE_ANY_TOKEN, api_cancel, NULL, NULL},

    {"GET", "/v1/drafts", READERS, api_list_drafts, NULL, NULL},
    {"DELETE", "/v1/drafts/{name}", ROUTE_ANY_TOKEN, api_discard_draft, "agent", NULL},
    {"GET", "/v1/drafts/{name}", ROLES_OF_PEOPLE, api_show_draft, "agent", NULL},
    {"POST", "/v1/drafts/{name}/stop", ROUTE_ANY_TOKEN, api_stop_draft, "agent", NULL},
    {"GET", "/v1/drafts/{name}/calls", ROLES_OF_PEOPLE, api_draft_calls,
     "agent kind failed limit cursor", NULL},
    {"GET", "/v1/drafts/{name}/hosts", ROLES_OF_PEOPLE, api_draft_hosts, "agent", NULL},
    {"POST", "/v1/drafts/{name}/looks", ROLES_OF_PEOPLE, api_look, "agent", NULL},
    {"GET", "/v1/drafts/{name}/looks/{look}/changes", ROLES_OF_PEOPLE, api_look_changes,
     "part limit cursor", NULL},
    {"GET", "/v1/drafts/{name}/looks/{look}/patch", ROLES_OF_PEOPLE, api_look_patch, "part path",
     NULL},
    {"GET", "/v1/drafts/{name}/looks/{look}/file", ROLES_OF_PEOPLE, api_look_file, "part path side",
     NULL},
    {"GET", "/v1/actions/{id}/calls", ROLES_OF_PEOPLE, api_draft_calls, "kind failed limit cursor",
     NULL},
    {"GET", "/v1/actions/{id}/hosts", ROLES_OF_PEOPLE, api_draft_hosts, NULL, NULL},

    {"GET", "/v1/interpreters", READERS, api_list_interpreters, NULL, NULL},
    {"DELETE", "/v1/interpreters/{name}", ROUTE_ANY_TOKEN, api_end_interpreter, "agent draft",
     NULL},
    {"PUT", "/v1/interpreters/{name}/variables/{variable}", ROLE_AGENT | ROUTE_STREAMS_BODY,
     api_upload, "wait reason conversation on_behalf_of draft workspace", NULL},

    {"GET", "/v1/events", READERS, api_events, "after", NULL},
    {"GET", "/v1/inbox", ROLES_OF_PEOPLE, api_inbox, "show agent tool order limit cursor", NULL},
    {"GET", "/v1/stats", ROLES_OF_PEOPLE, api_statistics, "from to agent tool steps", NULL},
    {"GET", "/v1/activity", ROLES_OF_PEOPLE, api_activity, NULL, NULL},
    {"GET", "/v1/policy/history", ROLES_OF_PEOPLE, api_policy_history, "limit cursor", NULL},

    {"GET", "/v1/names", ROLES_OF_PEOPLE, api_names, NULL, NULL},
    {"GET", "/v1/groups", ROLE_ADMIN, api_list_groups, NULL, NULL},
    {"GET", "/v1/agents", ROLE_ADMIN, api_list_principals, NULL, NULL},
    {"POST", "/v1/agents", ROLE_ADMIN, api_add_principal, NULL, NULL},
    {"POST", "/v1/agents/{name}", ROLE_ADMIN, api_change_principal, NULL, NULL},
    {"POST", "/v1/agents/{name}/rotate", ROLE_ADMIN, api_rotate_principal, NULL, NULL},
    {"GET", "/v1/users", ROLE_ADMIN, api_list_principals, NULL, NULL},
    {"POST", "/v1/users", ROLE_ADMIN, api_add_principal, NULL, NULL},
    {"POST", "/v1/users/{name}", ROLE_ADMIN, api_change_principal, NULL, NULL},
    {"POST", "/v1/users/{name}/rotate", ROLE_ADMIN, api_rotate_principal, NULL, NULL},

    {"POST", "/mcp", ROLE_AGENT, mcp_serve, "on_behalf_of draft workspace", NULL},
    {"GET", "/v1/me", ROUTE_ANY_TOKEN, api_me, NULL, NULL},
    {"GET", "/v1/tools", ROLE_AGENT, api_list_tools, "format output", NULL},
    {"POST", "/v1/explain", READERS, api_explain, NULL, NULL},
    {"GET", "/v1/policy", ROLES_OF_PEOPLE, api_policy, "record", NULL},

    {"GET", "/v1/session/options", ROUTE_PUBLIC, api_session_options, NULL, NULL},
    {"POST", "/v1/session/challenge", ROUTE_PUBLIC, api_offer_sign_in, NULL, NULL},
    {"POST", "/v1/session", ROUTE_PUBLIC, api_sign_in, NULL, NULL},
    {"GET", "/v1/session", ROUTE_ANY_TOKEN, api_session, NULL, NULL},
    {"DELETE", "/v1/session", ROUTE_ANY_TOKEN, api_sign_out, NULL, NULL},
    {"GET", "/v1/session/oidc", ROUTE_PUBLIC, api_oidc_start, "next", NULL},
    {"GET", "/v1/session/oidc/callback", ROUTE_PUBLIC, api_oidc_return, "code state iss *", NULL},
    {"POST", "/v1/me/password", ROUTE_ANY_TOKEN, api_set_password, NULL, NULL},
    {"GET", "/v1/me/passkeys", ROUTE_ANY_TOKEN, api_list_passkeys, NULL, NULL},
    {"POST", "/v1/me/passkeys", ROUTE_ANY_TOKEN, api_enrol_passkey, NULL, NULL},
    {"POST", "/v1/me/passkeys/challenge", ROUTE_ANY_TOKEN, api_offer_enrolment, NULL, NULL},
    {"DELETE", "/v1/me/passkeys/{id}", ROUTE_ANY_TOKEN, api_remove_passkey, NULL, NULL},
    {"POST", "/v1/users/{name}/invite", ROLE_ADMIN, api_invite, NULL, NULL},

    {"GET", "/v1/grants", READERS, api_list_grants, NULL, NULL},
    {"POST", "/v1/grants/{id}/revoke", ROLE_APPROVER | ROLE_ADMIN, api_revoke_grant, NULL, NULL},
    {"GET", "/v1/freeze", ROLES_OF_PEOPLE, api_list_freezes, NULL, NULL},
    {"POST", "/v1/freeze", ROLE_ADMIN, api_freeze, NULL, NULL},
    {"POST", "/v1/thaw", ROLE_ADMIN, api_thaw, NULL, NULL},

    {"GET", "/v1/audit/checkpoint", ROUTE_ANY_TOKEN, api_checkpoint, NULL, NULL},
    {"GET", "/v1/audit/consistency", ROUTE_ANY_TOKEN, api_consistency, "old_size", NULL},
    {"GET", "/v1/audit/key", ROUTE_ANY_TOKEN, api_key, NULL, NULL},
    {"GET", "/v1/audit/export", ROLE_AUDITOR, api_export, "from to", NULL},

    {"POST", "/v1/chat/{channel}", ROUTE_PUBLIC, api_chat, NULL, NULL},
    {"GET", "/v1/channels", ROLE_ADMIN, api_list_channels, NULL, NULL},
    {"POST", "/v1/channels/{name}/retry", ROLE_ADMIN, api_retry_channel, NULL, NULL},
    {"POST", "/v1/channels/{name}/drop", ROLE_ADMIN, api_drop_channel, NULL, NULL},
    {"GET", "/v1/deliveries", ROLE_ADMIN, api_list_deliveries, "status channel limit cursor", NULL},
    {"POST", "/v1/deliveries/{id}/retry", ROLE_ADMIN, api_retry_delivery, NULL, NULL},

    {"GET", "/openapi.json", ROUTE_PUBLIC, api_openapi, NULL, NULL},
    {"GET", "/healthz", ROUTE_PUBLIC, api_health, NULL, NULL},
    {"GET", "/readyz", ROUTE_PUBLIC, api_readiness, NULL, NULL},
    {"GET", "/metrics", ROLES_OF_PEOPLE | ROUTE_MONITORS, api_metrics, NULL, NULL},
};

_Static_assert(COUNT_OF(ROUTES) <= ROUTES_LIMIT, "raise ROUTES_LIMIT");
const size_t ROUTE_COUNT = COUNT_OF(ROUTES);
