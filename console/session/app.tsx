import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { hasCode } from '../../client/index.ts';
import { ClosedLinkPage, HostedShell } from '../shell/hosted-shell.tsx';
import { Shell } from '../shell/shell.tsx';
import { useStore } from '../state/store.ts';
import { useLoad } from '../state/use-load.ts';
import { LateResultsProvider } from '../ui/dialog.tsx';
import { Async } from '../ui/states.tsx';
import { Toasts } from '../ui/toasts.tsx';
import { credentials, setCredentials } from './credential.ts';
import { openSession, type Session, SessionContext } from './session.ts';
import { SignIn } from './sign-in.tsx';

function SignedIn({ session }: { session: Session }): VNode {
  useLayoutEffect(() => session.transfers.installUnloadGuard(), [session.transfers]);
  const { orderId } = session.caller;
  return (
    <SessionContext value={session}>
      <LateResultsProvider>{orderId ? <HostedShell orderId={orderId} /> : <Shell />}</LateResultsProvider>
    </SessionContext>
  );
}

/**
 * Validates the credential on every refresh, but keeps the first session, which owns the active transfers. Only `kinds` is
 * updated, because prices can change.
 */
function SessionLoader({ secret, isLink }: { secret: string; isLink: boolean }): VNode {
  const loaded = useLoad((options) => openSession(secret, options), []);
  const session = useRef<Session | undefined>(undefined);
  session.current ??= loaded.data;
  const isRefused = hasCode(loaded.error, 'unauthenticated');
  useLayoutEffect(() => {
    if (isRefused && !isLink)
      setCredentials({ signOutReason: 'That key is not valid. It may have expired or been revoked.' });
  }, [isRefused]);
  if (isRefused && isLink) {
    return (
      <ClosedLinkPage title="This link no longer works">
        It has expired or been revoked. Ask whoever sent it to you for a new one.
      </ClosedLinkPage>
    );
  }
  if (session.current)
    return <SignedIn session={{ ...session.current, kinds: loaded.data?.kinds ?? session.current.kinds }} />;
  return (
    <main class="centred">
      <Async loaded={loaded}>{() => null}</Async>
    </main>
  );
}

function Content(): VNode {
  const { key, linkToken, signOutReason } = useStore(credentials);
  if (linkToken === '') {
    return (
      <ClosedLinkPage title="You have signed out">
        To return to the order, open the link again. If you no longer have it, ask whoever sent it to you.
      </ClosedLinkPage>
    );
  }
  const secret = linkToken ?? key;
  return secret ? (
    <SessionLoader key={secret} secret={secret} isLink={Boolean(linkToken)} />
  ) : (
    <SignIn errorMessage={signOutReason} />
  );
}

export function App(): VNode {
  return (
    <>
      <Content />
      <Toasts />
    </>
  );
}
