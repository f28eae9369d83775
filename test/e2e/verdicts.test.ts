import { describeVerdicts, mainCases } from './verdict-cases.js';

describeVerdicts('kubernetes', mainCases);
