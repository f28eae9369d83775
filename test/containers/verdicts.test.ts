import { moreContainerCases, quickContainerCases, realNodeCases } from '../e2e/container-cases.js';
import { mainCases, moreCases } from '../e2e/verdict-cases.js';
import { describeVerdicts } from '../e2e/verdict-runner.js';
import { REAL_NODE } from '../support/index.js';

const cases = { ...moreContainerCases, ...quickContainerCases, ...realNodeCases, ...mainCases, ...moreCases };
for (const via of ['kubernetes', 'api'] as const) describeVerdicts(via, cases, REAL_NODE);
