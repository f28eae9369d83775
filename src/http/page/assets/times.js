// Shows the server's times in the reader's zone, and counts on.
const UNITS = [
  ['d', 86400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
];

const localFormat = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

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

export function showTimes(root) {
  for (const time of root.querySelectorAll('time')) {
    const date = new Date(time.dateTime);
    if (Number.isNaN(date.getTime())) continue;
    time.title ||= localFormat.format(date);
    const texts = { local: time.title, relative: `${elapsed(date, 1)} ago`, elapsed: elapsed(date, 2) };
    const text = texts[time.dataset.show];
    if (time.textContent !== text) time.textContent = text;
  }
}
