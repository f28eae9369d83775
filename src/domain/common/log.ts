type LogLine = (fields: Record<string, unknown>, message: string) => void;

/** The part of pino's logger that slipway uses. Log `messageOf(error)`, never an error: it may hold a request's headers. */
export interface Log {
  debug: LogLine;
  info: LogLine;
  warn: LogLine;
  error: LogLine;
}
