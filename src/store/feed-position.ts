/** A feed has one lane, or several. A cursor is the store's id and the last number read in each, joined by dashes. */
export type FeedPosition = [lane: number, number: number];

export function hasPassed(cursor: string, [lane, number]: FeedPosition): boolean {
  return number <= Number(cursor.split('-')[lane + 1]);
}

/** Matches each cursor of the store that issued this one. */
export function cursorsLike(cursor: string): RegExp {
  const [storeId, ...lanes] = cursor.split('-');
  return new RegExp(`\\b${storeId}(?:-\\d+){${lanes.length}}\\b`, 'g');
}
