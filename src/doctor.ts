// `slipway doctor`: tries each thing that a worker with these settings depends on. It writes nothing to git or Argo CD.
import { type Config, readConfig } from './config.js';
import { configPath } from './config/file.js';
import { checkAuth } from './doctor/auth.js';
import { checkChecks } from './doctor/checks.js';
import { checkDelivery } from './doctor/delivery.js';
import { checkPipelines } from './doctor/pipelines.js';
import { checkRegistries } from './doctor/registries.js';
import { checkLedger, checkNotifications, checkSynthesis, checkTemporal } from './doctor/services.js';
import type { Diagnosis } from './domain/common/diagnosis.js';
import { messageOf } from './domain/common/errors.js';
import { checkApp } from './domain/common/validation.js';

export async function examine(app?: string): Promise<Diagnosis[]> {
  if (app !== undefined) checkApp(app);
  let config: Config;
  try {
    config = readConfig();
  } catch (error) {
    return [{ name: 'settings', ok: false, detail: messageOf(error) }];
  }
  const file = configPath(process.env);
  const diagnoses = await Promise.all([
    file ? { name: 'settings', ok: true, detail: `${file} is valid, and its secrets can be read` } : [],
    checkTemporal(),
    checkLedger(config),
    checkNotifications(config),
    checkDelivery(config, app),
    app === undefined ? checkPipelines(config) : [],
    checkAuth(config),
    checkRegistries(config),
    checkChecks(config),
    config.synthesis ? checkSynthesis(config.synthesis) : [],
  ]);
  return diagnoses.flat();
}
