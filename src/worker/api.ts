import { createAnswerActivities } from '../activities/answer.js';
import { createApi } from '../api/api.js';
import { withBackpressure } from '../api/backpressure.js';
import { temporalSlipway } from '../client/temporal.js';
import type { Config } from '../config.js';
import { startHttp } from '../http/server.js';
import { version } from '../version.js';
import type { Services } from './services.js';

export interface ServedApi {
  /** For clients that reach only Temporal. */
  activities: object;
  close(): Promise<void>;
}

/** Serves the API over HTTP. `notReady` says why the worker cannot take work, if it cannot. */
export async function serveApi(
  config: Config,
  services: Services,
  notReady: () => Promise<string | undefined>,
): Promise<ServedApi> {
  const { temporal, argo, ledger, metrics, log } = services;
  const desk = createApi({ ...services, scheduler: services.synthesis });
  const http = await startHttp({
    settings: { ...config, version, temporalNamespace: temporal.options.namespace },
    slipway: withBackpressure(temporalSlipway(temporal, desk, config.argo.namespace), ledger),
    health: { argoTrouble: () => argo.whyUnavailable(), notReady },
    desk,
    ledger,
    metrics,
    log,
  });
  return { activities: createAnswerActivities(desk), close: () => http.close() };
}
