// The selection that CI plays on the real node. verdicts.test.ts has these cases too, so this is no `.test.ts`.
import { quickContainerCases, realNodeCases } from '../e2e/container-cases.js';
import { describeVerdicts } from '../e2e/verdict-runner.js';
import { REAL_NODE } from '../support/index.js';

// The real node plays four cases at once, so each transport gets no more.
const cases = Object.entries({ ...quickContainerCases, ...realNodeCases });
describeVerdicts('kubernetes', Object.fromEntries(cases.slice(0, 4)), REAL_NODE);
describeVerdicts('api', Object.fromEntries(cases.slice(4, 8)), REAL_NODE);
