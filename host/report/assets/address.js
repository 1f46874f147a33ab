// A page's state stands in its address, after the #, so that reload, Back and a shared link all restore it.

export const readAddress = () => new URLSearchParams(location.hash.slice(1));

/** The address with these keys changed. An empty value takes its key out. @param {Record<string, string>} changes */
export function addressWith(changes) {
  const state = readAddress();
  for (const [key, value] of Object.entries(changes)) {
    if (value) state.set(key, value);
    else state.delete(key);
  }
  return `#${state}`;
}

/**
 * Calls `show` now and whenever the address changes, and returns the function that changes it.
 * With `inPlace`, a change adds no step for Back.
 * @param {(state: URLSearchParams) => void} show
 */
export function followAddress(show) {
  const showNow = () => show(readAddress());
  addEventListener("hashchange", showNow);
  // A browser may fill the controls in with older choices after the script has run.
  addEventListener("pageshow", showNow);
  showNow();
  return (/** @type {Record<string, string>} */ changes, inPlace = false) => {
    history[inPlace ? "replaceState" : "pushState"](null, "", addressWith(changes));
    showNow();
  };
}

/** Chooses the value, or else the first option. @param {HTMLSelectElement} select @param {string | null} value */
export function choose(select, value) {
  select.selectedIndex = Math.max(0, [...select.options].findIndex((option) => option.value === value));
}
