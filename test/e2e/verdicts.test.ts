import { quickContainerCases } from './container-cases.js';
import { mainCases } from './verdict-cases.js';
import { describeVerdicts } from './verdict-runner.js';

describeVerdicts('kubernetes', { ...quickContainerCases, ...mainCases });
