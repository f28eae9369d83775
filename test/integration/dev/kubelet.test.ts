import { STAND_IN } from '../../support/index.js';
import { describeKubelet } from './kubelet-cases.js';

describeKubelet(STAND_IN);
