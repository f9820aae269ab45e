import type { DataDirectory, ServerName } from './data-directory.ts';

export const isPortInUse = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === 'EADDRINUSE';

/** Starts a server on its previous port, so that issued URLs stay valid, or on a free port if that is in use. */
export async function startOnPreviousPort<Server extends { url: string }>(
  directory: DataDirectory,
  name: ServerName,
  start: (port: number) => Promise<Server>,
): Promise<Server> {
  const server = await start(Number((await directory.getValue(`${name}Port`)) ?? 0)).catch((error) => {
    if (!isPortInUse(error)) throw error;
    return start(0);
  });
  await directory.setValue(`${name}Port`, new URL(server.url).port);
  return server;
}
