import type { VNode } from 'preact';
import { Store, useStore } from '../state/store.ts';
import { Button } from './button.tsx';
import { Notice } from './states.tsx';

interface Toast {
  text: string;
  tone: 'success' | 'danger';
}

const DISPLAY_MS = 5000;
const currentToast = new Store<Toast | undefined>(undefined);

function dismissToast(toast: Toast): void {
  if (currentToast.value === toast) currentToast.value = undefined;
}

export function clearToast(): void {
  currentToast.value = undefined;
}

export function showToast(text: string): void {
  const toast: Toast = { text, tone: 'success' };
  currentToast.value = toast;
  setTimeout(() => dismissToast(toast), DISPLAY_MS);
}

/** Stays visible until it is dismissed or replaced by another toast. */
export function showErrorToast({ message }: Error): void {
  currentToast.value = { text: message, tone: 'danger' };
}

export function Toasts(): VNode {
  const toast = useStore(currentToast);
  return (
    <div class="toasts" role="status">
      {toast && (
        <Notice
          tone={toast.tone}
          action={<Button variant="quiet" icon="close" label="Dismiss" onClick={() => dismissToast(toast)} />}
        >
          {toast.text}
        </Notice>
      )}
    </div>
  );
}
