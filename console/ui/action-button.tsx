import type { VNode } from 'preact';
import { useAction } from '../state/use-action.ts';
import { Button, type ButtonProps } from './button.tsx';
import { formatActionError } from './error-messages.ts';
import { showErrorToast, showToast } from './toasts.tsx';

interface Props extends ButtonProps {
  action(idempotencyKey: string): Promise<unknown>;
  /** Shown as a toast when `action` succeeds. */
  successMessage?: string;
}

export function ActionButton({ action, successMessage, ...button }: Props): VNode {
  const { busy, run } = useAction((error) => showErrorToast(new Error(formatActionError(error))));
  return (
    <Button
      {...button}
      busy={busy}
      onClick={() =>
        run((idempotencyKey) => action(idempotencyKey).then(() => successMessage && showToast(successMessage)))
      }
    />
  );
}
