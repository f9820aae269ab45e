import { Store } from '../state/store.ts';

export interface Credentials {
  /** What the user signed in with. */
  key?: string;
  /** The order token of an opened link. It takes precedence over `key`, and is empty once its holder has signed out. */
  linkToken?: string;
  /** Why `key` was removed. */
  signOutReason?: string;
}

const storageKeys = {
  key: `tollgate:credential:${document.baseURI}`,
  linkToken: `tollgate:link:${document.baseURI}`,
};

/** For another bundle, whose copy of `credentials` is not updated on sign-in. */
export const readStoredKey = (): string | undefined => sessionStorage.getItem(storageKeys.key) ?? undefined;

/** Persisted in `sessionStorage`, so they are scoped to this tab. */
export const credentials: Store<Credentials> = new Store<Credentials>({
  key: readStoredKey(),
  linkToken: sessionStorage.getItem(storageKeys.linkToken) ?? undefined,
});

export function setCredentials(value: Credentials): void {
  for (const name of ['key', 'linkToken'] as const) {
    const secret = value[name];
    if (secret === undefined) sessionStorage.removeItem(storageKeys[name]);
    else sessionStorage.setItem(storageKeys[name], secret);
  }
  credentials.value = value;
}
