import { button, h } from '../../../kit/dashboard/dom.js';

/** Below this, names are too small to read, and the picture scrolls instead. */
const SMALLEST_FIT = 0.55;
const LARGEST_FIT = 1;
const ZOOM_STEP = 1.25;

export interface Viewport {
  readonly element: HTMLElement;
  readonly tools: HTMLElement;
  hold(picture: SVGSVGElement): void;
  /** Scrolls the picture, but not the page, until the part is in sight. */
  reveal(part: Element): void;
}

/** A frame in which a picture is fitted, zoomed and dragged. */
export function viewport(): Viewport {
  const element = h('div', { class: 'viewport' });
  let picture: SVGSVGElement | undefined;
  let scale = 1;
  let zoomed = false;

  function resize(to: number): void {
    if (!picture) return;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = element;
    const growth = to / scale;
    scale = to;
    picture.setAttribute('width', String(Math.floor(picture.viewBox.baseVal.width * scale)));
    picture.setAttribute('height', String(Math.floor(picture.viewBox.baseVal.height * scale)));
    if (zoomed)
      element.scrollTo(
        (scrollLeft + clientWidth / 2) * growth - clientWidth / 2,
        (scrollTop + clientHeight / 2) * growth - clientHeight / 2,
      );
  }

  function wholeScale(): number {
    const { width = 1, height = 1 } = picture?.viewBox.baseVal ?? {};
    const tallest = Number.parseFloat(getComputedStyle(element).maxHeight);
    return Math.min(LARGEST_FIT, element.offsetWidth / width, tallest / height);
  }

  function fit(): void {
    if (!zoomed && element.offsetWidth > 0) resize(Math.max(SMALLEST_FIT, wholeScale()));
  }

  function zoom(to: number): void {
    zoomed = true;
    resize(Math.min(3, Math.max(Math.min(0.3, wholeScale()), to)));
  }

  element.addEventListener('pointermove', ({ buttons, pointerType, movementX, movementY }) => {
    if (buttons === 1 && pointerType === 'mouse') element.scrollBy(-movementX, -movementY);
  });
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(element);

  return {
    element,
    tools: h(
      'div',
      { class: 'tools' },
      button('−', () => zoom(scale / ZOOM_STEP), { 'aria-label': 'Zoom out' }),
      button('Fit', () => zoom(wholeScale())),
      button('+', () => zoom(scale * ZOOM_STEP), { 'aria-label': 'Zoom in' }),
    ),
    hold(next): void {
      picture = next;
      zoomed = false;
      element.replaceChildren(next);
      fit();
    },
    reveal(part): void {
      const [box, frame] = [part.getBoundingClientRect(), element.getBoundingClientRect()];
      if (
        box.left >= frame.left &&
        box.right <= frame.right &&
        box.top >= frame.top &&
        box.bottom <= frame.bottom
      )
        return;
      element.scrollBy(
        (box.left + box.right - frame.left - frame.right) / 2,
        (box.top + box.bottom - frame.top - frame.bottom) / 2,
      );
    },
  };
}
