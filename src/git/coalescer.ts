import { setImmediate as nextTurn } from 'node:timers/promises';

/** Runs `work` once for all the requests that arrive together, or while it runs for earlier ones. */
export class Coalescer<Request, Result> {
  private next?: { requests: Request[]; result: Promise<Result> };
  private previous: Promise<unknown> = Promise.resolve();

  constructor(private readonly work: (requests: Request[]) => Promise<Result>) {}

  add(request: Request): Promise<Result> {
    this.next ??= this.schedule();
    this.next.requests.push(request);
    return this.next.result;
  }

  private schedule(): { requests: Request[]; result: Promise<Result> } {
    const requests: Request[] = [];
    const result = this.previous.then(async () => {
      await nextTurn();
      this.next = undefined;
      return this.work(requests);
    });
    this.previous = result.then(
      () => undefined,
      () => undefined,
    );
    return { requests, result };
  }
}
