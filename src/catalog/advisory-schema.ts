import { isPair, isScalar, visit } from 'yaml';
import { z } from 'zod';
import { provider } from '../config/fields.ts';
import { compareVersions, inRanges, isVersion } from '../terraform/version.ts';
import { readYamlDocument } from '../util/yaml/document.ts';
import { advisoryId, day, distinct, textUpTo } from '../util/yaml/schema-fields.ts';
import { parseYaml, type YamlResult } from '../util/yaml/yaml.ts';
import { isApiVersion } from './azure.ts';
import { isBackwards } from './conditions.ts';
import { type AdvisoryFile, OUTCOMES } from './types.ts';

const VERSION = 'must be a version with three numbers, such as "3.90.0"';
const version = z.string(VERSION).refine(isVersion, { error: VERSION, abort: true });
const literal = z.union([z.string(), z.number(), z.boolean()], 'must be text, a number, true or false');
const identifier = z.string().regex(/^[a-z_][a-z0-9_-]*$/, 'must be a Terraform name in lower case');
const typeNames = z.array(identifier).min(1).optional();
const apiVersion = z.string().refine(isApiVersion, 'must be an API version such as 2023-04-02-preview');
const armType = z.string().regex(/^\w+(\.\w+)+(\/\w+)*$/, 'must be a type such as Microsoft.KeyVault/vaults');
const sentence = textUpTo(1000);

const bounds = { from: version, to: version.nullable().default(null) };
const isOrdered = ({ from, to }: { from: string; to: string | null }): boolean =>
  to === null || compareVersions(from, to) <= 0;
const BACKWARDS = 'ends before it starts. Swap "from" and "to".';
const ranges = z.array(z.strictObject(bounds).refine(isOrdered, BACKWARDS)).min(1);

const NUMBERS = 'must be numbers with dots, in quotes, such as "9.6"';
const numbers = z.string(NUMBERS).regex(/^\d{1,9}(\.\d{1,9}){0,5}$/, { error: NUMBERS, abort: true });
const condition = z
  .strictObject({
    path: z.string().regex(/^[a-z_][\w-]*(\.[a-z_][\w-]*)*$/i, 'must be names with dots, such as build_config.runtime'),
    values: z.array(literal).min(1).optional().describe('In any letter case, with * for any text.'),
    versions: z
      .strictObject({ prefix: textUpTo(100).optional(), from: numbers.optional(), to: numbers.optional() })
      .refine(({ from, to }) => (from ?? to) !== undefined, 'needs "from" or "to".')
      .refine((versions) => !isBackwards(versions), BACKWARDS)
      .optional()
      .describe('The numbers after the prefix. Both ends are included, so "9.6" covers 9.6.24.'),
    set: z.boolean().optional().describe('Whether the argument or block is there at all.'),
    default: literal.optional().describe('The value when the argument is left out.'),
  })
  .refine(
    ({ values, versions, set }) => [values, versions, set].filter((test) => test !== undefined).length === 1,
    'needs exactly one of "values", "versions" and "set".',
  );
const conditionsSchema = z.array(condition).min(1);
const stage = z.strictObject({
  date: day,
  outcome: z.enum(OUTCOMES),
  when: conditionsSchema.optional().describe('Narrows the stage, as to blocks with long-term support.'),
});

const retirement = {
  date: day.nullable().describe('The day of the retirement. Null: it has happened, on a day that is not known.'),
  note: sentence.optional(),
  sources: z.array(z.url({ protocol: /^https?$/, error: 'must be an http or https address' })).min(1),
};
const confidence = z.enum(['reported', 'read-from-source', 'announced-only']);

const namespace = z.strictObject({
  namespace: z.string().regex(/^[A-Za-z0-9]+(\.[A-Za-z0-9]+)+$/, 'must be a namespace such as Microsoft.Media'),
  state: z.enum(['absent', 'refused', 'announced']).optional().describe('What Azure does with it. Default: absent.'),
  confidence: confidence.optional(),
  ...retirement,
});

const advisory = z
  .strictObject({
    id: advisoryId,
    kind: z.enum(['api-version', 'service', 'provider', 'version']),
    provider,
    subject: textUpTo(200).describe('A noun phrase that fits in "X retired on DATE".'),
    effect: z.enum(['breaks', 'announced', 'warns']).optional(),
    confidence,
    affected: ranges.optional().describe('Both ends are included. Left out: every version.'),
    fixedIn: z
      .array(version)
      .min(1)
      .transform((versions) => versions.toSorted(compareVersions))
      .optional()
      .describe('The releases that fix it. Left out: no upgrade does.'),
    types: z
      .strictObject({ resource: typeNames, data: typeNames, ephemeral: typeNames })
      .refine((types) => Object.keys(types).length > 0, 'names no type. Add one, or remove the key.')
      .optional()
      .describe('Left out: it applies wherever the provider is used.'),
    argument: z
      .strictObject({
        name: identifier,
        values: z.array(literal).min(1),
        defaults: z.array(z.strictObject({ ...bounds, value: literal }).refine(isOrdered, BACKWARDS)).optional(),
      })
      .optional()
      .describe('Narrows it to resources whose top-level argument has one of these values.'),
    when: conditionsSchema.optional().describe('All must hold for one block. A finding shows the first.'),
    stages: z.array(stage).min(1).optional().describe('What happens when. With it, "date" and "effect" are optional.'),
    drifts: z
      .array(z.strictObject({ when: conditionsSchema.optional(), why: sentence }))
      .min(1)
      .optional()
      .describe('Why the code need not show the running version. A finding is then at most unsupported.'),
    successor: textUpTo(200).optional().describe('What to move to.'),
    dataAsOf: day.optional().describe('The day its dates were last seen in their source. Default: "updated".'),
    product: textUpTo(200).optional().describe('The subject without its version, to name values that were not judged.'),
    importedFrom: advisoryId.optional().describe('The id of the data set that it came from.'),
    armTypes: z.array(armType).min(1).optional().describe("Azure's namespaces or types, for matching AzAPI blocks."),
    apiVersions: z.array(apiVersion).min(1).optional().describe('Narrows "armTypes" to these API versions.'),
    apiVersionsBefore: day.optional().describe('Narrows "armTypes" to API versions dated before this one.'),
    condition: sentence.optional().describe('What else must hold. It makes the finding a warning.'),
    curedBy: z
      .strictObject({ argument: identifier, value: literal, versions: ranges })
      .optional()
      .describe('A provider block setting that avoids it.'),
    outcome: sentence.optional().describe('What fails, in place of the general sentence that "effect" gives.'),
    remedy: sentence.optional().describe('What to do besides upgrading.'),
    ...retirement,
    date: retirement.date.optional(),
  })
  .check(({ value, issues }) => {
    const { affected = [{ from: '0.0.0', to: null }], fixedIn = [], types, armTypes } = value;
    if (issues.some((issue) => issue.code !== 'unrecognized_keys')) return;
    const refuse = (key: string, message: string): void => {
      issues.push({ code: 'custom', input: key, path: [key], message });
    };
    for (const key of ['date', 'effect'] as const)
      if (!value.stages && value[key] === undefined) refuse(key, 'is missing. Add it, or add "stages".');
    for (const key of ['argument', 'when'] as const)
      if (value[key] && !types) refuse(key, 'needs "types", to say which resources have it.');
    if (!types && value.stages?.some(({ when }) => when)) refuse('stages', 'needs "types" where a stage has "when".');
    const narrowing = (['apiVersions', 'apiVersionsBefore'] as const).find((key) => value[key]);
    if (narrowing && !armTypes) refuse(narrowing, 'needs "armTypes", to say which types have those versions.');
    if (armTypes && !narrowing && value.kind === 'api-version')
      refuse('armTypes', 'needs "apiVersions" or "apiVersionsBefore", to say which versions retire.');
    const uncured = fixedIn.find((release) => inRanges(release, affected));
    if (uncured) refuse('fixedIn', `names ${uncured}, which is still affected. Give "affected" an end before it.`);
  });

export const advisoryFileSchema = z
  .strictObject({
    $schema: z.string().optional(),
    schemaVersion: z.literal(1),
    updated: day.optional().describe('The day it was last checked against its sources.'),
    namespaces: z
      .array(namespace)
      .check(distinct('namespace', (entry) => entry.namespace.toLowerCase()))
      .optional()
      .describe('Withdrawn Azure namespaces. The releases that each one hits are derived.'),
    advisories: z
      .array(advisory)
      .check(distinct('id', (entry) => entry.id))
      .optional(),
  })
  .meta({ title: 'tfsunset advisories' });

const VALUE_KEYS: readonly unknown[] = ['values', 'default', 'value'];

/** YAML reads `3.10` as the number 3.1, which is another version. The quotes keep every line where it was. */
function quoteVersions(source: string): string {
  const text = source.replace(/\r\n?/g, '\n');
  const parts: string[] = [];
  let done = 0;
  visit(readYamlDocument(text), {
    Scalar(_, { range, value }, ancestors) {
      const key = ancestors.findLast(isPair)?.key;
      if (!range || typeof value !== 'number' || !isScalar(key) || !VALUE_KEYS.includes(key.value)) return;
      const written = text.slice(range[0], range[1]);
      if (!/^\d+\.\d*0$/.test(written)) return;
      parts.push(text.slice(done, range[0]), `"${written}"`);
      done = range[1];
    },
  });
  return parts.join('') + text.slice(done);
}

export function parseAdvisories(text: string, file: string): YamlResult<AdvisoryFile> {
  return parseYaml<AdvisoryFile>(quoteVersions(text), advisoryFileSchema, { file, code: 'advisories' });
}
