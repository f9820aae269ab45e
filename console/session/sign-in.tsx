import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useAction } from '../state/use-action.ts';
import { Brand } from '../ui/brand.tsx';
import { Button } from '../ui/button.tsx';
import { formatError } from '../ui/error-messages.ts';
import { Field } from '../ui/field.tsx';
import { Notice } from '../ui/states.tsx';
import { setCredentials } from './credential.ts';
import { openSession } from './session.ts';

/** Accepts a bare key, an Authorization header value or a whole sign-in URL. */
const extractKey = (text: string): string => text.trim().replace(/^(bearer\s+|.*#(key|token)=)/i, '');

export function SignIn({ errorMessage }: { errorMessage?: string }): VNode {
  const [text, setText] = useState('');
  const [message, setMessage] = useState(errorMessage);
  const { busy, run } = useAction((error) => setMessage(formatError(error)));
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    void run(() => openSession(extractKey(text)).then(() => setCredentials({ key: extractKey(text) })));
  };
  return (
    <main class="centred">
      <Brand />
      <form class="card padded stack" onSubmit={onSubmit}>
        <h1>Sign in</h1>
        {message && <Notice tone="danger">{message}</Notice>}
        <Field label="API key or token" hint="It stays in this tab until you close it or sign out.">
          <input type="password" required autocomplete="off" onInput={(event) => setText(event.currentTarget.value)} />
        </Field>
        <Button type="submit" variant="primary" busy={busy}>
          Sign in
        </Button>
      </form>
      <a href="docs">API reference</a>
    </main>
  );
}
