import { isDeepStrictEqual } from 'node:util';
import { retry } from '../../async.js';
import type { ObjectMeta } from '../../domain/common/cluster.js';
import { messageOf, Outage, Refusal } from '../../domain/common/errors.js';
import { parseCompositionId } from '../../domain/synthesis/composition-id.js';
import type { InputAddress } from '../../domain/synthesis/inputs.js';
import {
  API_GROUP,
  API_VERSION,
  type Composition,
  type CompositionStatus,
  type InputKind,
  type StoredMeta,
  type Synthesizer,
  type SynthesizerStatus,
} from '../../domain/synthesis/resources.js';
import { hasCode } from '../../net/errors.js';
import type { Kube } from '../client.js';
import { type ObjectName, type Resource, resourcePath } from '../paths.js';

export const COMPOSITIONS = { group: API_GROUP, version: API_VERSION, plural: 'compositions' };
export const SYNTHESIZERS = { group: API_GROUP, version: API_VERSION, plural: 'synthesizers' };

const MAX_STATUS_WRITES = 10;

export interface InputResource extends Resource {
  namespaced: boolean;
}

export interface WholeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta & { managedFields?: unknown };
  [field: string]: unknown;
}

interface ObjectWithStatus<Status> {
  metadata: StoredMeta;
  status?: Status;
}

class StatusConflict extends Error {}

function throwOutage(error: unknown): never {
  throw new Outage('argo-unreachable', messageOf(error));
}

/** Compositions, Synthesizers and inputs, straight from the API server. A call that fails throws an `Outage`. */
export class Store {
  constructor(readonly kube: Kube) {}

  composition(id: string): Promise<Composition | undefined> {
    return this.kube.get<Composition>(COMPOSITIONS, parseCompositionId(id)).catch(throwOutage);
  }

  synthesizer(name: string): Promise<Synthesizer | undefined> {
    return this.kube.get<Synthesizer>(SYNTHESIZERS, { name }).catch(throwOutage);
  }

  /** Writes the status only if the Composition is still exactly as it was read, and says whether it was. */
  swapStatus(composition: Composition, status: CompositionStatus): Promise<boolean> {
    return this.compareAndSwapStatus(COMPOSITIONS, composition, status).catch(throwOutage);
  }

  /** Applies `change` to the newest version. False if there is none, or `change` gave undefined. */
  changeComposition(id: string, change: (composition: Composition) => CompositionStatus | undefined): Promise<boolean> {
    return this.changeStatus(COMPOSITIONS, parseCompositionId(id), change);
  }

  changeSynthesizer(
    name: string,
    change: (synthesizer: Synthesizer) => SynthesizerStatus | undefined,
  ): Promise<boolean> {
    return this.changeStatus(SYNTHESIZERS, { name }, change);
  }

  /** Undefined if the cluster serves no such kind. */
  async resourceOf({ group, version, kind }: InputKind): Promise<InputResource | undefined> {
    const served = await this.kube.servedResources({ group, version }).catch(throwOutage);
    const withoutSubresources = served.filter(({ name }) => !name.includes('/'));
    const found = withoutSubresources.find((resource) => resource.kind === kind);
    return found && { group, version, plural: found.name, namespaced: found.namespaced };
  }

  /** Undefined if it does not exist, or is cluster-scoped and so out of a binding's reach. */
  async input(address: InputAddress): Promise<WholeObject | undefined> {
    const resource = await this.resourceOf(address);
    if (!resource || (address.bound && !resource.namespaced)) return undefined;
    const namespace = resource.namespaced ? address.namespace : undefined;
    const object = await this.kube
      .get<WholeObject>(resource, { namespace, name: address.name })
      .catch((error: unknown) => {
        if (!hasCode(error, 403)) throwOutage(error);
        throw new Refusal(
          'invalid-request',
          `The worker may not read the input ${address.key}: let it get, list and watch ${resource.plural}.`,
        );
      });
    delete object?.metadata.managedFields;
    return object;
  }

  private async changeStatus<Status, T extends ObjectWithStatus<Status>>(
    resource: Required<Resource>,
    name: ObjectName,
    change: (object: T) => Status | undefined,
  ): Promise<boolean> {
    const attempt = async (): Promise<boolean> => {
      const object = await this.kube.get<T>(resource, name).catch(throwOutage);
      const status = object && change(object);
      if (!object || !status) return false;
      if (await this.compareAndSwapStatus(resource, object, status).catch(throwOutage)) return true;
      throw new StatusConflict();
    };
    const shouldRetry = ({ error }: { error: Error }): boolean => error instanceof StatusConflict;
    try {
      return await retry(attempt, { retries: MAX_STATUS_WRITES - 1, minTimeout: 0, shouldRetry });
    } catch (error) {
      if (!(error instanceof StatusConflict)) throw error;
      const path = resourcePath(resource, name.namespace, name.name);
      return throwOutage(
        `The status of ${path} could not be written: check that the CRDs are those of "slipway crds".`,
      );
    }
  }

  private async compareAndSwapStatus<Status>(
    resource: Required<Resource>,
    { metadata, status: before }: ObjectWithStatus<Status>,
    status: Status,
  ): Promise<boolean> {
    const isUnchanged = isDeepStrictEqual(JSON.parse(JSON.stringify(status)), before ?? {});
    if (isUnchanged) return true;
    try {
      await this.kube.patchStatus(resource, metadata, [
        { op: 'test', path: '/metadata/uid', value: metadata.uid },
        { op: 'test', path: '/metadata/resourceVersion', value: metadata.resourceVersion },
        { op: 'add', path: '/status', value: status },
      ]);
      return true;
    } catch (error) {
      if (hasCode(error, 404, 409, 422)) return false;
      throw error;
    }
  }
}
