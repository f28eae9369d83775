// Writing for people. Text from clusters, git servers and other users passes through `plain` on its way to a terminal.

export function plain(text: string): string {
  return text.replace(/\r\n/g, '\n').replace(/(?![\n\t])\p{Cc}/gu, '\uFFFD');
}

export const oneLine = (text: string): string => plain(text).replace(/\s+/g, ' ');

export function print(text: string): void {
  process.stdout.write(`${plain(text)}\n`);
}

export function printAside(text: string): void {
  process.stderr.write(`${plain(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** The one JSON value of `--json`, or else the text for people. */
export function printAnswer<T>(value: T, json: boolean | undefined, describe: (value: T) => string): void {
  if (json) printJson(value);
  else print(describe(value));
}

export function table(header: string[], rows: string[][], empty: string): string {
  if (rows.length === 0) return empty;
  const lines = [header, ...rows].map((cells) => cells.map((cell) => oneLine(cell) || '-'));
  const widths = header.map((_, column) =>
    lines.reduce((width, cells) => Math.max(width, cells[column]?.length ?? 0), 0),
  );
  return lines
    .map((cells) =>
      cells
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
