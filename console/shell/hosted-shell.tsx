import type { VNode } from 'preact';
import { OrderPage } from '../orders/order-page.tsx';
import { credentials, setCredentials } from '../session/credential.ts';
import { SignOutButton } from '../session/sign-out-button.tsx';
import { Brand } from '../ui/brand.tsx';
import { Button } from '../ui/button.tsx';

/** The layout for an order token: one order and no navigation. */
export function HostedShell({ orderId }: { orderId: string }): VNode {
  const { key, linkToken } = credentials.value;
  const isSignedIn = Boolean(key && linkToken);
  return (
    <>
      <header class="topbar">
        <Brand />
        <SignOutButton remainingCredentials={isSignedIn ? { key } : { linkToken: '' }}>
          {isSignedIn ? 'Back to the console' : 'Sign out'}
        </SignOutButton>
      </header>
      <main>
        <OrderPage id={orderId} />
      </main>
    </>
  );
}

/** The holder of a link has no API key, so the sign-in form would not help. */
export function ClosedLinkPage({ title, children }: { title: string; children: string }): VNode {
  const { key } = credentials.value;
  return (
    <main class="centred">
      <Brand />
      <div class="card padded stack">
        <h1>{title}</h1>
        <p>{children}</p>
        {key && <Button onClick={() => setCredentials({ key })}>Back to the console</Button>}
      </div>
    </main>
  );
}
