import type { ResumeStore } from '../submission/resume.ts';

const PREFIX = 'tollgate:resume:';

/** Full or blocked storage disables resuming, and must not fail the upload. */
function tryStorage<Result>(use: (storage: Storage) => Result): Result | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export const localStorageStore: ResumeStore = {
  get: (name) => tryStorage((storage) => storage.getItem(PREFIX + name)) ?? undefined,
  set: (name, value) => tryStorage((storage) => storage.setItem(PREFIX + name, value)),
  delete: (name) => tryStorage((storage) => storage.removeItem(PREFIX + name)),
};
