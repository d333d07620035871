import { expect, test } from 'vitest';
import { requires, resource } from '../support/hcl.ts';
import { scanOf } from '../support/scan.ts';

const AWS = `${requires('6.46.0', 'aws')}terraform {\n  backend "local" {}\n}\n`;

test.each([
  ['aws_db_instance', 'engine = "mysql"\nengine_version = 8.0', ['engine_version']],
  ['aws_db_instance', 'engine = "postgres"\nengine_version = "9"', ['engine_version']],
  ['aws_db_instance', 'engine = "mysql"\nengine_version = "8.4"', []],
  ['aws_db_instance', 'engine = "oracle-ee"\nengine_version = "10"', ['engine_version']],
  ['aws_db_instance', 'engine = "oracle-ee"', []],
  ['aws_rds_cluster', 'engine_mode = "serverless"', ['engine_mode']],
  ['aws_rds_cluster', 'engine_mode = "provisioned"', []],
  ['aws_mwaa_environment', 'airflow_version = "2.4.3"', ['airflow_version']],
  ['aws_mwaa_environment', 'airflow_version = var.unset', ['airflow_version']],
  ['aws_mwaa_environment', 'count = 0\nairflow_version = "2.4.3"', []],
  ['azurerm_synapse_spark_pool', 'spark_version = "3.4"', ['spark_version']],
  ['azurerm_synapse_spark_pool', 'spark_version = "3.2"', []],
  ['aws_elasticache_cluster', 'engine = "memcached"\nengine_version = "1.4.5"', ['engine_version']],
  ['aws_glue_job', 'glue_version = 2.0', ['glue_version']],
  ['aws_glue_job', 'glue_version = "5.0"', []],
  ['aws_bedrockagent_agent', 'foundation_model = "anthropic.claude-v2"', ['foundation_model']],
  ['aws_bedrockagent_agent', 'foundation_model = "us.amazon.nova-pro-v1:0"', []],
  ['aws_bedrockagent_agent', 'count = 0\nfoundation_model = "anthropic.claude-v2"', []],
  ['aws_lambda_function', 'runtime = "dotnet7"', ['runtime']],
  ['aws_lambda_function', 'package_type = "Image"', []],
])('%s with %j leaves %j not judged', async (type, body, paths) => {
  const { roots } = await scanOf({ 'main.tf': AWS + resource(type, body) });
  expect(roots[0]?.unjudged.map(({ path }) => path)).toEqual(paths);
});

test.each([
  ['Microsoft.ContainerService/managedClusters', ['type']],
  ['Microsoft.Network/virtualNetworks', []],
])('an AzAPI block for %s leaves %j not judged', async (type, paths) => {
  const azapi = 'terraform {\n  required_providers {\n    azapi = { source = "Azure/azapi" }\n  }\n}\n';
  const { roots } = await scanOf({ 'main.tf': azapi + resource('azapi_resource', `type = "${type}@2025-01-01"`) });
  expect(roots[0]?.unjudged.map(({ path }) => path)).toEqual(paths);
});
