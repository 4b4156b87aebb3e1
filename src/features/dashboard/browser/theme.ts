import { button } from '../../../kit/dashboard/dom.js';

const KEY = 'statehouse.theme';
const system = matchMedia('(prefers-color-scheme: dark)');
const { dataset } = document.documentElement;

const isDark = (): boolean => (dataset.theme ? dataset.theme === 'dark' : system.matches);

dataset.theme = localStorage.getItem(KEY) ?? '';

/** The page follows the system's theme, unless this button has set the other one. */
export function themeButton(): HTMLElement {
  const toggle = (): void => {
    dataset.theme = isDark() !== system.matches ? '' : system.matches ? 'light' : 'dark';
    localStorage.setItem(KEY, dataset.theme);
  };
  const label = 'Switch between light and dark';
  return button('', toggle, { class: 'quiet theme', 'aria-label': label, title: label });
}
