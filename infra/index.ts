export type { KindInput, SettingsInput } from '../contract/settings.ts';
export type { FunctionName } from '../contract/topology.ts';
export type { Domain, Throttle, TollgateProps } from './props.ts';
export { TollgateReplicaStack, type TollgateReplicaStackProps } from './replica.ts';
export { Tollgate } from './tollgate.ts';
export type { AddWorkerOptions, GrantWorkerOptions, WorkerConnection, WorkerQueue } from './workers.ts';
