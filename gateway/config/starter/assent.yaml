# The gateway's settings. Every key is optional; a change takes a restart.

# listen: 127.0.0.1:8470

# To listen beyond loopback, serve HTTPS, or name the proxy that does. See docs/operating/https.md.
# tls: {certificate: fullchain.pem, key: privkey.pem}
# trusted_proxies: [10.0.0.7]

# Where people reach the gateway, for the links that it hands out.
# public_url: https://assent.example.com

# A JSON object for each line of the log and each request. See docs/operating/monitoring.md.
# log_format: json

# Addresses that may read /metrics without a user's token.
# metrics_from: [127.0.0.1]

# database: assent.db

# Erase the content of actions that ended this long ago. See docs/operating/retention.md.
# retention: 400d

# Encrypt the signing key, from its next rotation on. See docs/operating/audit.md.
# key_passphrase: {env: ASSENT_KEY_PASSPHRASE}

# Sandboxes that run at once. The default is twice the number of cores.
# concurrent_runs: 4

# Where approvers are asked, and other programs are told.
# See docs/guides/chat.md and docs/guides/webhooks.md.
# notify:
#   - {name: siem, type: webhook, url: "https://hooks.example.com/a", secret: {env: HOOK_SECRET}}
#   - {name: ops, type: slack, team: T0123, channel: C0123,
#      token: {env: SLACK_TOKEN}, signing_secret: {file: slack.secret}}

# Headers that http_request adds on the way out, and that agents never see.
# secrets:
#   - {name: billing, hosts: [api.example.com], header: Authorization, value: {env: BILLING_AUTH}}

# MCP servers whose tools agents reach as SERVER__TOOL, under the policy.
# See docs/guides/mcp-proxy.md.
# mcp_servers:
#   github: {url: "https://mcp.example.com/mcp", headers: {Authorization: {env: GITHUB_AUTH}}}
#   files: {command: [mcp-server-filesystem, /srv/shared]}

# Outside checkers, which a profile lists under `verifiers`. See docs/guides/verifiers.md.
# verifiers:
#   scanner: {url: "https://scan.example.com/check", secret: {env: SCAN_SECRET}, timeout: 10s}

# How people sign in to the dashboard. Single sign-on needs public_url.
# See docs/operating/sign-in.md.
# sign_in:
#   session_expires: 12h
#   oidc:
#     issuer: https://login.example.com
#     client_id: assent
#     client_secret: {env: ASSENT_OIDC_SECRET}
#     roles: {approver: [platform], auditor: [compliance], admin: [assent-admins]}

# Hold each change of policy.yaml until these people have approved it.
# governed_policy: {groups: [security], quorum: 2, expires: 24h}
