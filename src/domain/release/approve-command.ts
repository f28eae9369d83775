/** It names the stage, so that a command copied from an old message cannot approve a later one. */
export function approveCommandFor(id: string, stage: string): string {
  return id.startsWith('-') ? `slipway approve --stage ${stage} -- ${id}` : `slipway approve ${id} --stage ${stage}`;
}
