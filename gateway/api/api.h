/* The REST handlers, by the file that holds them. gateway/api/routes.c says who may call each. */
#pragma once

#include "gateway/http/request.h"

#define API_COMMENT_LIMIT 4096 /* characters; web-ui/parts/comment.js has the same */

/* submit.c */
request_step api_submit, api_submit_plan, api_edit, api_explain;

/* drafts.c, draft_calls.c, draft_looks.c */
request_step api_list_drafts, api_show_draft, api_stop_draft, api_discard_draft;
request_step api_draft_calls, api_draft_hosts;
request_step api_look, api_look_changes, api_look_patch, api_look_file;

/* interpreters.c, upload.c */
request_step api_list_interpreters, api_end_interpreter, api_upload;

/* actions.c */
request_step api_show, api_artifact, api_request_body, api_receipt;

/* changes.c */
request_step api_changes, api_patch, api_changed_file;

/* activity.c, activity_csv.c, similar_actions.c, statistics.c, inbox.c, events.c, policy_history.c
 */
request_step api_list, api_list_as_csv, api_activity, api_repeats, api_statistics;
request_step api_inbox, api_events, api_policy_history;

/* principals.c, groups.c */
request_step api_list_principals, api_add_principal, api_change_principal, api_rotate_principal;
request_step api_list_groups, api_names;

/* votes.c */
request_step api_approve, api_reject, api_refuse_approval, api_refuse_rejection;
request_step api_challenge;

/* cancel_claim.c */
request_step api_cancel, api_claim, api_report;

/* me.c, policy.c, grants.c, freeze.c */
request_step api_me;
request_step api_policy;
request_step api_list_grants, api_revoke_grant;
request_step api_list_freezes, api_freeze, api_thaw;

/* session.c, oidc.c, password.c, passkeys.c, invites.c */
request_step api_session_options, api_offer_sign_in, api_sign_in, api_session, api_sign_out;
request_step api_oidc_start, api_oidc_return;
request_step api_set_password;
request_step api_list_passkeys, api_offer_enrolment, api_enrol_passkey, api_remove_passkey;
request_step api_invite;

/* audit.c */
request_step api_checkpoint, api_consistency, api_key, api_export;

/* chat.c, deliveries.c */
request_step api_chat;
request_step api_list_channels, api_retry_channel, api_drop_channel;
request_step api_list_deliveries, api_retry_delivery;

/* openai.c, ../openapi/openapi.c */
request_step api_list_tools, api_openapi;

/* health.c, metrics.c */
request_step api_metrics, api_health, api_readiness;
