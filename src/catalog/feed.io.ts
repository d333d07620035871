import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { digest } from '../util/digest.ts';
import type { Env } from '../util/env.ts';
import { Http } from '../util/http/client.io.ts';
import type { Log } from '../util/log.ts';
import { ProblemError, problemLine, problemOf } from '../util/problem.ts';
import { MAX_YAML_BYTES } from '../util/yaml/document.ts';
import { readYamlFile } from '../util/yaml/file.io.ts';
import { valueOrThrow } from '../util/yaml/yaml.ts';
import { parseAdvisories } from './advisory-schema.ts';
import { loadCatalog } from './load.io.ts';
import { writeAtomically } from './refresh.io.ts';
import type { Catalog } from './types.ts';

export interface FeedOptions {
  /** Paths and HTTPS URLs. */
  readonly sources: readonly string[];
  /** Where the last good copy of each is kept. */
  readonly dir: string;
  /** The hosts that a URL may redirect to. */
  readonly hosts: readonly string[];
  readonly env: Env;
  readonly log: Log;
}

async function readSource(source: string, { hosts, env }: FeedOptions): Promise<string> {
  const url = source.includes('://') ? new URL(source) : null;
  // The query of a URL may be a secret.
  const file = url ? url.origin + url.pathname : source;
  const download = async (from: URL): Promise<string> => {
    const { status, body } = await new Http({ env, allowedHosts: [from.host, ...hosts] }).get(from, {
      maxBytes: MAX_YAML_BYTES,
    });
    if (status === 200) return body.toString();
    throw new ProblemError('advisories', `It answered with status ${status}. Check the address.`, { file });
  };
  const text = url ? await download(url) : await readYamlFile(source);
  valueOrThrow(parseAdvisories(text, file));
  return text;
}

/** The bundled advisories and the operator's. A source that fails is served from its last good copy, if it has one. */
export async function refreshCatalog(options: FeedOptions): Promise<Catalog> {
  const copies: string[] = [];
  for (const source of options.sources) {
    const copy = join(options.dir, `${digest(source)}.yml`);
    try {
      await writeAtomically(copy, await readSource(source, options));
    } catch (error) {
      if (!existsSync(copy)) throw error;
      options.log.warn(`Kept the last good copy of some advisories after this ${problemLine(problemOf(error))}`);
    }
    copies.push(copy);
  }
  return loadCatalog(copies);
}
