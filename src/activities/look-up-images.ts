export function createRegistryActivities(_dependencies: object): object {
  return {};
}
