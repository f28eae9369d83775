import type { z } from 'zod';
import type { Route, RoutedOperation } from '../api/operation.js';
import type { Operations } from '../api/operations/index.js';
import type {
  CancelOptions,
  DecisionOptions,
  FollowOptions,
  Releases,
  Rollouts,
  StartReleaseRequest,
  StartRequest,
} from '../api/types.js';
import type { ReleaseResult } from '../domain/release/result.js';
import type { RolloutResult } from '../domain/rollout/result.js';

export type { CancelOptions, DecisionOptions, FollowOptions, Releases, Rollouts, StartReleaseRequest, StartRequest };

export type VerifyRequest = Pick<StartRequest, 'id' | 'app' | 'timeout' | 'soak' | 'checks' | 'author'> & {
  revision: string;
};

export type Env = Record<string, string | undefined>;

/** What a client needs of an operation's declaration. */
export interface ClientOperation extends Pick<Route, 'method' | 'path'> {
  name: string;
  positional?: string;
  generates?: string;
}

/** The parameter for these fields: none if there are none, and optional if all of them are. */
type FieldsParameter<Fields> =
  Required<Fields> extends Record<string, never>
    ? []
    : Partial<Fields> extends Fields
      ? [input?: Fields]
      : [input: Fields];

type ParametersFor<Input, Positional extends keyof Input> = [Positional] extends [never]
  ? FieldsParameter<Input>
  : Partial<Input> extends Input
    ? [value?: Input[Positional], ...FieldsParameter<Omit<Input, Positional>>]
    : [value: Input[Positional], ...FieldsParameter<Omit<Input, Positional>>];

/** Written as a method, whose parameters TypeScript compares more leniently, as it does for the rest of `Slipway`. */
type Method<Parameters extends unknown[], Output> = { method(...parameters: Parameters): Promise<Output> }['method'];

type MethodFor<Operation> =
  Operation extends RoutedOperation<infer Input, infer Output, infer Positional>
    ? Method<ParametersFor<z.input<Input>, Positional & keyof z.input<Input>>, Output>
    : never;

/** A method for each operation that has a route. */
export type OperationMethods = {
  [Name in keyof Operations as Operations[Name] extends { route: object } ? Name : never]: MethodFor<Operations[Name]>;
};

type FieldOf<Name extends keyof Operations> = keyof z.input<Operations[Name]['input']>;
type None<Fields extends never> = Fields;

/**
 * Over Temporal these operations do not run their handlers, so a field that is added to a declaration must not
 * compile until `Rollouts` or `Releases` takes it. `wait` and `after` are the long poll, which following replaces there.
 */
export type FieldsThatTemporalLacks = None<
  | Exclude<FieldOf<'start'>, keyof StartRequest>
  | Exclude<FieldOf<'cancel'>, 'id' | keyof CancelOptions>
  | Exclude<FieldOf<'status'>, 'id' | 'wait' | 'after'>
  | Exclude<FieldOf<'startRelease'>, keyof StartReleaseRequest>
  | Exclude<FieldOf<'approve' | 'reject'>, 'id' | keyof DecisionOptions>
  | Exclude<FieldOf<'cancelRelease'>, 'id' | keyof CancelOptions>
  | Exclude<FieldOf<'releaseStatus'>, 'id' | 'wait' | 'after'>
>;

export interface RolloutClient extends Rollouts {
  /** `start`, then `follow`. */
  deploy(request: StartRequest, options?: FollowOptions): Promise<RolloutResult>;
  /** Judges a commit that is on the app's branch already, and resolves with the final result. */
  verify(request: VerifyRequest, options?: FollowOptions): Promise<RolloutResult>;
  close(): Promise<void>;
}

export interface ReleaseClient extends Releases {
  /** `startRelease`, then `followRelease`. */
  release(request: StartReleaseRequest, options?: FollowOptions<ReleaseResult>): Promise<ReleaseResult>;
}

/**
 * slipway, through Temporal or a worker's HTTP API. A rollout or release that ends badly is a result, not an error.
 * Bad input and an unknown id throw a `UsageError`; a server that does not answer, an `Outage`.
 */
export interface Slipway
  extends RolloutClient, ReleaseClient, Omit<OperationMethods, keyof RolloutClient | keyof ReleaseClient> {}
