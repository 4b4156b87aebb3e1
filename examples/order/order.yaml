name: order
description: An order is paid by its due date, in up to three tries, and refunded if it is cancelled.
initial: placed
data: { tries: 0 }
secrets: [card]
states:
  placed:
    timers:
      remind: { every: 10s, event: nudge } # Short, so that you can watch. A real one might be 2d.
      due: { at: data.dueDate, event: expire }
  review: { stable: true }
  charging: { hook: charge, enter: { set: { tries: data.tries + 1 } }, defer: [cancel] }
  declined: { timers: { pause: { after: 2s, event: again } } }
  unpaid: { stable: true }
  paid: { stable: true }
  refunding: { hook: refund }
  shipped: { terminal: true }
  expired: { terminal: true }
  cancelled: { terminal: true }
events:
  extend: { accepts: { dueDate: timestamp } }
  nudge: &internal { internal: true }
  expire: *internal
  charged: *internal
  refused: *internal
  again: *internal
  refunded: *internal
transitions:
  - { from: placed, event: nudge, hook: remind }
  - { from: placed, event: extend, to: placed }
  - { from: placed, event: expire, to: expired }
  - { from: placed, event: pay, to: review, guard: data.amount > 1000 }
  - { from: placed, event: pay, to: charging }
  - { from: review, event: approve, to: charging }
  - { from: charging, event: charged, to: paid }
  - { from: charging, event: refused, to: declined, guard: data.tries < 3 }
  - { from: charging, event: refused, to: unpaid }
  - { from: declined, event: again, to: charging }
  - { from: paid, event: ship, to: shipped }
  - { from: "*", event: cancel, to: refunding }
  - { from: refunding, event: refunded, to: cancelled }
hooks:
  remind:
    url: http://127.0.0.1:${SHOP_PORT:-7072}/reminders
    body: { order: id, due: data.dueDate }
  charge:
    url: http://127.0.0.1:${SHOP_PORT:-7072}/charges
    body: { cents: round(data.amount * 100), currency: "'usd'", card: data.card }
    save: { paymentId: answer.id }
    onSuccess: charged
    onStatus: { 202: charged, 402: refused }
  refund:
    when: has(data.paymentId)
    url: http://127.0.0.1:${SHOP_PORT:-7072}/charges/{{ data.paymentId }}/refund
    save: { refunded: true }
    onSuccess: refunded
    onStatus: { 202: refunded }
invariants: { refunded if cancelled: "!('cancelled' in active && has(data.paymentId)) || has(data.refunded)" }
