import { readdirSync, readFileSync } from 'node:fs';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { jsonSchemas } from '../../scripts/json-schemas.ts';
import { parseAdvisories } from '../../src/catalog/advisory-schema.ts';
import { loadCatalog } from '../../src/catalog/load.io.ts';
import { listAdvisories, listImported } from '../../src/catalog/lookup.ts';
import { packagePath } from '../../src/package-root.io.ts';
import { compareVersions, inRanges, isVersion } from '../../src/terraform/version.ts';
import { isDay } from '../../src/util/dates.ts';

const text = (path) => readFileSync(packagePath(path), 'utf8');
const json = (path) => JSON.parse(text(path));
const filesIn = (dir) => readdirSync(packagePath(dir)).map((name) => `${dir}/${name}`);
const validator = (path) => addFormats(new Ajv({ allowUnionTypes: true })).compile(json(path));
const catalog = await loadCatalog();
const azurerm = catalog.providers.get('hashicorp/azurerm');
const versions = azurerm.releases.map(({ version }) => version);

describe('the JSON Schemas', () => {
  test.each(Object.entries(jsonSchemas()))('%s is current (npm run schemas)', (path, schema) => {
    expect(json(path)).toEqual(schema);
  });

  test('an editor accepts the defaults, and marks a wrong key', () => {
    const validate = validator('config/config.schema.json');
    expect(validate(json('config/defaults.json'))).toBe(true);
    expect(validate({ plan: { targets: [{ workspace: 'prod' }] } })).toBe(true);
    expect(validate({ shedule: '0 6 * * 1' })).toBe(false);
  });
});

describe('the advisories', () => {
  test.each(filesIn('config/advisories'))('%s is valid, dated and needs no normalising', (path) => {
    expect(parseAdvisories(text(path), path)).toEqual({ ok: true, value: json(path) });
    expect(validator('config/advisories.schema.json')(json(path))).toBe(true);
    expect(json(path).updated >= catalog.updated && isDay(catalog.updated)).toBe(true);
  });

  test('no id hides another', () => {
    const entries = filesIn('config/advisories').flatMap((path) => [
      json(path).advisories ?? [],
      json(path).namespaces ?? [],
    ]);
    const ids = new Set(listAdvisories(catalog).map(({ id }) => id));
    expect(ids.size).toBe(entries.flat().length + listImported(catalog.imported).length);
  });

  test('every azurerm version that they name is a release', () => {
    const named = listAdvisories(catalog)
      .filter(({ provider }) => provider === azurerm.provider)
      .flatMap(({ affected = [], fixedIn = [], argument, curedBy }) => [
        ...fixedIn,
        ...[...affected, ...(argument?.defaults ?? []), ...(curedBy?.versions ?? [])].flatMap(({ from, to }) => [
          from,
          to ?? from,
        ]),
      ]);
    expect(named).toContain('3.105.0');
    expect(named.filter((version) => !versions.includes(version))).toEqual([]);
  });

  test('every namespace is one that some release registers', () => {
    const namespaces = catalog.advisories.flatMap(({ namespace }) => namespace ?? []);
    expect(Object.keys(azurerm.registrations.namespaces)).toEqual(expect.arrayContaining(namespaces));
  });
});

describe('the provider tables', () => {
  const version = z.string().refine(isVersion);
  const day = z.string().refine(isDay);
  const range = z.strictObject({ from: version, to: version.nullable() });
  const type = { type: z.string(), mode: z.enum(['resource', 'data', 'ephemeral']) };
  const reaction = z.enum(['error', 'ignored', 'logged']);
  const schema = z.strictObject({
    provider: z.string().regex(/^[a-z0-9-]+\/[a-z0-9-]+$/),
    updated: day,
    releases: z.array(z.strictObject({ version, date: day })),
    removedTypes: z.array(z.strictObject({ ...type, removedIn: version, successors: z.array(z.string()) })),
    typeGaps: z.array(range.extend(type)).optional(),
    registrations: z
      .strictObject({
        behaviour: z.array(range.extend({ absent: reaction, refused: reaction })),
        defaultSet: z.array(range.extend({ set: z.string() })),
        switches: z.array(
          z.strictObject({ argument: z.string(), env: z.string(), off: z.json(), versions: z.array(range) }),
        ),
        namespaces: z.record(z.string(), z.record(z.string(), z.array(range))),
      })
      .optional(),
  });

  test.each(filesIn('config/providers'))('%s is valid', (path) => {
    expect(schema.safeParse(json(path)).error).toBeUndefined();
  });

  test('releases ascend, and none is later than the list', () => {
    expect(versions).toEqual(versions.toSorted(compareVersions));
    expect(azurerm.releases.filter(({ date }) => date > azurerm.updated)).toEqual([]);
  });

  test.each(['behaviour', 'defaultSet'])('each release has one %s', (table) => {
    const rows = (version) => azurerm.registrations[table].filter((row) => inRanges(version, [row]));
    expect(versions.filter((version) => rows(version).length !== 1)).toEqual([]);
  });

  // https://github.com/hashicorp/terraform-provider-azurerm/issues/27466
  test('withdrawing Time Series Insights breaks 3.56.0 to 3.89.0', () => {
    const { behaviour, defaultSet, namespaces } = azurerm.registrations;
    const at = (rows, version) => rows.find((row) => inRanges(version, [row]));
    const broken = versions.filter((version) => {
      const registered = namespaces['Microsoft.TimeSeriesInsights'][at(defaultSet, version).set] ?? [];
      return inRanges(version, registered) && at(behaviour, version).absent === 'error';
    });
    expect(broken).toEqual(versions.slice(versions.indexOf('3.56.0'), versions.indexOf('3.90.0')));
  });
});
