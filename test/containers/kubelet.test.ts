import { describeKubelet } from '../integration/dev/kubelet-cases.js';
import { REAL_NODE } from '../support/index.js';

describeKubelet(REAL_NODE);
