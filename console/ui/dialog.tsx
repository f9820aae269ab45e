import { type ComponentChildren, createContext, type RefObject, type VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Store, useStore } from '../state/store.ts';
import { useAction } from '../state/use-action.ts';
import { useIsMounted } from '../state/use-is-mounted.ts';
import { Button, type ButtonProps } from './button.tsx';
import { formatActionError, isOutcomeUnknown } from './error-messages.ts';
import { Notice } from './states.tsx';
import { showErrorToast } from './toasts.tsx';

interface FormProps {
  title: string;
  submitLabel: string;
  danger?: boolean;
  children: ComponentChildren;
}

interface DialogProps extends Partial<FormProps> {
  busy?: boolean;
  error?: Error;
  /** Replaces the form. */
  resultView?: VNode;
  dialog: RefObject<HTMLDialogElement | null>;
  onSubmit?(form: FormData): void;
  onClose(): void;
}

interface Props<Result> extends FormProps {
  button?: ButtonProps;
  /** `idempotencyKey` is reused until the action succeeds, even if the dialog is closed and reopened. */
  action(form: FormData, idempotencyKey: string): Promise<Result>;
  /** Replaces the form on success. If omitted, success closes the dialog. */
  renderResult?(result: Result): VNode;
}

function Dialog({
  title,
  submitLabel,
  danger,
  children,
  busy,
  error,
  resultView,
  dialog,
  onSubmit,
  onClose,
}: DialogProps): VNode {
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useLayoutEffect(() => resultView && dialog.current?.querySelector('button')?.focus(), [resultView]);
  const submitForm = (event: Event): void => {
    event.preventDefault();
    if (!resultView) onSubmit?.(new FormData(event.target as HTMLFormElement));
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form class="stack" onSubmit={submitForm}>
        <h2>{title}</h2>
        {resultView ?? children}
        {error && <Notice tone="danger">{formatActionError(error)}</Notice>}
        <div class="row end">
          <Button onClick={() => dialog.current?.close()}>{resultView ? 'Done' : 'Close'}</Button>
          {!resultView && (
            <Button type="submit" variant={danger ? 'danger' : 'primary'} busy={busy}>
              {submitLabel}
            </Button>
          )}
        </div>
      </form>
    </dialog>
  );
}

interface LateResult {
  id: string;
  title: string;
  view: VNode;
}

const LateResultsContext = createContext(new Store<LateResult[]>([]));

/** Shows the results of dialogs whose page was left during the request. Unmounting discards them, as a sign-out must. */
export function LateResultsProvider({ children }: { children: ComponentChildren }): VNode {
  const [store] = useState(() => new Store<LateResult[]>([]));
  const dialog = useRef<HTMLDialogElement>(null);
  const [result] = useStore(store);
  const onClose = (): void => {
    store.value = store.value.slice(1);
  };
  return (
    <LateResultsContext value={store}>
      {children}
      {result && (
        <Dialog key={result.id} title={result.title} resultView={result.view} dialog={dialog} onClose={onClose} />
      )}
    </LateResultsContext>
  );
}

/**
 * A button that opens a confirmation dialog, whose form runs `action`. A dialog that was closed during its request opens
 * again to show an error or a result, which may be a secret that cannot be retrieved later.
 */
export function DialogButton<Result>({ button, action, renderResult, ...form }: Props<Result>): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [view, setView] = useState<{ isOpen?: boolean; error?: Error; resultView?: VNode }>({});
  const isMounted = useIsMounted();
  const lateResults = useContext(LateResultsContext);
  const { busy, run } = useAction((error) =>
    isMounted() ? setView({ isOpen: true, error }) : showErrorToast(new Error(formatActionError(error))),
  );
  const submitForm = (data: FormData): unknown =>
    run(async (idempotencyKey) => {
      setView({ isOpen: true });
      const result = await action(data, idempotencyKey);
      // `close` returns the focus to the button, which unmounting would not.
      if (!renderResult) dialog.current?.close();
      else if (isMounted()) setView({ isOpen: true, resultView: renderResult(result) });
      else
        lateResults.value = [
          ...lateResults.value,
          { id: idempotencyKey, title: form.title, view: renderResult(result) },
        ];
    });
  // After an unknown outcome, the next submission reuses the idempotency key, so the error stays visible.
  const onClose = (): void => setView({ error: isOutcomeUnknown(view.error) ? view.error : undefined });
  return (
    <>
      <Button {...{ children: form.title, ...button }} onClick={() => setView({ ...view, isOpen: true })} />
      {view.isOpen && (
        <Dialog {...form} {...view} dialog={dialog} busy={busy} onSubmit={submitForm} onClose={onClose} />
      )}
    </>
  );
}
