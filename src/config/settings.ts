// The schema is imported only for its types, so that a scan with no config file does not load zod.
import type { z } from 'zod';
import { updateType } from '../terraform/version.ts';
import { remember } from '../util/collections.ts';
import { matchesInOrder, matchesPathExactly } from './globs.ts';
import type { configSchema, settingsSchema } from './schema.ts';

export const CONFIG_PATH = '.github/tfsunset.yml';

export type DeepReadonly<T> = T extends string | number | boolean | undefined
  ? T
  : { readonly [K in keyof T]: DeepReadonly<T[K]> };

/** What one config file sets. */
export type ConfigFile = DeepReadonly<z.output<typeof configSchema>>;
type ConfigRule = NonNullable<ConfigFile['rules']>[number];
export type Ignore = NonNullable<ConfigFile['ignore']>[number];
export type PlanSettings = Required<NonNullable<ConfigFile['plan']>>;
export type PlanTarget = PlanSettings['targets'][number];

/** The defaults, with every config file laid over them. */
export interface Config extends Required<Omit<ConfigFile, 'plan'>> {
  readonly plan: PlanSettings;
}

/** What holds for one root and provider once the rules are applied. */
export type RootSettings = Pick<Config, keyof typeof settingsSchema> &
  Pick<ConfigRule, 'allowedVersions' | 'group' | 'after'>;

function overlay<T extends { plan: PlanSettings }>(base: T, layer: Pick<ConfigFile, 'plan'>): T {
  return { ...base, ...layer, plan: { ...base.plan, ...layer.plan } };
}

/** Later files win key by key, inside `plan` too. Lists are replaced, never joined. */
export function mergeConfig(defaults: Config, ...files: readonly ConfigFile[]): Config {
  return files.reduce<Config>(overlay, defaults);
}

export type UpdateKind = 'provider' | 'azapi' | 'module' | 'engine';

/** Each kind's name in `updates`, `rules[].kinds` and `--update`. */
export const KIND_NAMES = { provider: 'providers', azapi: 'providers', module: 'modules', engine: 'engine' } as const;

/** Something that a root depends on. An API version goes by its provider's name, and the engine is `terraform` or `tofu`. */
export interface Dependency {
  readonly kind: UpdateKind;
  readonly name: string;
}

/** Rules with `updateTypes` apply only once both versions are known. */
type Subject = Dependency & { readonly from?: string; readonly to?: string };

function matchesSubject({ providers, moduleSources, kinds, updateTypes }: ConfigRule, subject?: Subject): boolean {
  if (!subject) return !(providers || moduleSources || kinds || updateTypes);
  const { name, from, to } = subject;
  const kind = KIND_NAMES[subject.kind];
  const isNamed =
    (kind === 'providers' && matchesInOrder(providers ?? [], name, matchesPathExactly)) ||
    (kind === 'modules' && matchesInOrder(moduleSources ?? [], name));
  if (((providers || moduleSources) && !isNamed) || (kinds && !kinds.includes(kind))) return false;
  return !updateTypes || (from !== undefined && to !== undefined && updateTypes.includes(updateType(from, to)));
}

/** With no `subject`, only the rules that match by path alone apply. */
/** A scan asks for the settings of every root and provider. */
const beforeRules = new WeakMap<Config, RootSettings>();

function generalSettings(config: Config): RootSettings {
  const {
    mode,
    dashboard,
    maxOpenPullRequests,
    branchPrefix,
    include,
    exclude,
    roots,
    modules,
    ignore,
    rules,
    ...general
  } = config;
  return general;
}

export function settingsFor(config: Config, dir: string, subject?: Subject): RootSettings {
  let settings = remember(beforeRules, config, generalSettings);
  for (const rule of config.rules) {
    if (!matchesSubject(rule, subject) || (rule.paths && !matchesInOrder(rule.paths, dir))) continue;
    const { paths, providers, moduleSources, kinds, updateTypes, ...layer } = rule;
    settings = overlay(settings, layer);
  }
  return settings;
}

/** For a finding's provider, which may be null. */
export function providerSettings(config: Config, dir: string, name: string | null): RootSettings {
  return settingsFor(config, dir, name === null ? undefined : { kind: 'provider', name });
}
