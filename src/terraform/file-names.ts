import { posix } from 'node:path';
import { LOCK_FILE } from './lock.ts';

// Which files the engines and Terragrunt read, by name.

export const TERRAGRUNT_FILES: readonly string[] = ['terragrunt.hcl', 'terragrunt.hcl.json'];
export const TERRAGRUNT_STACK_FILE = 'terragrunt.stack.hcl';

export function isConfigFile(name: string): boolean {
  return /^[^.].*\.(tf|tofu)(\.json)?$/s.test(name);
}

export function isTofuFile(name: string): boolean {
  return /\.tofu(\.json)?$/.test(name);
}

export function isOverrideFile(path: string): boolean {
  return /(^|[/_])override\.(tf|tofu)(\.json)?$/.test(path);
}

export function isAutoLoadedVariables(name: string): boolean {
  return /^(terraform|.*\.auto)\.tfvars(\.json)?$/s.test(name);
}

export function isVariablesFile(name: string): boolean {
  return /\.tfvars(\.json)?$/.test(name);
}

export function isTestFile(name: string): boolean {
  return /(^|\/)[^./][^/]*\.(tf|tofu)test\.(hcl|json)$/s.test(name);
}

/** Where a Terraform Stack requires its providers and calls its modules. */
export function isComponentFile(name: string): boolean {
  return /\.tf(component|stack)\.(hcl|json)$/.test(name);
}

/** Where a Terraform Stack gives its variables their values. */
export function isDeploymentFile(name: string): boolean {
  return /\.tfdeploy\.(hcl|json)$/.test(name);
}

export function isTerramateFile(name: string): boolean {
  return /(^|\/)[^./][^/]*\.(tm|tm\.hcl|tmgen)$/s.test(name);
}

/** Such as `MAIN.TF`, which the engines pass over on every platform. */
export function isMiscased(name: string): boolean {
  const isRead = (each: string): boolean =>
    marksTerraformDirectory(each) || isDeploymentFile(each) || isVariablesFile(each) || isTestFile(each);
  const lower = name.toLowerCase();
  return lower !== name && isRead(lower) && !isRead(name);
}

export function marksTerraformDirectory(name: string): boolean {
  return isConfigFile(name) || name === LOCK_FILE || TERRAGRUNT_FILES.includes(name) || isComponentFile(name);
}

/** Faster than `posix.join`, for a plain name in a normalised directory. */
export function inDirectory(dir: string, name: string): string {
  return dir === '.' ? name : `${dir}/${name}`;
}

export function isWithin(dir: string, path: string): boolean {
  return dir === '.' || path === dir || path.startsWith(`${dir}/`);
}

/** From the top of the boundary down to the directory itself. */
export function listParents(dir: string): string[] {
  return dir === '.' ? [dir] : [...listParents(posix.dirname(dir)), dir];
}
