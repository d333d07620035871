import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { advisoryFileSchema } from '../../src/catalog/advisory-schema.ts';
import { listConditions, meetsAll, selectStages } from '../../src/catalog/conditions.ts';
import { loadCatalog } from '../../src/catalog/load.io.ts';
import { listAdvisories, listImported } from '../../src/catalog/lookup.ts';
import { listPaths } from '../../src/catalog/paths.ts';
import { indexFor } from '../../src/catalog/provider-index.ts';
import { findInput, isTurnedOff, listRegistryModules, readThroughModule } from '../../src/catalog/registry-modules.ts';
import { tempDir } from '../support/files.ts';

const catalog = await loadCatalog();
const imported = listAdvisories(catalog).filter(({ importedFrom }) => importedFrom);
const reading = (values) => (path) => (path in values ? values[path] : null);
const matching = (type, values, from = catalog, provider = `hashicorp/${type.split('_')[0]}`) =>
  indexFor(from, provider)
    .byType.select(type, reading(values))
    .filter((advisory) => meetsAll(listConditions(advisory, null), reading(values)));

/** Values that meet an advisory's conditions. */
const example = ({ when = [] }) =>
  Object.fromEntries(
    when.map(({ path, values, versions, set }) => [
      path,
      values ? String(values[0]).replaceAll('*', '2') : versions ? (versions.prefix ?? '') + versions.to : set || null,
    ]),
  );

describe('the snapshot', () => {
  test('every product has an advisory, and each is valid with an id of its own', () => {
    const ids = imported.map(({ id }) => id);
    expect(
      Object.keys(catalog.imported.table.products).filter((name) => !ids.some((id) => id.startsWith(name))),
    ).toEqual([]);
    expect(advisoryFileSchema.parse({ schemaVersion: 1, advisories: imported }).advisories).toEqual(imported);
    expect(listImported(catalog.imported)).toHaveLength(imported.length);
    expect(new Set(imported.map(({ subject }) => subject)).size).toBeGreaterThan(350);
  });

  test('each advisory is found by its value, and no other one says the same of it', () => {
    const firstPath = (advisory) => listConditions(advisory, null)[0]?.path;
    const faults = imported.flatMap((advisory) =>
      advisory.types.resource.flatMap((type) => {
        const found = matching(type, example(advisory))
          .filter((each) => each.kind !== 'api-version' && firstPath(each) === firstPath(advisory))
          .map(({ id }) => id)
          // A minor version ends before its major does, and both are reported.
          .filter((id) => id === advisory.id || !advisory.id.includes('-minor-'));
        return found.join() === advisory.id ? [] : [`${advisory.id} on ${type}: ${found}`];
      }),
    );
    expect(faults).toEqual([]);
  });

  test.each([
    ['aws_eks_cluster', { version: 1.27 }, ['aws-eks-1.27']],
    ['aws_eks_cluster', { version: '1.14' }, ['aws-eks-older']],
    ['aws_lambda_function', { runtime: 'java8.al2' }, ['aws-lambda-java8.al2']],
    ['aws_db_instance', { engine: 'postgres', engine_version: '9.6.24' }, ['aws-rds-postgresql-9.6']],
    ['aws_db_instance', { engine: 'sqlserver-ex', engine_version: '11.00.7493.4.v1' }, []],
    ['aws_db_instance', { engine: 'mysql', engine_version: '8.0' }, ['aws-rds-mysql-8.0']],
    [
      'aws_rds_cluster',
      { engine: 'aurora-mysql', engine_version: '8.0.mysql_aurora.3.05.2' },
      ['aws-aurora-mysql-8.0'],
    ],
    ['aws_elasticache_replication_group', { engine_version: '6.x' }, ['aws-elasticache-redis-6']],
    ['aws_elasticache_replication_group', { engine: 'valkey', engine_version: '7.2' }, []],
    ['aws_opensearch_domain', { engine_version: 'OpenSearch_2.3' }, ['aws-opensearch-2.3']],
    ['aws_emr_cluster', { release_label: 'emr-7.1.0' }, ['aws-emr-7.0-7.2']],
    [
      'aws_bedrockagent_agent',
      { foundation_model: 'us.amazon.nova-premier-v1:0' },
      ['aws-bedrock-amazon.nova-premier-v1-0'],
    ],
    ['google_container_cluster', { min_master_version: '1.27.16-gke.1287000' }, ['google-gke-1.27']],
    ['google_container_cluster', { node_version: '1.27.16-gke.1287000' }, ['google-gke-1.27-default-pool']],
    ['google_container_cluster', { 'node_pool.version': '1.27' }, ['google-gke-1.27-inline-pool']],
    ['aws_neptune_cluster', { engine_version: '1.0.1.0' }, ['aws-neptune-older']],
    ['aws_pinpoint_sms_channel', {}, []],
  ])('%s with %j', (type, values, ids) => expect(matching(type, values).map(({ id }) => id)).toEqual(ids));

  test('long-term support moves the date', () => {
    const { stages } = imported.find(({ id }) => id === 'azure-aks-1.27');
    const dates = (support_plan) => selectStages(stages, reading({ support_plan })).certain.map(({ date }) => date);
    expect([dates(null), dates('AKSLongTermSupport')]).toEqual([['2024-07-31'], ['2025-07-31']]);
  });

  test('a value that is not known rules nothing out', () => {
    const { byType } = indexFor(catalog, 'hashicorp/aws');
    expect(byType.select('aws_msk_cluster', () => undefined)).toEqual(byType.get('aws_msk_cluster'));
  });

  test.each(['opentofu/google', 'hashicorp/google-beta', 'opentofu/google-beta'])(
    "%s has google's data",
    (provider) => {
      expect(matching('google_container_cluster', { min_master_version: '1.27' }, catalog, provider)).toHaveLength(1);
      expect(indexFor(catalog, provider).absences.has('google_cloudiot_device')).toBe(true);
      expect(indexFor(catalog, provider).data.provider).toBe(provider.replace('opentofu', 'hashicorp'));
    },
  );

  test('it is not read until a type needs it', () => {
    const snapshot = () => expect.unreachable();
    const unread = { ...catalog, imported: { ...catalog.imported, snapshot } };
    expect([...listPaths(unread).get('aws_eks_cluster')]).toEqual(['version', 'upgrade_policy.support_type']);
    expect(indexFor(unread, 'hashicorp/aws').byType.has('aws_eks_cluster')).toBe(true);
    expect(matching('aws_opsworks_stack', {}, unread)).toHaveLength(1);
  });

  test("a user's advisory replaces an imported one, and takes its date from its stages", async () => {
    const { date, effect, dataAsOf, importedFrom, ...own } = imported.find(({ id }) => id === 'aws-eks-1.27');
    const stages = ['2041-01-01', '2040-01-01'].map((day) => ({ date: day, outcome: 'fees' }));
    const text = JSON.stringify({ schemaVersion: 1, updated: '2039-01-01', advisories: [{ ...own, stages }] });
    const extended = await loadCatalog([join(tempDir({ 'a.json': text }), 'a.json')]);
    expect(matching('aws_eks_cluster', { version: '1.27' }, extended)).toMatchObject([
      { date: '2040-01-01', dataAsOf: '2039-01-01' },
    ]);
  });
});

describe('registry modules', () => {
  const find = (source) => listRegistryModules(catalog.registryModules(), source)[0];

  test.each([
    ['terraform-aws-modules/eks/aws', 'aws_eks_cluster'],
    ['registry.opentofu.org/terraform-aws-modules/eks/aws//modules/eks-managed-node-group', 'aws_eks_node_group'],
    ['tfr:///terraform-aws-modules/rds/aws?version=6.0.0', 'aws_db_instance'],
    ['tfr://registry.terraform.io/terraform-aws-modules/rds/aws//.?version=6.0.0', 'aws_db_instance'],
    ['git::https://github.com/terraform-aws-modules/terraform-aws-lambda.git?ref=v7.0.0', 'aws_lambda_function'],
    ['git@github.com:Azure/terraform-azurerm-aks.git', 'azurerm_kubernetes_cluster'],
    ['Azure/aks/azurerm//v4', 'azurerm_kubernetes_cluster'],
    ['GoogleCloudPlatform/sql-db/google//modules/mysql', 'google_sql_database_instance'],
    ['terraform-aws-modules/eks/aws//modules/karpenter', undefined],
    ['example.com/terraform-aws-modules/eks/aws', undefined],
    ['./terraform-aws-modules/eks/aws', undefined],
  ])('%s makes %s', (source, type) => expect(find(source)?.type).toBe(type));

  test.each(['cluster_version', 'kubernetes_version'])('the input %s is read', (input) => {
    const [module, inputs] = [find('terraform-aws-modules/eks/aws'), reading({ [input]: '1.27' })];
    expect(['version', 'upgrade_policy.support_type', 'name'].map(readThroughModule(module, inputs))).toEqual([
      '1.27',
      null,
      undefined,
    ]);
    expect(findInput(module, 'version', inputs)).toBe(input);
  });

  test.each([14, 'POSTGRES_14'])('the PostgreSQL module reads %j as Cloud SQL does', (database_version) => {
    const module = find('terraform-google-modules/sql-db/google//modules/postgresql');
    expect(readThroughModule(module, reading({ database_version }))('database_version')).toBe('POSTGRES_14');
  });

  test('only a known input turns the resource off', () => {
    const module = find('terraform-aws-modules/lambda/aws');
    expect([true, undefined, null].map((create_layer) => isTurnedOff(module, reading({ create_layer })))).toEqual([
      true,
      false,
      false,
    ]);
  });
});
