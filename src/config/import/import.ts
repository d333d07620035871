// Turns the text of a Renovate or Dependabot config into ours.

import JSON5 from 'json5';
import { z } from 'zod';
import { isJsonObject, type Json, type JsonObject } from '../../util/json.ts';
import { messageOf, ProblemError, problemOf } from '../../util/problem.ts';
import { MAX_YAML_BYTES } from '../../util/yaml/document.ts';
import { parseYaml, valueOrThrow } from '../../util/yaml/yaml.ts';
import { parseConfig } from '../schema.ts';
import { importDependabot } from './dependabot.ts';
import { Draft, type Note } from './draft.ts';
import { importRenovate } from './renovate.ts';

const withExtensions = (name: string): string[] => ['json', 'jsonc', 'json5'].map((ending) => `${name}.${ending}`);

/** Where Renovate looks, in its order, and then where Dependabot does. */
export const BOT_FILES: readonly string[] = [
  ...['renovate', '.github/renovate', '.gitlab/renovate'].flatMap(withExtensions),
  '.renovaterc',
  ...withExtensions('.renovaterc'),
  'package.json',
  '.github/dependabot.yml',
  '.github/dependabot.yaml',
];

const MAX_DEPTH = 32;

function isDeeper(value: Json | undefined, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((each) => isDeeper(each, levels - 1));
}

function parse(text: string, file: string): Json {
  if (Buffer.byteLength(text) > MAX_YAML_BYTES)
    throw new ProblemError('config', 'The file is over 256 KiB. Shorten it.');
  if (/\.[cm]?[jt]s$/.test(file))
    throw new ProblemError('config', 'A config that is a program is not run. Save it as JSON.');
  const isJson = /\.json[c5]?$|\.renovaterc$/i.test(file) || (!/\.ya?ml$/i.test(file) && /^\s*[{/]/.test(text));
  if (!isJson) return valueOrThrow(parseYaml(text, z.json(), { file, code: 'config' }));
  try {
    // Renovate takes an empty file for an empty config.
    return JSON5.parse(text.trim() === '' ? '{}' : text);
  } catch (error) {
    const message = `It is not valid JSON5: ${messageOf(error).replace(/^JSON5: | at \d+:\d+$/g, '')}. Correct it.`;
    throw new ProblemError('config', message, { line: (error as { lineNumber?: number }).lineNumber });
  }
}

function botConfig(text: string, file: string): JsonObject {
  const parsed = parse(text, file);
  const isPackage = /(^|[\\/])package\.json$/.test(file);
  const config = isPackage && isJsonObject(parsed) ? parsed.renovate : parsed;
  if (isDeeper(config, MAX_DEPTH)) throw new ProblemError('config', `It nests over ${MAX_DEPTH} levels. Flatten it.`);
  // A value with this key could not be turned into text.
  if (JSON.stringify(config ?? null).includes('"toString":'))
    throw new ProblemError('config', 'It has a key "toString", which neither bot knows. Remove it.');
  // Renovate reads no YAML, so any other such file was named by mistake.
  const isForeign = isJsonObject(config) && /\.ya?ml$/i.test(file) && !isDependabot(config);
  if (isJsonObject(config) && !isForeign) return config;
  const fault = isPackage
    ? 'It has no "renovate" object.'
    : 'It is no config of Renovate, or of Dependabot in version 2.';
  throw new ProblemError('config', `${fault} Name the file that holds one.`);
}

function isDependabot(config: JsonObject): boolean {
  return String(config.version) === '2' && 'updates' in config;
}

/** The text is a valid config. Throws a ProblemError for a file that cannot be imported at all. */
export function importConfig(text: string, file: string): { text: string; notes: Note[] } {
  try {
    const config = botConfig(text, file);
    const draft = new Draft();
    (isDependabot(config) ? importDependabot : importRenovate)(config, draft);
    const imported = draft.finish(`Imported from ${isDependabot(config) ? 'Dependabot' : 'Renovate'}.`);
    const checked = parseConfig(imported.text, file);
    if (checked.ok) return imported;
    throw new ProblemError('config', `The result would not be valid: ${checked.problems[0].message}`);
  } catch (error) {
    const found = problemOf(error, { file });
    throw new ProblemError(found.code, found.message, found);
  }
}
