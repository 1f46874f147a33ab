// Which way a text runs. A browser goes by the first letter, so "Re:" would turn an Arabic text round.

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;
/** Addresses, codes and tags such as "Fwd:" are in Latin letters in any language. */
const IN_ANY_LANGUAGE = /^[!-~]*([@/\d][!-~]*|:)$/;
const WORDS_ENOUGH = 500;

/** That of most of its words. @param {string} text */
export function directionOf(text) {
  const words = text.split(/\s+/, WORDS_ENOUGH).filter((word) => /\p{L}/u.test(word) && !IN_ANY_LANGUAGE.test(word));
  const fromTheRight = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  return fromTheRight > 0 && 2 * fromTheRight >= words.length ? "rtl" : "ltr";
}
