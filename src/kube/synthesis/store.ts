import { isDeepStrictEqual } from 'node:util';
import type { ObjectMeta } from '../../domain/common/cluster.js';
import { messageOf, Outage, Refusal } from '../../domain/common/errors.js';
import type { InputAddress } from '../../domain/synthesis/inputs.js';
import {
  API_GROUP,
  API_VERSION,
  type Composition,
  compositionId,
  type CompositionStatus,
  type InputKind,
  type StoredMeta,
  type Synthesizer,
  type SynthesizerStatus,
} from '../../domain/synthesis/resources.js';
import type { Kube } from '../client.js';
import { hasCode } from '../http.js';
import { type Resource, resourcePath } from '../paths.js';

export const COMPOSITIONS: Resource = { group: API_GROUP, version: API_VERSION, plural: 'compositions' };
export const SYNTHESIZERS: Resource = { group: API_GROUP, version: API_VERSION, plural: 'synthesizers' };

const MAX_CONFLICTS = 10;

export interface InputResource extends Resource {
  namespaced: boolean;
}

export interface WholeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta & { managedFields?: unknown };
  [field: string]: unknown;
}

interface Stored<Status> {
  metadata: StoredMeta;
  status?: Status;
}

const compositionPath = (id: string): string => resourcePath(COMPOSITIONS, ...(id.split('/') as [string, string]));
const synthesizerPath = (name: string): string => resourcePath(SYNTHESIZERS, undefined, name);

function outage(error: unknown): never {
  throw new Outage('argo-unreachable', messageOf(error));
}

/** Compositions, Synthesizers and inputs, straight from the API server. A call that fails throws an `Outage`. */
export class Store {
  constructor(readonly kube: Kube) {}

  composition(id: string): Promise<Composition | undefined> {
    return this.get(compositionPath(id));
  }

  synthesizer(name: string): Promise<Synthesizer | undefined> {
    return this.get(synthesizerPath(name));
  }

  /** Writes the status only if the Composition is still exactly as it was read, and says whether it was. */
  swapStatus(composition: Composition, status: CompositionStatus): Promise<boolean> {
    return this.swap(compositionPath(compositionId(composition)), composition, status);
  }

  /** Applies `change` to the newest version. False if there is none, or `change` gave undefined. */
  changeComposition(id: string, change: (composition: Composition) => CompositionStatus | undefined): Promise<boolean> {
    return this.change(compositionPath(id), change);
  }

  changeSynthesizer(
    name: string,
    change: (synthesizer: Synthesizer) => SynthesizerStatus | undefined,
  ): Promise<boolean> {
    return this.change(synthesizerPath(name), change);
  }

  /** Undefined if the cluster serves no such kind. */
  async resourceOf({ group, version, kind }: InputKind): Promise<InputResource | undefined> {
    const path = resourcePath({ group, version, plural: '' }).slice(0, -1);
    const served = await this.get<{ resources?: { name: string; kind: string; namespaced: boolean }[] }>(path);
    const found = served?.resources?.find((resource) => resource.kind === kind && !resource.name.includes('/'));
    return found && { group, version, plural: found.name, namespaced: found.namespaced };
  }

  /** Undefined if it does not exist, or is cluster-scoped and so out of a binding's reach. */
  async input(address: InputAddress): Promise<WholeObject | undefined> {
    const resource = await this.resourceOf(address);
    if (!resource || (address.bound && !resource.namespaced)) return undefined;
    const path = resourcePath(resource, resource.namespaced ? address.namespace : undefined, address.name);
    const object = await this.kube.get<WholeObject>(path).catch((error: unknown) => {
      if (!hasCode(error, 403)) outage(error);
      throw new Refusal(
        'invalid-request',
        `The worker may not read the input ${address.key}: let it get, list and watch ${resource.plural}.`,
      );
    });
    delete object?.metadata.managedFields;
    return object;
  }

  private get<T>(path: string): Promise<T | undefined> {
    return this.kube.get<T>(path).catch(outage);
  }

  private async change<Status, T extends Stored<Status>>(
    path: string,
    change: (object: T) => Status | undefined,
  ): Promise<boolean> {
    for (let tries = 0; tries < MAX_CONFLICTS; tries++) {
      const object = await this.get<T>(path);
      const status = object && change(object);
      if (!object || !status) return false;
      if (await this.swap(path, object, status)) return true;
    }
    return outage(`The status of ${path} could not be written: check that the CRDs are those of "slipway crds".`);
  }

  private async swap<Status>(
    path: string,
    { metadata, status: before }: Stored<Status>,
    status: Status,
  ): Promise<boolean> {
    if (isDeepStrictEqual(JSON.parse(JSON.stringify(status)), before ?? {})) return true;
    try {
      await this.kube.jsonPatch(`${path}/status`, [
        { op: 'test', path: '/metadata/uid', value: metadata.uid },
        { op: 'test', path: '/metadata/resourceVersion', value: metadata.resourceVersion },
        { op: 'add', path: '/status', value: status },
      ]);
      return true;
    } catch (error) {
      return hasCode(error, 404, 409, 422) ? false : outage(error);
    }
  }
}
