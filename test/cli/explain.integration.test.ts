import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { tempDir } from '../support/files.ts';
import { TSI } from '../support/hcl.ts';

test('the versions of a namespace advisory are derived', async () => {
  const { stdout } = await runCli(['explain', TSI]);
  expect(stdout).toMatch(
    /2024-07-07[\s\S]*2\.11\.0 to 3\.55\.0: warning\s+3\.56\.0 to 3\.89\.0: broken\s+Fixed in +3\.90\.0[\s\S]*https:/,
  );
});

test('a retired service names its types and its successor', async () => {
  expect((await runCli(['explain', 'azure-service-mariadb'])).stdout).toMatch(
    /azurerm_mariadb_server[\s\S]*no release[\s\S]*azurerm_mysql_flexible_server/,
  );
});

test('an unknown id gets a suggestion', async () => {
  expect(await runCli(['explain', 'keyvault'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('azure-api-key-vault-control-plane'),
  });
});

test.each([
  ['azure-service-maraidb', 'Did you mean azure-service-mariadb?'],
  ['lock-mismach', 'Did you mean lock-mismatch?'],
  ['no-such-thing', 'Give the id'],
  ['', 'Give the id'],
])('a suggestion for "%s" is made only if it is near', async (id, advice) => {
  expect((await runCli(['explain', id])).stderr).toContain(advice);
});

test.each([
  ['lock-mismatch', /^lock-mismatch: The lock file holds/],
  ['azure-namespace-unheardof', /the subscription does not list\.\n$/],
  ['azure-namespace-timeseriesinsight', new RegExp(`No advisory has this id.*Did you mean ${TSI}`)],
])('%s, which is no advisory, is explained', async (id, text) => {
  expect(await runCli(['explain', id])).toMatchObject({ code: 0, stdout: expect.stringMatching(text) });
});

test('with no id, those of advisories and of checks are listed', async () => {
  const ids = (await runCli(['explain'])).stdout.split('\n');
  expect(ids).toEqual(expect.arrayContaining([TSI, 'removed-type', 'stale-apply', 'hazard-complete-deployment']));
  expect(ids.length).toBeLessThan(150);
  expect(ids).toContainEqual(expect.stringMatching(/^aws-\* +\(\d+ more\)$/));
});

test.each(['aws-eks', 'aws-eks-*'])('%s lists the ids that start so', async (start) => {
  expect((await runCli(['explain', start])).stdout.split('\n')).toContain('aws-eks-1.27');
});

test('an imported advisory has its stages, successor, licence and age', async () => {
  expect((await runCli(['explain', 'aws-eks-1.27'])).stdout).toMatch(
    /Stages +2024-07-24: support ends.*version is 1\.27.*Successor +1\.\d+.*\(licence: \S+\).*Data as of +[\d-]+ \(\d+ days? old\)/s,
  );
});

test("an undated file of the user's does not borrow the bundle's age", async () => {
  const advisory = { id: 'own', kind: 'service', provider: 'a/b', subject: 'B', date: null, effect: 'breaks' };
  const advisories = [{ ...advisory, confidence: 'reported', sources: ['https://example.com'] }];
  const file = join(await tempDir(), 'own.json');
  await writeFile(file, JSON.stringify({ schemaVersion: 1, advisories }));
  const { stdout } = await runCli(['explain', 'own', '--advisories', file]);
  expect(stdout).toContain('own: B');
  expect(stdout).not.toContain('Data as of');
});
