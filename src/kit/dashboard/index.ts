// `statehouse/kit/dashboard`: what a feature's part of the dashboard is written with. It runs in the browser.

export { deletion } from './deletion.js';
export type { Form } from './dialog.js';
export { type Child, h } from './dom.js';
export { sendEvent } from './event-forms.js';
export { choiceField, type Field, type FieldOptions, jsonField, namesField, textField } from './fields.js';
export { ApiError, get, request } from './http.js';
export { fieldIn, nameOf, textIn } from './instance.js';
export { instanceLink, instancePath } from './links.js';
export { type Action, type Profile, registerProfile } from './profile.js';
export type { Detail, MachineSummary, Offer, Shown, Tone } from './shapes.js';
export { statePill } from './states.js';
export { clock } from './time.js';
export { withOneKey, writeAsShown } from './writes.js';
