import type { Size } from './measure.js';
import type { Arrow, Box } from './plan.js';

export type Point = readonly [x: number, y: number];

export interface PlacedBox extends Box, Size {
  readonly centre: Point;
}

export interface PlacedArrow extends Arrow {
  /** A start, and three points for each cubic curve after it. */
  readonly curve: readonly Point[];
  readonly tip: Point;
  readonly label: Point;
}

/** Around a state and those inside it. */
export interface Frame extends Size {
  readonly state: Box['state'];
  readonly corner: Point;
}

/** In pixels from the top left. */
export interface Layout extends Size {
  readonly frames: readonly Frame[];
  readonly boxes: readonly PlacedBox[];
  readonly arrows: readonly PlacedArrow[];
}
