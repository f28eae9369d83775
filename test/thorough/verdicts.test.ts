// About three minutes, and so not part of `npm test`.
import { describeVerdicts, mainCases, moreCases } from '../e2e/verdict-cases.js';

for (const via of ['kubernetes', 'api'] as const) describeVerdicts(via, { ...mainCases, ...moreCases });
