// Import it for its effect, in a test that runs a Temporal worker in its own process.
import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';

const filter = makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' });
Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [], telemetryOptions: { logging: { filter } } });
