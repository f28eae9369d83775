export function createPullRequestActivities(_dependencies: object): object {
  return {};
}
