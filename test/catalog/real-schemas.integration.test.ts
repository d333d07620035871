// Every type and path that the data names is one that a real release of its provider accepts.
import { expect, test } from 'vitest';
import { loadCatalog } from '../../src/catalog/load.io.ts';
import { listAdvisories } from '../../src/catalog/lookup.ts';
import { listAskedPaths } from '../../src/catalog/paths.ts';
import { describeLab } from '../support/lab.ts';
import { labPackage } from '../support/lab-store.ts';
import { providerSchema } from '../support/provider-schema.ts';

/** The older ones have what was renamed or removed since. */
const RELEASES = {
  'hashicorp/aws': [labPackage('terraform-provider-aws=6.46.0'), labPackage('terraform-provider-aws=5.100.0')],
  'hashicorp/google': [labPackage('terraform-provider-google=7.33.0')],
  'hashicorp/azurerm': [
    labPackage('terraform-provider-azurerm=4.74.0'),
    labPackage('terraform-provider-azurerm=3.62.1'),
    labPackage('terraform-provider-azurerm=2.99.0'),
  ],
};
const catalog = await loadCatalog();

/** Each is a type as the schema's keys name it, alone or with a space and a path. */
function namesIn(provider): string[] {
  const advisories = listAdvisories(catalog).filter((each) => each.provider === provider && (each.stages || each.when));
  const fromAdvisories = advisories.flatMap((advisory) => {
    const paths = listAskedPaths([advisory]);
    return Object.entries(advisory.types ?? {}).flatMap(([mode, types]) =>
      types.flatMap((type) =>
        ['', ...paths.get(type)].map((path) => `${mode === 'data' ? 'data.' : ''}${type} ${path}`.trim()),
      ),
    );
  });
  const modules = catalog.registryModules().filter((module) => module.provider === provider);
  return [
    ...new Set([
      ...fromAdvisories,
      ...catalog.imported.table.gaps
        .filter((gap) => gap.provider === provider)
        .flatMap(({ types, when }) => types.flatMap((type) => when.map(({ path }) => `${type} ${path}`))),
      ...modules.flatMap(({ type, inputs }) => Object.keys(inputs).map((path) => `${type} ${path}`)),
    ]),
  ];
}

describeLab(
  'the real providers',
  () => {
    test.each(Object.entries(RELEASES))('%s has every type and argument', (provider, releases) => {
      let missing = namesIn(provider);
      expect(missing.length).toBeGreaterThan(5);
      for (const release of releases) {
        if (missing.length === 0) break;
        const schema = providerSchema(release);
        missing = missing.filter((name) => {
          const [type, path] = name.split(' ');
          return !(path ? schema.get(type)?.get(path)?.settable : schema.has(type));
        });
      }
      expect(missing).toEqual([]);
    });
  },
  Object.values(RELEASES).flat(),
);
