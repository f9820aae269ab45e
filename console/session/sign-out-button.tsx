import type { VNode } from 'preact';
import { useStore } from '../state/store.ts';
import { Button, type ButtonProps } from '../ui/button.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import type { Credentials } from './credential.ts';
import { useSession } from './session.ts';
import { signOut } from './sign-out.ts';

export function SignOutButton({
  remainingCredentials,
  ...props
}: ButtonProps & { remainingCredentials: Credentials }): VNode {
  const isUploading = useStore(useSession().transfers.isActive);
  const button: ButtonProps = { variant: 'quiet', icon: 'exit', children: null, ...props };
  const leave = async (): Promise<void> => signOut(remainingCredentials);
  if (!isUploading) return <Button {...button} onClick={leave} />;
  return (
    <DialogButton title="An upload is running" button={button} submitLabel="Stop the upload" danger action={leave}>
      <p>Leaving now stops it. To carry on later, open the order and choose the same files.</p>
    </DialogButton>
  );
}
