import { clearToast } from '../ui/toasts.tsx';
import { type Credentials, setCredentials } from './credential.ts';
import { resetRoute } from './router.ts';

/** Leaves nothing of the session on the screen or in the address. The tab keeps `remainingCredentials`. */
export function signOut(remainingCredentials: Credentials): void {
  clearToast();
  resetRoute();
  setCredentials(remainingCredentials);
}
