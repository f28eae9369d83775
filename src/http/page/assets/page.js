// Keeps the page current: asks for it again, and changes what differs.
import { enableActions, warnIfOutdated } from './actions.js';
import { morph } from './morph.js';
import { keepingPlace } from './place.js';
import { showTimes } from './times.js';

const TIMEOUT_MS = 10_000;

let answeredAt = new Date();
/** Counts the requests, so that a slow answer cannot replace a later one. */
let lastAsked = 0;

/** In place of the server's own word on how current the page is. The count is apart, or it would be read out each second. */
function showNotCurrent(tone, text) {
  const live = document.getElementById('live');
  live.className = `badge ${tone}`;
  if (live.textContent !== text) live.textContent = text;
  const time = Object.assign(document.createElement('time'), { dateTime: answeredAt.toISOString() });
  time.dataset.show = 'elapsed';
  document.getElementById('silence').replaceChildren('for ', time);
  showTimes(document);
}

function update(fresh, holdsRows) {
  const replace = (selector, held) => morph(document.querySelector(selector), fresh.querySelector(selector), held);
  document.title = fresh.title;
  keepingPlace(fresh, holdsRows, (held) => {
    replace('header');
    replace('main', held);
  });
  warnIfOutdated();
}

async function refresh({ holdsRows = true } = {}) {
  const asked = ++lastAsked;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const fresh = new DOMParser().parseFromString(await response.text(), 'text/html');
    if (asked !== lastAsked) return;
    if (!fresh.getElementById('live')) throw new Error('This is not the page.');
    showTimes(fresh);
    if (response.status >= 500) {
      // What was last shown is of more use than an error in its place.
      morph(document.getElementById('notices'), fresh.getElementById('notices'));
      return showNotCurrent('bad', 'Out of date');
    }
    // A reader who may no longer see a row does not keep it.
    update(fresh, holdsRows && response.ok);
    answeredAt = new Date();
  } catch {
    if (asked === lastAsked) showNotCurrent('bad', 'Out of date: no answer');
  }
}

async function keepCurrent() {
  if (!getSelection().isCollapsed) showNotCurrent('plain', 'Paused while text is selected');
  else if (!document.hidden) await refresh();
  setTimeout(keepCurrent, Number(document.body.dataset.refreshMs));
}

// A page that the browser kept for "Back" still has the choice that led away from it.
addEventListener('pageshow', ({ persisted }) => persisted && document.getElementById('filter')?.reset());
document.addEventListener('visibilitychange', () => document.hidden || refresh());
enableActions(refresh);
showTimes(document);
setInterval(() => showTimes(document), 1000);
setTimeout(keepCurrent, Number(document.body.dataset.refreshMs));
