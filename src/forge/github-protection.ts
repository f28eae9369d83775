// What GitHub's rulesets and classic protection rules demand of a branch, as far as an account that is no admin can see.
import { z } from 'zod';
import { type ForgeApi, inRoute } from './api.js';
import { ignoring } from './errors.js';
import type { SignatureRule } from './types.js';

/** The rules that a new commit, pushed straight to the branch, cannot meet. */
const RULES_AGAINST_PUSHES = [
  'pull_request',
  'update',
  'merge_queue',
  'required_status_checks',
  'required_deployments',
];

const CLASSIC_RULE_QUERY = `query ($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) {
    ref(qualifiedName: $ref) {
      refUpdateRule { viewerCanPush requiredApprovingReviewCount requiredStatusCheckContexts requiresSignatures }
    }
  }
}`;

const ruleSchema = z.object({
  type: z.string(),
  ruleset_id: z.number().optional(),
  parameters: z.object({ allowed_merge_methods: z.array(z.string()).optional() }).optional(),
});
const rulesetSchema = z.object({ current_user_can_bypass: z.string().optional() });
const branchSchema = z.object({
  protected: z.boolean(),
  protection: z.object({ enabled: z.boolean().optional() }).optional(),
});
const classicRuleSchema = z.object({
  viewerCanPush: z.boolean(),
  requiredApprovingReviewCount: z.number().nullable(),
  requiredStatusCheckContexts: z.array(z.unknown()).nullable(),
  requiresSignatures: z.boolean(),
});
const classicReplySchema = z.object({
  data: z.object({ repository: z.object({ ref: z.object({ refUpdateRule: classicRuleSchema }) }) }),
});

type Rule = z.output<typeof ruleSchema>;
type ClassicRule = z.output<typeof classicRuleSchema>;

/** None where the plan (403) or the version of Enterprise Server (404) has no rulesets. */
export async function branchRules(api: ForgeApi, branch: string): Promise<Rule[]> {
  const route = `/rules/branches/${encodeURIComponent(branch)}`;
  return (await api.list(route, ruleSchema, { per_page: 100 }).catch(ignoring(403, 404))) ?? [];
}

export async function mayPushToBranch(api: ForgeApi, path: string[], name: string): Promise<boolean | undefined> {
  const isStoppedByRuleset = await isBoundBy(api, name, RULES_AGAINST_PUSHES);
  if (isStoppedByRuleset) return false;
  if (await hasClassicRule(api, name)) return stopsPushes(await classicRule(api, path, name)) ? false : undefined;
  return isStoppedByRuleset === undefined ? undefined : true;
}

export async function signatureRuleOf(api: ForgeApi, path: string[], name: string): Promise<SignatureRule> {
  const byRuleset = await isBoundBy(api, name, ['required_signatures']);
  const byClassicRule = (await hasClassicRule(api, name)) && (await classicRule(api, path, name))?.requiresSignatures;
  if (byRuleset || byClassicRule) return 'branch';
  return byRuleset === undefined || byClassicRule === undefined ? 'unknown' : 'none';
}

/** Whether a ruleset holds slipway's pushes to a rule of these types. Undefined where GitHub does not tell. */
async function isBoundBy(api: ForgeApi, branch: string, types: string[]): Promise<boolean | undefined> {
  const bypasses = await bypassesOf(api, await branchRules(api, branch), types);
  if (bypasses.includes('never') || bypasses.includes('pull_requests_only')) return true;
  return bypasses.includes(undefined) ? undefined : false;
}

/** Whether "Restrict updates" keeps slipway from merging. GitHub then calls a pull request blocked for ever. */
export async function restrictsMerges(api: ForgeApi, rules: Rule[]): Promise<boolean> {
  return (await bypassesOf(api, rules, ['update'])).includes('never');
}

/** When slipway may bypass each ruleset that has a rule of these types. Undefined where GitHub does not tell. */
function bypassesOf(api: ForgeApi, rules: Rule[], types: string[]): Promise<(string | undefined)[]> {
  const ids = new Set(rules.filter(({ type }) => types.includes(type)).map((rule) => rule.ruleset_id));
  const bypasses = [...ids].map(async (id) => {
    const ruleset = await api.get(`/rulesets/${id}`, rulesetSchema).catch(ignoring(403, 404));
    return ruleset?.current_user_can_bypass;
  });
  return Promise.all(bypasses);
}

async function hasClassicRule(api: ForgeApi, name: string): Promise<boolean> {
  const branch = await api.get(`/branches/${inRoute(name)}`, branchSchema);
  return branch.protection?.enabled ?? branch.protected;
}

/** The REST API shows a classic rule only to admins. GraphQL shows some of what it demands of the caller. */
async function classicRule(api: ForgeApi, [owner, name]: string[], branch: string): Promise<ClassicRule | undefined> {
  const request = { query: CLASSIC_RULE_QUERY, variables: { owner, name, ref: `refs/heads/${branch}` } };
  const reply = await api
    .post(`${api.root.replace(/\/v3$/, '')}/graphql`, request, z.unknown(), { skipsQueue: true })
    .catch(ignoring(403, 404));
  return classicReplySchema.safeParse(reply).data?.data.repository.ref.refUpdateRule;
}

function stopsPushes(rule: ClassicRule | undefined): boolean {
  if (!rule) return false;
  return !rule.viewerCanPush || Boolean(rule.requiredApprovingReviewCount || rule.requiredStatusCheckContexts?.length);
}
