const LONGEST_QUOTE = 200;

/** Never throws, since a machine in JavaScript can put anything where a name belongs. */
export function quote(text: string): string {
  if (typeof text !== 'string') return `(${text === null ? 'null' : typeof text})`;
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
}
