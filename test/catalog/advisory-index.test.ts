import { join } from 'node:path';
import { expect, test } from 'vitest';
import { indexAdvisoryFiles } from '../../src/catalog/advisory-index.ts';
import { loadCatalog } from '../../src/catalog/load.io.ts';
import { listAdvisories } from '../../src/catalog/lookup.ts';
import { listPaths } from '../../src/catalog/paths.ts';
import { loadConfig } from '../../src/config/load.io.ts';
import { startChecks } from '../../src/features/checks.ts';
import { scanRepository } from '../../src/scan/scan.ts';
import { outlineSelection } from '../../src/scan/selection.ts';
import { openRepoFiles } from '../../src/terraform/files/open.io.ts';
import { tempDir } from '../support/files.ts';
import { scanOf, TODAY } from '../support/scan.ts';

const catalog = await loadCatalog();
const REDIS = { 'main.tf': 'resource "azurerm_redis_cache" "a" {\n  minimum_tls_version = "1.0"\n}\n' };
const findingsOf = async (files, from) =>
  (await scanOf(files, { catalog: from })).roots[0].findings.filter(({ advisory }) => advisory === 'azure-tls-redis');

test('the index has a scan read the same arguments as the files would', () => {
  const advisories = [...catalog.advisories, ...catalog.indexed.flatMap(({ read }) => read())];
  const whole = { ...catalog, advisories, indexed: [] };
  const selectionOf = (from) =>
    Object.entries(outlineSelection(from, listPaths(from))).map(([type, names]) => `${type} ${[names].flat().sort()}`);
  expect(listPaths(catalog)).toEqual(listPaths(whole));
  expect(selectionOf(catalog).sort()).toEqual(selectionOf(whole).sort());
});

test("a scan reads only the files that name one of its root's types", async () => {
  const opened = new Set();
  const indexed = catalog.indexed.map((file) => ({ ...file, read: () => opened.add(file) && file.read() }));
  const openedFor = async (type) => {
    opened.clear();
    const repoFiles = openRepoFiles(tempDir({ 'main.tf': `resource "${type}" "a" {}\n` }), { cacheDir: null });
    const request = { repoFiles, config: await loadConfig(repoFiles), today: TODAY, checks: startChecks() };
    await scanRepository({ ...request, catalog: { ...catalog, indexed } });
    return [...opened];
  };
  expect(await openedFor('azurerm_subnet')).toEqual([]);
  expect(await openedFor('azurerm_redis_cache')).toEqual(
    catalog.indexed.filter(({ paths }) => paths.azurerm_redis_cache),
  );
  expect(await findingsOf(REDIS, catalog)).toHaveLength(1);
});

test("a user's advisory replaces an indexed one", async () => {
  const { date, effect, dataAsOf, ...own } = listAdvisories(catalog).find(({ id }) => id === 'azure-tls-redis');
  const advisories = [{ ...own, stages: [{ date: '2020-01-01', outcome: 'shutdown' }] }];
  const file = join(tempDir({ 'a.json': JSON.stringify({ schemaVersion: 1, advisories }) }), 'a.json');
  expect(await findingsOf(REDIS, await loadCatalog([file]))).toMatchObject([{ date: '2020-01-01' }]);
});

test.each([
  [{}, true],
  [{ provider: 'acme/other' }, false],
  [{ types: undefined }, false],
  [{ types: { data: ['a_b'] } }, true],
  [{ types: { ephemeral: ['a_b'] } }, false],
  [{ kind: 'api-version' }, false],
  [{ armTypes: ['Microsoft.Maps'] }, false],
  [{ argument: { name: 'sku', values: ['x'] } }, false],
  [{ curedBy: { argument: 'use_new', value: true, versions: [] } }, false],
])('a file with an advisory that has %j is indexed: %s', (fields, isIndexed) => {
  const plain = { kind: 'service', provider: 'acme/a', types: { resource: ['a_b'] } };
  const file = { updated: '2026-01-01', advisories: [plain, { ...plain, ...fields }] };
  expect('a.json' in indexAdvisoryFiles(new Map([['a.json', JSON.stringify(file)]]))).toBe(isIndexed);
});
