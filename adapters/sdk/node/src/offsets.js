// Converts a tool's offsets to the code points of the contract.

/** @import { Span, Unit } from "./api.js" */

export class BadSpanError extends Error {}

/** @type {Record<Unit, (codePoint: number) => number>} */
export const WIDTHS = {
  codepoints: () => 1,
  utf16: (point) => (point > 0xffff ? 2 : 1),
  utf8: (point) => (point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4),
};

/**
 * Walks the text once, however many spans there are and in whatever order.
 * @param {string} text
 * @param {Span[]} spans
 * @param {Unit} unit
 * @returns {Span[]}
 */
export function toCodePoints(text, spans, unit) {
  if (spans.length === 0) return spans;
  const width = WIDTHS[unit];
  const wanted = new Set(spans.flatMap(({ start, end }) => [start, end]));
  /** @type {Map<number, number>} */
  const found = new Map();
  let offset = 0;
  for (let index = 0, points = 0; found.size < wanted.size; points++) {
    if (wanted.has(offset)) found.set(offset, points);
    const point = text.codePointAt(index);
    if (point === undefined) break;
    offset += width(point);
    index += WIDTHS.utf16(point);
  }

  /** @param {number} wish */
  const convert = (wish) => {
    const points = found.get(wish);
    if (points !== undefined) return points;
    if (!Number.isInteger(wish)) throw new BadSpanError("an offset is not an integer");
    const place = wish < 0 || wish > offset ? "outside the text" : "inside a character";
    throw new BadSpanError(`the ${unit} offset ${wish} lies ${place}`);
  };
  return spans.map((span) => {
    const [start, end] = [convert(span.start), convert(span.end)];
    if (start > end) throw new BadSpanError(`the span ${span.start}..${span.end} is reversed`);
    return { start, end, label: span.label, score: span.score, text: span.text };
  });
}
