// The selection that CI plays on the real node. verdicts.test.ts has these cases too, so this is no `.test.ts`.
import { quickContainerCases, realNodeCases } from '../e2e/container-cases.js';
import { describeVerdicts } from '../e2e/verdict-runner.js';
import { REAL_NODE } from '../support/index.js';

describeVerdicts('kubernetes', quickContainerCases, REAL_NODE);
describeVerdicts('api', realNodeCases, REAL_NODE);
