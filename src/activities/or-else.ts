/** What `work` gives, or `fallback` if it fails or takes longer than `patience` milliseconds. */
export function orElse<T>(work: Promise<T>, patience: number, fallback: T): Promise<T> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, patience, fallback);
    void work.then(resolve, () => resolve(fallback)).finally(() => clearTimeout(timer));
  });
}
