// Branch names that Argo CD takes for a range of versions. It looks for a matching tag before it looks for the branch.
// The grammar is that of Masterminds/semver, which Argo CD uses, and which is more lenient than npm's.
// A range with an operator, such as `>=1.2`, is refused by its spelling alone (`describeNonBranch`).

const SUFFIX = String.raw`(?:-([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?`;
const VERSION = new RegExp(String.raw`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?${SUFFIX}$`);
const CONSTRAINT = new RegExp(String.raw`^v?(\d+|[xX])(?:\.(\d+|[xX]))?(?:\.(\d+|[xX]))?${SUFFIX}$`);

/** A plain version, such as `1.2`, names itself. A comma joins constraints that must all hold. */
export function isVersionRange(revision: string): boolean {
  return !VERSION.test(revision) && revision.split(',').every((part) => CONSTRAINT.test(part));
}

/** A tag that Argo CD would follow in place of a branch named `range`. */
export function findTagInRange(range: string, tags: string[]): string | undefined {
  return tags.find((tag) => range.split(',').every((constraint) => isAllowedBy(constraint, tag)));
}

function isAllowedBy(constraint: string, tag: string): boolean {
  const [, ...version] = VERSION.exec(tag) ?? [];
  const [, ...wanted] = CONSTRAINT.exec(constraint) ?? [];
  if (version.length === 0) return false;
  const numbers = [0, 1, 2].map((index) => Number(version[index] ?? 0));
  const wildcardAt = [0, 1, 2].find((index) => !/^\d/.test(wanted[index] ?? ''));
  if (!numbers.slice(0, wildcardAt).every((number, index) => number === Number(wanted[index]))) return false;

  const [prerelease, wantedPrerelease] = [version[3], wanted[3]];
  if (wildcardAt === undefined) return prerelease === wantedPrerelease;
  if (prerelease === undefined) return true;
  if (wantedPrerelease === undefined) return false;
  // `1.x-beta` begins at 1.0.0-beta.
  const isAboveLowest = numbers.slice(wildcardAt).some((number) => number > 0);
  return isAboveLowest || prerelease.localeCompare(wantedPrerelease, 'en', { numeric: true }) >= 0;
}
