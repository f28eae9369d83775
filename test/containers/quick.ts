// The selection that CI plays on the real node. verdicts.test.ts has these cases too, so this is no `.test.ts`.
import { quickContainerCases, realNodeCases } from '../e2e/container-cases.js';
import { describeVerdicts } from '../e2e/verdict-runner.js';
import { REAL_NODE } from '../support/index.js';

// Each transport plays half of them.
const cases = Object.entries({ ...quickContainerCases, ...realNodeCases });
const half = Math.ceil(cases.length / 2);
describeVerdicts('kubernetes', Object.fromEntries(cases.slice(0, half)), REAL_NODE);
describeVerdicts('api', Object.fromEntries(cases.slice(half)), REAL_NODE);
