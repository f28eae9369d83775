// Keeps the page current: asks for it again, and replaces the sections that have changed.
const REFRESH_MS = 3000;
const UNITS = [
  ['d', 86400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
];

const sectionsOf = (root) => [...root.querySelectorAll('section[id]')];
const sectionIdsOf = (root) =>
  sectionsOf(root)
    .map(({ id }) => id)
    .join();
/** Each section as the server sent it, before `showTimes` rewrote its times. */
const receivedMarkup = new Map(sectionsOf(document).map(({ id, outerHTML }) => [id, outerHTML]));

function elapsed(since, units) {
  let seconds = Math.max(0, Math.floor((Date.now() - since) / 1000));
  const first = UNITS.findIndex(([, size]) => seconds >= size || size === 1);
  const parts = UNITS.slice(first, first + units).map(([unit, size]) => {
    const count = Math.floor(seconds / size);
    seconds %= size;
    return `${count}${unit}`;
  });
  return parts.join('');
}

function showTimes() {
  for (const time of document.querySelectorAll('time')) {
    const date = new Date(time.dateTime);
    time.title ||= date.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
    const text = { local: time.title, relative: `${elapsed(date, 1)} ago`, elapsed: elapsed(date, 2) }[
      time.dataset.show
    ];
    if (time.textContent !== text) time.textContent = text;
  }
}

function update(page) {
  document.title = page.title;
  if (sectionIdsOf(page) !== sectionIdsOf(document)) {
    document.querySelector('main').replaceWith(page.querySelector('main'));
    return receivedMarkup.clear();
  }
  for (const section of sectionsOf(page)) {
    const old = document.getElementById(section.id);
    if (receivedMarkup.get(section.id) === section.outerHTML) continue;
    receivedMarkup.set(section.id, section.outerHTML);
    const focused = old.contains(document.activeElement) && document.activeElement.href;
    old.replaceWith(section);
    [...section.querySelectorAll('a')].find(({ href }) => href === focused)?.focus({ preventScroll: true });
  }
}

function showConnection(tone, text) {
  const live = document.getElementById('live');
  live.className = `badge ${tone}`;
  if (live.textContent !== text) live.textContent = text;
}

async function refresh() {
  if (!getSelection().isCollapsed) return showConnection('plain', 'Paused while text is selected');
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
    const page = new DOMParser().parseFromString(await response.text(), 'text/html');
    if (response.status >= 500 || !page.getElementById('live')) throw new Error('not the page');
    update(page);
    showTimes();
    showConnection('good', 'Live');
  } catch {
    showConnection('bad', 'Out of date: no answer');
  }
}

async function keepCurrent() {
  if (!document.hidden) await refresh();
  setTimeout(keepCurrent, REFRESH_MS);
}

document.addEventListener('change', ({ target }) => target.matches('select') && target.form.requestSubmit());
showConnection('good', 'Live');
showTimes();
setInterval(showTimes, 1000);
setTimeout(keepCurrent, REFRESH_MS);
