/** The server answered with this status code. */
export class HttpError extends Error {
  override readonly name = 'HttpError';
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

/** No whole answer came: the connection `failed`, the server stayed `silent`, or its answer was `cut` short. */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';
  constructor(
    readonly kind: 'failed' | 'silent' | 'cut',
    message: string,
  ) {
    super(message);
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is HttpError {
  return error instanceof HttpError && codes.includes(error.code);
}

/** The code of an error from Node or undici, such as ECONNREFUSED. Unlike the message, it names no address. */
export function systemCodeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}
