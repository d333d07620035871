// Judges a call to a well-known module by its inputs, for when the module's code is not at hand.
import { meetsCondition, type ReadValue } from './conditions.ts';
import type { Condition } from './types.ts';

/** One entry of config/retirements/modules.json: a module, and the resource that its inputs end up in. */
export interface RegistryModule {
  /** Its registry address, with no host. */
  readonly source: string;
  /** Its GitHub repository, as `owner/name`. */
  readonly repository: string;
  /** The directories that this holds for. The empty one is the module's top. */
  readonly dirs: readonly string[];
  readonly provider: string;
  readonly type: string;
  /** An input with one such resource for each of its items, such as node pools. `inputs` call the item `each`. */
  readonly each?: string;
  /** For each path of the type, the inputs that have set it in some release, with dots into objects. */
  readonly inputs: Readonly<Record<string, readonly string[]>>;
  /** By path, what the module puts before a value that starts with a digit. */
  readonly prefixes?: Readonly<Record<string, string>>;
  /** Conditions on inputs. If any holds, the module makes no such resource. */
  readonly unless?: readonly Condition[];
}

const REGISTRY = /^(?:registry\.(?:terraform\.io|opentofu\.org)\/)?([\w-]+\/[\w-]+\/\w+)(?:\/\/(.*))?$/;
const TERRAGRUNT = /^tfr:\/\/\/?/;
const GITHUB = /^(?:git::)?(?:(?:https|ssh):\/\/)?(?:git@)?github\.com[/:]([\w-]+\/[\w-]+)(?:\.git)?(?:\/\/(.*))?$/;

/** `source` is a module block's or Terragrunt's: a public registry's address, or the module's own repository. */
export function listRegistryModules(modules: readonly RegistryModule[], source: string): RegistryModule[] {
  const [address = ''] = source.toLowerCase().replace(TERRAGRUNT, '').split('?');
  const [, name, path = ''] = REGISTRY.exec(address) ?? GITHUB.exec(address) ?? [];
  const dir = path.replace(/^\.?\/?/, '').replace(/\/$/, '');
  return modules.filter(
    (module) =>
      [module.source, module.repository].some((each) => each.toLowerCase() === name) && module.dirs.includes(dir),
  );
}

/** The input that a call gives a path's value in, which is the line to point at. */
export function findInput({ inputs, each }: RegistryModule, path: string, readInput: ReadValue): string | undefined {
  const given = Object.hasOwn(inputs, path) ? (inputs[path] ?? []).filter((input) => readInput(input) !== null) : [];
  // An item's own value replaces the default for all items, even when it is not known.
  return each ? given[0] : (given.find((input) => readInput(input) !== undefined) ?? given[0]);
}

/** The resource's values, as far as a call's inputs show them. A path that no input maps to is not known. */
export function readThroughModule(module: RegistryModule, readInput: ReadValue): ReadValue {
  return (path) => {
    if (!Object.hasOwn(module.inputs, path)) return undefined;
    const input = findInput(module, path, readInput);
    const value = input === undefined ? null : readInput(input);
    const prefix = module.prefixes?.[path];
    return prefix && /^\d/.test(String(value)) ? prefix + value : value;
  };
}

/** Whether a call's inputs provably turn the resource off. */
export function isTurnedOff({ unless = [] }: RegistryModule, readInput: ReadValue): boolean {
  return unless.some((condition) => {
    const value = readInput(condition.path);
    return value !== undefined && meetsCondition(condition, value);
  });
}
