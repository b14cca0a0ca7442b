/* Every command. main.c lists them for help, in groups. */
#pragma once

#include "gateway/cli/cli.h"

extern const struct cli_command COMMAND_INIT;
extern const struct cli_command COMMAND_SERVE;
extern const struct cli_command COMMAND_DOCTOR;
extern const struct cli_command COMMAND_AGENT_ADD;
extern const struct cli_command COMMAND_AGENT_SET;
extern const struct cli_command COMMAND_AGENT_LIST;
extern const struct cli_command COMMAND_AGENT_ROTATE;
extern const struct cli_command COMMAND_AGENT_DISABLE;
extern const struct cli_command COMMAND_AGENT_ENABLE;
extern const struct cli_command COMMAND_USER_ADD;
extern const struct cli_command COMMAND_USER_SET;
extern const struct cli_command COMMAND_USER_INVITE;
extern const struct cli_command COMMAND_USER_LINK;
extern const struct cli_command COMMAND_USER_LIST;
extern const struct cli_command COMMAND_USER_ROTATE;
extern const struct cli_command COMMAND_USER_DISABLE;
extern const struct cli_command COMMAND_USER_ENABLE;
extern const struct cli_command COMMAND_AUDIT_KEY;
extern const struct cli_command COMMAND_AUDIT_CHECKPOINT;
extern const struct cli_command COMMAND_AUDIT_EXPORT;
extern const struct cli_command COMMAND_AUDIT_TAIL;
extern const struct cli_command COMMAND_AUDIT_ROTATE;
extern const struct cli_command COMMAND_AUDIT_ERASE;
extern const struct cli_command COMMAND_AUDIT_HOLD;
extern const struct cli_command COMMAND_AUDIT_HOLDS;
extern const struct cli_command COMMAND_AUDIT_RELEASE;
extern const struct cli_command COMMAND_BACKUP;
extern const struct cli_command COMMAND_RESTORE;
extern const struct cli_command COMMAND_MIGRATE;
extern const struct cli_command COMMAND_NOTIFY_TEST;
extern const struct cli_command COMMAND_POLICY_REPLAY;
extern const struct cli_command COMMAND_POLICY_SUGGEST;

extern const struct cli_command COMMAND_POLICY_CHECK;
extern const struct cli_command COMMAND_POLICY_EXPLAIN;
extern const struct cli_command COMMAND_POLICY_TEST;
extern const struct cli_command COMMAND_AUDIT_VERIFY;
extern const struct cli_command COMMAND_AUDIT_REPORT;

extern const struct cli_command COMMAND_HOOK;
extern const struct cli_command COMMAND_MCP;
extern const struct cli_command COMMAND_PYTHON;
extern const struct cli_command COMMAND_SHELL;
extern const struct cli_command COMMAND_DRAFT_LIST;
extern const struct cli_command COMMAND_DRAFT_SHOW;
extern const struct cli_command COMMAND_DRAFT_SUBMIT;
extern const struct cli_command COMMAND_DRAFT_UPDATE;
extern const struct cli_command COMMAND_DRAFT_STOP;
extern const struct cli_command COMMAND_DRAFT_DISCARD;

extern const struct cli_command COMMAND_QUEUE;
extern const struct cli_command COMMAND_SHOW;
extern const struct cli_command COMMAND_APPROVE;
extern const struct cli_command COMMAND_REJECT;
extern const struct cli_command COMMAND_EDIT;
extern const struct cli_command COMMAND_CANCEL;
extern const struct cli_command COMMAND_GRANT_LIST;
extern const struct cli_command COMMAND_GRANT_REVOKE;
extern const struct cli_command COMMAND_INTERPRETER_LIST;
extern const struct cli_command COMMAND_INTERPRETER_END;
extern const struct cli_command COMMAND_FREEZE;
extern const struct cli_command COMMAND_THAW;
