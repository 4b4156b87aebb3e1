// What Hadoop's clients write for things that only the node knows.

type Variables = Readonly<Record<string, string>>;

const PLACEHOLDER = /\{\{([A-Za-z_]\w*)\}\}|<(CPS|LOG_DIR|ADD_OPENS)>/g;
/** A placeholder, or anything that changes how the shell reads what follows. */
const TOKEN = new RegExp(String.raw`${PLACEHOLDER.source}|\\["'\\]|["']`, 'g');

/** `<ADD_OPENS>` stands for flags that only Hadoop's own Java classes need. */
const CONSTANTS: Variables = { CPS: ':', ADD_OPENS: '' };
/** What Linux passes to a program. */
const LONGEST_VARIABLE = 128 * 1024;

export const hasPlaceholders = (text: string): boolean => text.search(PLACEHOLDER) >= 0;

/** Go and Jinja templates have the same braces, so a name in lower case counts only if it is set. */
const isVariable = (name: string, variables: Variables): boolean =>
  Object.hasOwn(variables, name) || name === name.toUpperCase();

function fillValue(value: string, lookUp: (name: string) => string | undefined): string {
  return value.replace(
    PLACEHOLDER,
    (text, name?: string, mark = '') => CONSTANTS[mark] ?? lookUp(name ?? 'LOG_DIRS') ?? text,
  );
}

/** A variable that names itself, as a class path does, gets the node's value. One that is not set is empty. */
export function fillVariables(given: Variables, ofNode: Variables): Record<string, string> {
  const filled = new Map<string, string>();
  const open = new Set<string>();
  function valueFor(name: string): string | undefined {
    const own = Object.hasOwn(given, name) && !open.has(name) ? given[name] : undefined;
    if (own === undefined)
      return isVariable(name, ofNode) || open.has(name) ? (ofNode[name] ?? '') : undefined;
    open.add(name);
    const value = filled.get(name) ?? fillValue(own, valueFor);
    open.delete(name);
    if (value.length > LONGEST_VARIABLE)
      throw new Error(`With its placeholders filled in, ${name} is too long.`);
    filled.set(name, value);
    return value;
  }
  return Object.fromEntries(Object.keys(given).map((name) => [name, valueFor(name) ?? '']));
}

/**
 * Turns placeholders into references to variables, so that no value is read as shell code. As in Hadoop,
 * one of the user's own is split into words. The node's paths are not, since they may have spaces.
 */
export function fillCommand(command: string, given: Variables, ofNode: Variables): string {
  const variables = { ...ofNode, ...given };
  let quote = '';
  return command.replace(TOKEN, (text, placeholder?: string, mark?: string) => {
    if (placeholder === undefined && mark === undefined) {
      // Between single quotes a backslash is plain text.
      const char = quote === "'" ? text.at(-1) : text;
      if (char === quote) quote = '';
      else if (quote === '' && text.length === 1) quote = text;
      return text;
    }
    const constant = CONSTANTS[mark ?? ''];
    if (constant !== undefined) return constant;
    const name = placeholder ?? 'LOG_DIRS';
    if (!isVariable(name, variables)) return text;
    if (!Object.hasOwn(variables, name))
      throw new Error(
        `The command has ${text}, but ${name} is set neither for the worker nor in the submission.`,
      );
    const reference = `\${${name}}`;
    if (quote === "'") return `'"${reference}"'`;
    return quote === '"' || Object.hasOwn(given, name) ? reference : `"${reference}"`;
  });
}
