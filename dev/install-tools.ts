// Runs before the tests, so that no download counts against a test's time limit.
import { messageOf } from '../src/domain/common/errors.js';
import { OTHER_TOOLS, RIG_TOOLS, tool } from './rig/tools.js';

try {
  RIG_TOOLS.forEach(tool);
} catch (error) {
  console.error(messageOf(error));
  process.exit(1);
}
for (const name of OTHER_TOOLS) {
  try {
    tool(name);
  } catch (error) {
    console.error(`The tests that need ${name} will fail. ${messageOf(error)}`);
  }
}
