// Replaces the credential chain and ~/.aws access in the Lambda bundles, whose clients get explicit credentials.

export function defaultProvider(): () => Promise<never> {
  return () => Promise.reject(new Error('This AWS client was created without credentials.'));
}

export function readFile(path: string): Promise<never> {
  return Promise.reject(new Error(`Lambda bundles do not read AWS profile files (requested ${path}).`));
}
