import { type Content, html, type Html } from '../html.js';

interface Choice {
  name: string;
  label: string;
  /** The text of each value. */
  options: Record<string, string>;
  value?: string;
}

interface FilterForm {
  view?: string;
  app?: string;
  choice?: Choice;
  /** Where "Clear" leads, if there is something to clear. */
  clearUrl?: string;
}

function select({ name, label, options, value = '' }: Choice): Html {
  const all = Object.hasOwn(options, value) ? options : { ...options, [value]: value };
  const option = ([each, text]: [string, string]): Content =>
    html`<option value="${each}" ${each === value && html`selected`}>${text}</option>`;
  return html`<select name="${name}" aria-label="${label}">
    ${Object.entries(all).map(option)}
  </select>`;
}

/** `autocomplete="off"` keeps a browser that goes back from restoring a choice that the list does not have. */
export function filterForm({ view, app, choice, clearUrl }: FilterForm): Html {
  return html`<form id="filter" role="search" autocomplete="off" data-keep>
    ${view && html`<input type="hidden" name="view" value="${view}" />`}
    <input name="app" value="${app}" placeholder="Any app" aria-label="App" autocapitalize="off" spellcheck="false" />
    ${choice && select(choice)}
    <button>Filter</button>
    ${clearUrl && html`<a href="${clearUrl}">Clear</a>`}
  </form>`;
}
