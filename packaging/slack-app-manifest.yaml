# Paste this at https://api.slack.com/apps (Create New App, From a manifest), after changing
# request_url: your public_url, then /v1/chat/, then the channel's name in assent.yaml.
display_information:
  name: Assent
  description: Approve or reject what AI agents ask to do.
features:
  bot_user:
    display_name: Assent
    always_online: false
oauth_config:
  scopes:
    bot:
      - chat:write
settings:
  interactivity:
    is_enabled: true
    request_url: https://assent.example.com/v1/chat/ops
  org_deploy_enabled: false
  socket_mode_enabled: false
  token_rotation_enabled: false
