/** The parts of what `compositionId` gives. No other module parses such an id. */
export function parseCompositionId(id: string): { namespace: string; name: string } {
  const [namespace = '', name = ''] = id.split('/');
  return { namespace, name };
}
