import assert from "node:assert/strict";
import { test } from "node:test";

import { BadSpanError, toCodePoints } from "../src/offsets.js";

const LENGTHS = {
  utf16: (text) => text.length,
  utf8: (text) => Buffer.byteLength(text),
  codepoints: (text) => [...text].length,
};

for (const [unit, length] of Object.entries(LENGTHS)) {
  test(`every ${unit} boundary converts and every other offset is refused`, () => {
    const points = [..."\ufeffe\u0301 ก中👩\u200d💻\r\n\u007f\u0080\u07ff\u0800\uffff\u{10000}z"];
    const text = points.join("");
    const boundaries = [...points, ""].map((_, n) => length(points.slice(0, n).join("")));
    for (let offset = -1; offset <= length(text) + 1; offset++) {
      const convert = () => toCodePoints(text, [{ start: 0, end: offset }], unit)[0].end;
      if (boundaries.includes(offset)) assert.equal(convert(), boundaries.indexOf(offset));
      else assert.throws(convert, BadSpanError);
    }
  });
}

test("a refusal says what is wrong with the offset", () => {
  const convert = (start, end) => () => toCodePoints("😀a", [{ start, end }], "utf16");
  assert.throws(convert(1, 2), /inside a character/);
  assert.throws(convert(0, 4), /outside the text/);
  assert.throws(convert(0, undefined), /not an integer/);
  assert.throws(convert(3, 2), /reversed/);
});

test("many unordered spans in a long text keep their order", () => {
  const count = 200_000;
  const places = Array.from({ length: count }, (_, n) => count - 1 - n);
  const spans = places.map((n) => ({ start: 3 * n + 2, end: 3 * n + 3 }));
  const converted = toCodePoints("😀a".repeat(count), spans, "utf16");
  assert.ok(converted.every(({ start }, index) => start === 2 * places[index] + 1));
});
