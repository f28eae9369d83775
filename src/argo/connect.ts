import type { Application } from '../domain/common/application.js';
import { SECOND } from '../domain/common/duration.js';
import { messageOf, Outage } from '../domain/common/errors.js';
import type { Kube } from '../kube/client.js';
import { hasCode } from '../net/errors.js';
import type { Env } from '../net/proxy.js';
import { KubernetesControl } from './kubernetes/control.js';
import { KubernetesObservation } from './kubernetes/observation.js';
import { LastAnswers } from './last-answers.js';
import { ArgoApi } from './rest/api.js';
import { RestControl } from './rest/control.js';
import { RestObservation } from './rest/observation.js';
import type { ApiSettings } from './settings.js';
import type { ArgoCd, Control, Observation, SigningRules, WatchSettings } from './types.js';

/** A write asks every Argo CD that has an app on its branch, so one that hangs would hold up the others' apps. */
const FIRST_RULES_TIMEOUT_MS = 3 * SECOND;

export interface ArgoCdOptions extends WatchSettings {
  /** Set to use Argo CD's REST API. */
  api?: ApiSettings;
  /** Called only without `api`. */
  kube: () => Kube;
  /** Has the proxy variables for `api`. The process's by default. */
  env?: Env;
}

/** One connection, which shares no state with any other. */
export function createArgoCd(options: ArgoCdOptions): ArgoCd {
  if (options.api) {
    const api = new ArgoApi(options.api, options.env);
    const observation = new RestObservation(api, options);
    return combine(observation, new RestControl(api, observation, options), options.name);
  }
  const kube = options.kube();
  const observation = new KubernetesObservation(kube, options);
  return combine(observation, new KubernetesControl(kube, observation, options.namespace), options.name);
}

/** Puts the two halves of a transport together, and turns each of their failures into an `Outage`. */
function combine(observation: Observation, control: Control, name: string | undefined): ArgoCd {
  const named = (why: string): string => (name ? `Argo CD ${name}: ${why}` : why);
  const lastRules = new LastAnswers<SigningRules>(observation, FIRST_RULES_TIMEOUT_MS);
  const lastVersion = new LastAnswers<string | undefined>(observation);
  function throwOutage(error: unknown): never {
    throw new Outage('argo-unreachable', named(messageOf(error)));
  }
  /** The right to read projects is optional. */
  const readableRules = (app: Application): Promise<SigningRules> =>
    control.signingRules(app).catch((error: unknown) => (hasCode(error, 403, 404) ? {} : Promise.reject(error)));
  return {
    name,
    transport: observation.transport,
    start: () => observation.start(),
    stop: () => observation.stop(),
    whyUnavailable() {
      const why = observation.whyUnavailable();
      return why && named(why);
    },
    async knownApplications(graceMs) {
      const known = await observation.knownApplications(graceMs);
      return known.kind === 'current' ? known : { ...known, why: named(known.why) };
    },
    cachedView: (app) => observation.cachedView(app),
    follow: (app, listener) => observation.follow(app, listener),
    onChange: (listener) => observation.onChange(listener),
    applications: () => observation.applications().catch(throwOutage),
    application: (app) => observation.application(app).catch(throwOutage),
    view: (app) => observation.view(app).catch(throwOutage),
    refresh: (app, type) => control.refresh(app, type).catch(throwOutage),
    sync: (app) => control.sync(app).catch(throwOutage),
    terminate: (app) => control.terminate(app).catch(throwOutage),
    closedWindow: (app, kind) => control.closedWindow(app, kind).catch(throwOutage),
    hasRollingSync: (app, name) => control.hasRollingSync(app, name).catch(throwOutage),
    signingRules: (app) => lastRules.get(app.spec.project ?? '', () => readableRules(app)).catch(throwOutage),
    imagesIn: (app, resource) => control.imagesIn(app, resource).catch(throwOutage),
    version: () => lastVersion.get('', () => control.version()).catch(throwOutage),
    podEvents: (app, pod) => control.podEvents(app, pod).catch(throwOutage),
    podLogs: (app, pod, container, lines) => control.podLogs(app, pod, container, lines).catch(throwOutage),
    missingPermissions: (app) => control.missingPermissions(app).catch(throwOutage),
  };
}
