import { messageOf, Outage } from '../domain/common/errors.js';
import type { Kube } from '../kube/client.js';
import { KubernetesControl } from './kubernetes/control.js';
import { KubernetesObservation } from './kubernetes/observation.js';
import { type ApiSettings, ArgoApi } from './rest/api.js';
import { RestControl } from './rest/control.js';
import { RestObservation } from './rest/observation.js';
import type { ArgoCd, ArgoConnections, Control, Observation, WatchSettings } from './types.js';

export interface ArgoCdOptions extends WatchSettings {
  /** Set to use Argo CD's REST API. */
  api?: ApiSettings;
  /** Called only without `api`. */
  kube: () => Kube;
}

export function createArgoCd(options: ArgoCdOptions): ArgoCd {
  if (options.api) {
    const api = new ArgoApi(options.api);
    const observation = new RestObservation(api, options);
    return join(observation, new RestControl(api, observation, options.namespace));
  }
  const kube = options.kube();
  const observation = new KubernetesObservation(kube, options);
  return join(observation, new KubernetesControl(kube, observation, options.namespace));
}

/** Connections to one Argo CD, which has every app. */
export function singleConnection(argo: ArgoCd): ArgoCd & ArgoConnections {
  return { ...argo, for: () => argo, all: () => [argo] };
}

function join(observation: Observation, control: Control): ArgoCd {
  return {
    transport: observation.transport,
    start: () => observation.start(),
    stop: () => observation.stop(),
    whyUnavailable: () => observation.whyUnavailable(),
    follow: (app, listener) => observation.follow(app, listener),
    onChange: (listener) => observation.onChange(listener),
    applications: () => observation.applications().catch(outage),
    application: (app) => observation.application(app).catch(outage),
    view: (app) => observation.view(app).catch(outage),
    refresh: (app, type) => control.refresh(app, type).catch(outage),
    sync: (app) => control.sync(app).catch(outage),
    terminate: (app) => control.terminate(app).catch(outage),
    closedWindow: (app, kind) => control.closedWindow(app, kind).catch(outage),
    podEvents: (app, pod) => control.podEvents(app, pod).catch(outage),
    podLogs: (app, pod, container, lines) => control.podLogs(app, pod, container, lines).catch(outage),
    missingPermissions: (app) => control.missingPermissions(app).catch(outage),
  };
}

function outage(error: unknown): never {
  throw new Outage('argo-unreachable', messageOf(error));
}
