import { type Command, Option } from 'commander';
import type { DecisionOptions, StartReleaseRequest } from '../client.js';
import { UsageError } from '../domain/common/errors.js';
import { checkService } from '../domain/release/request.js';
import type { ReleaseResult } from '../domain/release/result.js';
import { AUTHOR_OPTION, defaultAuthor } from './author.js';
import { command, type JsonFlag, withClient } from './command.js';
import { type ReleaseFollowFlags, startAndFollowRelease } from './follow-release.js';
import { releasesTable } from './release-table.js';
import { type SourceFlags, sourceOf, withSourceFlags } from './source.js';
import { printAnswer } from './terminal.js';

type ReleaseFlags = ReleaseFollowFlags &
  SourceFlags &
  Pick<StartReleaseRequest, 'id' | 'dryRun' | 'skip' | 'breakGlass'> & { image?: string[] };
type DecisionFlags = JsonFlag & Pick<DecisionOptions, 'author' | 'reason' | 'stage'>;

const STAGE_OPTION = [
  '--stage <name>',
  'count only for this stage (default: the one that awaits approval now)',
] as const;

function addRelease(program: Command): void {
  const release = command(program, 'release <service>', "take images through the stages of a service's pipeline", [
    'release checkout --image ghcr.io/acme/checkout:1.4.2',
    'release checkout --image ghcr.io/acme/checkout:1.4.2 --until staging',
    'release checkout --image ghcr.io/acme/checkout:1.4.3 --skip staging --break-glass "INC-42"',
  ])
    .option('--image <ref...>', 'an image with its tag or digest; repeat it for several')
    .addOption(
      new Option('--until <stage>', 'exit 0 once this stage has passed; the release goes on').conflicts('detach'),
    )
    .option('--skip <stage...>', 'leave this stage out; it needs --break-glass')
    .option('--break-glass <reason>', 'skip stages, and pass locks and blocks, but no approval; the reason is recorded')
    .option('--dry-run', "show each app's diff and write nothing")
    .option('--id <id>', "the release's id; the same id again attaches to that release")
    .option(...AUTHOR_OPTION)
    .option('--detach', 'do not wait for its end')
    .option('--cancel-on-interrupt', 'an interrupt cancels the release, instead of only ending this command');
  withSourceFlags(release).action(
    withClient((slipway, service: string, flags: ReleaseFlags) => {
      const { id, image: images, dryRun, skip, breakGlass, author = defaultAuthor() } = flags;
      if (!images)
        throw new UsageError(
          `Name what to release, as in "slipway release ${service} --image ghcr.io/acme/checkout:1.4.2".`,
        );
      const request = { id, service, images, dryRun, skip, breakGlass, author, source: sourceOf(flags) };
      return startAndFollowRelease(slipway, request, flags);
    }),
  );
}

function describeApproval({ id, service, stages }: ReleaseResult): string {
  const { name, approvals = [], approvalsNeeded } = stages.findLast((stage) => stage.approvals.length > 0) ?? {};
  const count = `${approvals.length} of ${approvalsNeeded} approvals`;
  return `Approved ${service} for ${name}, which has ${count}: "slipway status ${id} --follow" shows how it goes on.`;
}

function describeRejection({ id, service, stages }: ReleaseResult): string {
  return `Rejected ${service} for ${stages.find(({ rejection }) => rejection)?.name}. That ends ${id}; earlier stages keep its version.`;
}

export function addReleaseCommands(program: Command): void {
  addRelease(program);

  command(program, 'approve <id>', 'approve the stage that a release waits for; exits 0 only if that counted', [
    'approve checkout.3f9a1c20b7e4 --stage prod',
  ])
    .option(...STAGE_OPTION)
    .option('--reason <text>', 'recorded with the approval')
    .option(...AUTHOR_OPTION)
    .action(
      withClient(async (slipway, id: string, { json, author = defaultAuthor(), ...decision }: DecisionFlags) =>
        printAnswer(await slipway.approve(id, { ...decision, author }), json, describeApproval),
      ),
    );

  command(program, 'reject <id>', 'end a release that waits for approval; exits 0 only if that counted', [
    'reject checkout.3f9a1c20b7e4 --reason "not before the sale"',
  ])
    .option(...STAGE_OPTION)
    .requiredOption('--reason <text>', "shown in the release's result")
    .option(...AUTHOR_OPTION)
    .action(
      withClient(
        async (
          slipway,
          id: string,
          { json, author = defaultAuthor(), ...decision }: DecisionFlags & { reason: string },
        ) => printAnswer(await slipway.reject(id, { ...decision, author }), json, describeRejection),
      ),
    );

  command(program, 'releases [service]', 'show which release is in each stage, and which wait', [
    'releases',
    'releases checkout --json',
  ]).action(
    withClient(async (slipway, service: string | undefined, { json }: JsonFlag) =>
      printAnswer(await slipway.board(service === undefined ? service : checkService(service)), json, releasesTable),
    ),
  );
}
