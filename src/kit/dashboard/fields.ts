import { inexactNumberIn, isExact, parseUnrounded } from '../../base/json.js';
import { WHOLE_DATA } from './carry-over.js';
import { h } from './dom.js';

export interface Field<Value = unknown> {
  readonly element: HTMLElement;
  /** Undefined if it is empty. Throws if it cannot be read. */
  read(): Value | undefined;
}

export interface FieldOptions {
  readonly value?: string;
  readonly hint?: string;
  readonly required?: boolean;
  readonly type?: 'text' | 'password' | 'number';
}

let fieldsMade = 0;

function labelled(label: string, control: HTMLElement, hint: string | undefined): HTMLElement {
  control.id = `field-${++fieldsMade}`;
  if (hint) control.setAttribute('aria-describedby', `${control.id}-hint`);
  return h(
    'div',
    { class: 'field' },
    h('label', { for: control.id }, label),
    control,
    hint && h('small', { id: `${control.id}-hint` }, hint),
  );
}

export function textField(
  label: string,
  { value, hint, required, type = 'text' }: FieldOptions = {},
): Field<string> {
  // A browser would otherwise fill in the user's own password.
  const autocomplete = type === 'password' ? 'new-password' : 'off';
  const input = h('input', {
    type,
    value,
    required,
    autocomplete,
    spellcheck: 'false',
    step: type === 'number' && 'any',
  });
  return {
    element: labelled(label, input, hint),
    read: () => (type === 'password' ? input.value : input.value.trim()) || undefined,
  };
}

export function checkField(label: string): Field<boolean> {
  const input = h('input', { type: 'checkbox' });
  return { element: h('label', { class: 'check' }, input, label), read: () => input.checked };
}

export function choiceField<Value>(
  label: string,
  choices: readonly (readonly [text: string, value: Value | undefined])[],
  { value, hint, required }: FieldOptions = {},
): Field<Value> {
  const options = choices.map(([text, choice]) =>
    h('option', { value: choice === undefined ? '' : text, selected: text === value }, text),
  );
  const select = h('select', { required }, options);
  return { element: labelled(label, select, hint), read: () => choices[select.selectedIndex]?.[1] };
}

export function namesField(label: string, names: readonly string[], options?: FieldOptions): Field<string> {
  return choiceField(
    label,
    names.map((name) => [name, name]),
    options,
  );
}

export function jsonField(
  label: string,
  { value, hint = 'JSON. Optional.', required }: FieldOptions = {},
): Field {
  const area = h('textarea', { rows: 3, required, spellcheck: 'false' }, value);
  return {
    element: labelled(label, area, hint),
    read(): unknown {
      let value: unknown;
      try {
        value = area.value.trim() === '' ? undefined : parseUnrounded(area.value.trim());
      } catch (error) {
        throw new Error(`${label} is not valid JSON: ${(error as Error).message}`);
      }
      const inexact = inexactNumberIn(value);
      if (inexact) throw new Error(`${label}: ${inexact}.`);
      return value;
    },
  };
}

interface JsonSchema {
  type?: string;
  description?: string;
  enum?: unknown[];
  anyOf?: JsonSchema[];
  properties?: Record<string, JsonSchema>;
  required?: string[];
  additionalProperties?: unknown;
}

/** A control for each top-level property of an event's data, or one box for JSON if they are not known. */
export function dataField(schema: unknown, secrets: readonly string[]): Field {
  const { properties, required = [], additionalProperties } = (schema ?? {}) as JsonSchema;
  if (!properties || additionalProperties) return jsonField(WHOLE_DATA);
  const fields = Object.entries(properties).map(
    ([name, property]) =>
      [name, propertyField(name, property, required.includes(name), secrets.includes(name))] as const,
  );
  return {
    element: h(
      'div',
      { class: 'fields' },
      fields.map(([, { element }]) => element),
    ),
    read: () => Object.fromEntries(fields.map(([name, field]) => [name, field.read()])),
  };
}

function propertyField(name: string, schema: JsonSchema, required: boolean, secret: boolean): Field {
  const [only, ...others] = schema.anyOf?.filter(({ type }) => type !== 'null') ?? [schema];
  const { type, enum: values } = (others.length === 0 && only) || {};
  const options = { required, hint: schema.description ?? (required ? undefined : 'Optional.') };
  const choices = type === 'boolean' ? [true, false] : values;
  if (choices)
    return choiceField(
      name,
      [['', undefined], ...choices.map((each) => [String(each), each] as const)],
      options,
    );
  if (type === 'string') return textField(name, { ...options, type: secret ? 'password' : 'text' });
  if (type !== 'number' && type !== 'integer')
    return jsonField(name, { required, hint: `JSON. ${options.hint ?? ''}` });
  const { element, read } = textField(name, { ...options, type: 'number' });
  return {
    element,
    read(): unknown {
      const text = read();
      if (text && !isExact(String(text))) throw new Error(`${name}: this number cannot be kept exactly.`);
      return text && Number(text);
    },
  };
}
