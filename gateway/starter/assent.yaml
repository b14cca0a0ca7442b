# The gateway's settings. Every key is optional; a change takes a restart.

# listen: 127.0.0.1:8470

# Where people reach the gateway, for the links that it hands out.
# public_url: https://assent.example.com

# database: assent.db

# Sandboxes that run at once. The default is twice the number of cores.
# concurrent_runs: 4

# Where approvers are asked, and other programs are told. See docs/chat.md and docs/webhooks.md.
# notify:
#   - {name: siem, type: webhook, url: "https://hooks.example.com/a", secret: {env: HOOK_SECRET}}
#   - {name: ops, type: slack, team: T0123, channel: C0123,
#      token: {env: SLACK_TOKEN}, signing_secret: {file: slack.secret}}

# Headers that http_request adds on the way out, and that agents never see.
# secrets:
#   - {name: billing, hosts: [api.example.com], header: Authorization, value: {env: BILLING_AUTH}}

# MCP servers whose tools agents reach as SERVER__TOOL, under the policy. See docs/mcp-proxy.md.
# mcp_servers:
#   github: {url: "https://mcp.example.com/mcp", headers: {Authorization: {env: GITHUB_AUTH}}}
#   files: {command: [mcp-server-filesystem, /srv/shared]}

# How people sign in to the dashboard. Single sign-on needs public_url; see docs/identity.md.
# sign_in:
#   session_expires: 12h
#   oidc:
#     issuer: https://login.example.com
#     client_id: assent
#     client_secret: {env: ASSENT_OIDC_SECRET}
#     roles: {approver: [platform], auditor: [compliance], admin: [assent-admins]}

# Hold each change of policy.yaml until these people have approved it.
# governed_policy: {groups: [security], quorum: 2, expires: 24h}
