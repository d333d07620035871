import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { messageOf, ProblemError } from '../problem.ts';
import { MAX_YAML_BYTES } from './document.ts';

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'There is no such file. Check the path.',
  EISDIR: 'This is a directory. Name a file.',
  EACCES: 'It cannot be read. Check its permissions.',
};

/** Reads a file or pipe that the user named. It stops one byte past the limit, which `parseYaml` then refuses. */
export async function readYamlFile(file: string): Promise<string> {
  try {
    // `toString` keeps a byte order mark, which counts towards the limit.
    return (await buffer(createReadStream(file, { end: MAX_YAML_BYTES }))).toString();
  } catch (error) {
    const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ''] ?? `It cannot be read: ${messageOf(error)}.`;
    throw new ProblemError('unreadable', cause, { file });
  }
}
