import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { type Caller, type Kind, type Order, Tollgate, TollgateError } from '../../client/index.ts';
import { TransferRegistry } from '../upload/transfer.ts';

export type NamedKind = Kind & { name: string };

export interface Session {
  api: Tollgate;
  caller: Caller;
  kinds: NamedKind[];
  transfers: TransferRegistry;
}

/** Lower than the SDK's default, so that an interactive user sees a failure promptly. */
const RETRIES = 2;

export async function openSession(key: string, options: { signal?: AbortSignal } = {}): Promise<Session> {
  if (/[^!-~]/.test(key)) throw new TollgateError('unauthenticated', 'A key has no spaces or special characters.');
  const api = new Tollgate({ url: document.baseURI, key, retries: RETRIES });
  const [caller, kinds] = await Promise.all([api.getCaller(options), api.listKinds(options)]);
  return { api, caller, kinds: kinds.items, transfers: new TransferRegistry() };
}

export const SessionContext = createContext<Session | undefined>(undefined);

export const useSession = (): Session => useContext(SessionContext) as Session;

export const isOwner = ({ role }: Caller): boolean => role === 'admin' || role === 'account';
export const canEditFiles = (caller: Caller, { inspection }: Order): boolean =>
  (isOwner(caller) || caller.allowEdits === true) && inspection?.remaining !== 0;
