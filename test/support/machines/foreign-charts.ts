// One door in each format. All three convert with no gap.

export const DOOR_XSTATE = `{
  "id": "door",
  "initial": "closed",
  "context": { "site": "Zürich", "floor": 3 },
  "states": {
    "closed": {
      "initial": "unlocked",
      "states": { "unlocked": { "on": { "lock": "locked", "open": "#door.opened" } }, "locked": { "on": { "unlock": "unlocked" } } },
      "on": { "remove": "gone" }
    },
    "opened": { "after": { "30000": "closed" }, "on": { "close": { "target": "closed" } } },
    "gone": { "type": "final" }
  }
}
`;

export const DOOR_SCXML = `<?xml version="1.0" encoding="UTF-8"?>
<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0" name="door" initial="closed">
  <datamodel><data id="site" expr="'Zürich'"/></datamodel>
  <state id="closed">
    <state id="unlocked">
      <transition event="lock" target="locked"/>
      <transition event="open" target="opened"/>
    </state>
    <state id="locked"><transition event="unlock" target="unlocked"/></state>
    <transition event="remove" target="gone"/>
  </state>
  <state id="opened"><transition event="close slam" target="closed"/></state>
  <final id="gone"/>
</scxml>
`;

export const DOOR_MERMAID = `stateDiagram-v2
  direction LR
  [*] --> closed
  state closed {
    [*] --> unlocked
    unlocked --> locked: lock
    locked --> unlocked: unlock
  }
  %% A comment
  unlocked --> opened: open
  opened --> closed: close
  opened --> closed: after 30s
  opened --> opened: café break
  closed --> gone: remove
  gone --> [*]
  note right of gone
    a --> b
  end note
`;
