import type { Catalog } from '../catalog/types.ts';
import type { OutlineSelection } from '../terraform/hcl/syntax.ts';
import { REPETITION } from '../terraform/module/types.ts';

export const EXTRA_NAMESPACES = 'resource_providers_to_register';

/** What a scan reads from every file: what decides versions, and the arguments that some advisory asks about. */
export function outlineSelection(catalog: Catalog, paths: ReadonlyMap<string, ReadonlySet<string>>): OutlineSelection {
  const switches = [...catalog.providers.values()].flatMap((data) => data.registrations?.switches ?? []);
  const provider = new Set([
    'alias',
    'version',
    'constraints',
    EXTRA_NAMESPACES,
    ...switches.map(({ argument }) => argument),
  ]);
  const repeated = ['provider', ...REPETITION];
  const byType: Record<string, OutlineSelection[string]> = {};
  for (const [type, wanted] of paths) {
    const names = [...wanted].join('.').split('.');
    byType[type] = wanted.size === 0 ? repeated : [...new Set([...repeated, ...names, 'lifecycle', 'ignore_changes'])];
  }
  for (const advisory of catalog.advisories) {
    if (advisory.kind === 'namespace') continue;
    if (advisory.curedBy) provider.add(advisory.curedBy.argument);
    for (const type of advisory.types?.data ?? []) byType[`data.${type}`] = byType[type] ?? repeated;
    for (const type of advisory.types?.ephemeral ?? []) byType[`ephemeral.${type}`] = byType[type] ?? repeated;
  }
  for (const { dataTypes } of catalog.indexed)
    for (const type of dataTypes) byType[`data.${type}`] = byType[type] ?? repeated;
  return Object.assign(byType, {
    resource: ['provider'],
    data: repeated,
    ephemeral: repeated,
    module: ['source', 'version', ...REPETITION],
    terraform: true,
    required_providers: [],
    check: true,
    provider: [...provider],
  });
}

/** What it reads where a setting is not a literal. */
export const VALUES_SELECTION: OutlineSelection = {
  locals: true,
  variable: ['default', 'nullable', 'sensitive', 'type'],
  module: true,
};

export const TERRAGRUNT_SELECTION: OutlineSelection = {
  include: true,
  terraform: [
    'source',
    'extra_arguments',
    'commands',
    'arguments',
    'env_vars',
    'required_var_files',
    'optional_var_files',
    'before_hook',
    'after_hook',
    'execute',
    'if',
    'working_dir',
  ],
  generate: true,
  remote_state: true,
  dependency: [],
  feature: true,
  unit: true,
  stack: true,
  locals: true,
};
