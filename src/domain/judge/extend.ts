/**
 * As `{ ...base, ...more }`. In Node 20, a literal that begins with a spread and adds properties gets a new hidden
 * class each time, which is slow to make and to read. Facts are made for every change of every waiting rollout.
 */
export function extend<Base extends object, More extends object>(base: Base, more: More): Base & More {
  return Object.assign({}, base, more);
}
