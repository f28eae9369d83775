// Writing for people. Text from clusters, git servers and other users passes through `printable` on its way to a terminal.

/** Replaces control characters, with which a text could take over the terminal. */
export function printable(text: string): string {
  return text.replace(/\r\n/g, '\n').replace(/(?![\n\t])\p{Cc}/gu, '\uFFFD');
}

export const oneLine = (text: string): string => printable(text).replace(/\s+/g, ' ');

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printToStderr(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** The one JSON value of `--json`, or else the text for people. */
export function printAnswer<T>(value: T, json: boolean | undefined, describe: (value: T) => string): void {
  if (json) printJson(value);
  else print(describe(value));
}

export function table(header: string[], rows: string[][], emptyText: string): string {
  if (rows.length === 0) return emptyText;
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
