// Long lists, a page at a time.
import type { ListAddress } from '../address.js';
import { link, remark } from '../components.js';
import { type Content, html } from '../html.js';

const PAGE_SIZE = 100;

/** The overview's part of a list, with a link to the rest. */
export function firstRows<Row>(
  rows: Row[],
  limit: number,
  { kind, app }: Omit<ListAddress, 'page'>,
  show: (rows: Row[]) => Content,
): Content {
  const total = rows.length.toLocaleString('en');
  return [
    show(rows.slice(0, limit)),
    rows.length > limit && remark(html`The first ${limit}. ${link({ view: kind, app }, `Show all ${total}`)}`),
  ];
}

/** A page past the end is the last one, since a list may shrink while it is open. */
export function pageOf<Row>(rows: Row[], { kind, app, page }: ListAddress, show: (rows: Row[]) => Content): Content {
  const last = Math.max(1, Math.ceil(rows.length / PAGE_SIZE));
  const current = Math.min(page, last);
  const linkTo = (other: number, label: string): Content =>
    other >= 1 && other <= last && link({ view: kind, app, page: String(other) }, label);
  return [
    show(rows.slice((current - 1) * PAGE_SIZE, current * PAGE_SIZE)),
    last > 1 &&
      html`<p class="remark tools">
        Page ${current} of ${last} ${linkTo(current - 1, 'Previous')} ${linkTo(current + 1, 'Next')}
      </p>`,
  ];
}
