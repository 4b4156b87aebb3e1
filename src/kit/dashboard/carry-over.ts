import { parseUnrounded } from '../../base/json.js';

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** The label of the one box that holds all of an event's data. */
export const WHOLE_DATA = 'Data';

/** Copies what was typed for one event into the controls of another, by name. What has no place there stays behind. */
export function carryOver(from: HTMLElement, to: HTMLElement): void {
  const [source, target] = [controlsIn(from), controlsIn(to)];
  const [wholeFrom, wholeTo] = [source.get(WHOLE_DATA), target.get(WHOLE_DATA)];
  const typed = [...source].filter(([, { value }]) => value !== '');
  if (wholeTo && !wholeFrom) {
    const fields = typed.filter(([name, { type }]) => name !== 'To' && type !== 'password');
    const data = Object.fromEntries(
      fields.map(([name, { type, value }]) => [name, type === 'text' ? value : parsed(value)]),
    );
    if (fields.length > 0) wholeTo.value = JSON.stringify(data);
    return;
  }
  const inWhole = Object.entries(Object(wholeFrom && parsed(wholeFrom.value)));
  const texts = new Map([
    ...inWhole.map(
      ([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)] as const,
    ),
    ...typed.map(([name, { value }]) => [name, value] as const),
  ]);
  for (const [name, control] of target) {
    const text = texts.get(name);
    const isOffered =
      !(control instanceof HTMLSelectElement) || [...control.options].some(({ value }) => value === text);
    if (text !== undefined && isOffered) control.value = text;
  }
}

function controlsIn(element: HTMLElement): Map<string, Control> {
  return new Map(
    [...element.querySelectorAll('.field')].map((field) => [
      field.querySelector('label')?.textContent ?? '',
      field.querySelector('input, textarea, select') as Control,
    ]),
  );
}

function parsed(text: string): unknown {
  try {
    return parseUnrounded(text);
  } catch {
    return text;
  }
}
