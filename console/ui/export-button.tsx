import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, type ButtonProps } from './button.tsx';
import { formatError } from './error-messages.ts';
import { showErrorToast } from './toasts.tsx';

const OBJECT_URL_LIFETIME_MS = 60_000;

export function saveBlob(blob: Blob, fileName: string): void {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
}

export type SetStatus = (text: string) => void;

interface Props extends ButtonProps {
  /** The noun for the saved file in messages. */
  subject: string;
  save(signal: AbortSignal, setStatus: SetStatus): Promise<void>;
}

/** Builds a file in the page, with its status and a Stop button. */
export function ExportButton({ subject, save, ...button }: Props): VNode {
  const [status, setStatus] = useState<string>();
  const controller = useRef<AbortController | undefined>(undefined);
  useLayoutEffect(() => () => controller.current?.abort(new Error('Stay on its page until it is ready.')), []);
  const saveFile = async (): Promise<void> => {
    if (controller.current) return;
    controller.current = new AbortController();
    const { signal } = controller.current;
    setStatus('');
    await save(signal, setStatus).catch((thrown: Error) => {
      const error: Error = signal.reason ?? thrown;
      // Stop and a dismissed save dialog both give an AbortError.
      if (error.name !== 'AbortError') showErrorToast(new Error(`The ${subject} was not saved. ${formatError(error)}`));
    });
    controller.current = undefined;
    setStatus(undefined);
  };
  return (
    <div class="row">
      <Button {...button} icon="download" busy={status !== undefined} onClick={saveFile} />
      {status !== undefined && (
        <>
          <Button variant="quiet" onClick={() => controller.current?.abort()}>
            Stop
          </Button>
          <small>{status}</small>
        </>
      )}
    </div>
  );
}
