// Keeps the reader's place through an update: the row being read stays where it is on the screen, and so does the focus.
const ROW = '[data-row]';
const FOCUSABLE = 'a[href], button';

const rowIn = (root, key) => root.querySelector(`[data-row="${CSS.escape(key)}"]`);

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

/** The row under the pointer, or else the one with the focus. After a tap, a touch screen's `:hover` stays behind. */
function rowInUse() {
  const pointed = matchMedia('(hover: hover)').matches ? document.querySelector(`${ROW}:hover`) : null;
  return [pointed, document.activeElement.closest(ROW)].find((row) => row && isInView(row));
}

/** At the top of the page nothing is fixed, so that what is new there shows. */
function firstInView(fresh) {
  if (scrollY === 0) return undefined;
  const rows = [...document.querySelectorAll(ROW)];
  const stays = (row) => rowIn(fresh, row.dataset.row)?.closest('section')?.id === row.closest('section')?.id;
  return (
    rows.find((row) => isInView(row) && stays(row)) ?? [...document.querySelectorAll('main section')].find(isInView)
  );
}

/** Scrolls `element` back to `top`. Where the page ends too soon for that, it is padded until the next update. */
function moveBack(element, top) {
  const offset = () => element.getBoundingClientRect().top - top;
  // Any scrolling would end the reader's own.
  if (Math.abs(offset()) < 1) return;
  scrollBy(0, offset());
  if (offset() <= -1) {
    document.body.style.setProperty('--padding-top', `${-offset()}px`);
  } else if (offset() >= 1) {
    document.body.style.minHeight = `${scrollY + innerHeight + offset()}px`;
    scrollBy(0, offset());
  }
}

/** Returns the function that gives the focus back, or to the nearest thing if its element has gone. */
function rememberFocus() {
  const focused = document.activeElement;
  const [row, section] = [focused.closest(ROW), focused.closest('main [tabindex]')];
  return () => {
    if (document.activeElement === focused) return;
    const inRow = [...((row && rowIn(document, row.dataset.row))?.querySelectorAll(FOCUSABLE) ?? [])];
    const twin = inRow.find((other) => other.textContent === focused.textContent);
    const candidates = [focused, twin, inRow[0], section, document.querySelector('main')];
    candidates.find((candidate) => candidate?.isConnected).focus({ preventScroll: true });
  };
}

/**
 * Runs `update`, which turns the document into `fresh`. It is given the row in use if `fresh` lacks that: the row then
 * stays, struck out, until the reader has left it. With `holdsRows` off, as after the reader's own action, it goes.
 */
export function keepingPlace(fresh, holdsRows, update) {
  const inUse = rowInUse();
  const isGone = inUse && !rowIn(fresh, inUse.dataset.row);
  const held = isGone && holdsRows ? inUse : null;
  const anchor = inUse && (held || !isGone) ? inUse : firstInView(fresh);
  const top = anchor?.getBoundingClientRect().top;
  const restoreFocus = rememberFocus();

  update(held);
  held?.classList.add('gone');
  document.body.style.removeProperty('--padding-top');
  document.body.style.removeProperty('min-height');
  restoreFocus();
  const moved = anchor?.isConnected ? anchor : anchor?.dataset.row && rowIn(document, anchor.dataset.row);
  if (moved) moveBack(moved, top);
}
