name: approval
description: An expense is screened by a webhook, and a large one waits for a person.
initial: screening

states:
  screening:
    hook: screen
    timeout: { after: 10m, event: escalate }
  waiting:
    # Short, so that you can watch it happen. A real one might be 3d.
    timeout: { after: 20s, event: expire }
  approved: { terminal: true }
  rejected: { terminal: true }
  expired: { terminal: true }

# Only the webhook and the timeout may send these.
events:
  pass: { internal: true }
  escalate: { internal: true }
  expire: { internal: true }

transitions:
  - { from: screening, event: pass, to: approved }
  - { from: screening, event: escalate, to: waiting }
  - { from: waiting, event: approve, to: approved }
  - { from: waiting, event: reject, to: rejected }
  - { from: waiting, event: expire, to: expired }

hooks:
  screen:
    url: http://127.0.0.1:${SCREENER_PORT:-7072}/screen
    secret: ${WEBHOOK_SECRET}
    onFailure: escalate
