// Too long for `npm test`.
import { moreContainerCases, quickContainerCases } from '../e2e/container-cases.js';
import { controllerCases } from '../e2e/controller-cases.js';
import { mainCases, moreCases } from '../e2e/verdict-cases.js';
import { describeVerdicts } from '../e2e/verdict-runner.js';

const cases = { ...moreContainerCases, ...quickContainerCases, ...mainCases, ...moreCases, ...controllerCases };
for (const via of ['kubernetes', 'api'] as const) describeVerdicts(via, cases);
