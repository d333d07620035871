import type { Advisory } from '../../catalog/types.ts';
import type { Finding, Severity } from '../../scan/finding.ts';
import type { ProviderUse } from '../../scan/root.ts';
import type { Literal } from '../../terraform/hcl/syntax.ts';
import { asBoolean, type Value } from '../../terraform/hcl/value.ts';
import type { RemoteCall } from '../../terraform/module/types.ts';
import type { Location } from '../../util/problem.ts';

/** How one advisory bears on one version of a provider in a root. */
export interface Match extends Partial<Pick<Finding, 'date' | 'value' | 'stages'>> {
  readonly severity: Severity;
  readonly message: string;
  readonly summary: string;
  readonly detail: string;
  locationIn(use: Pick<ProviderUse, 'location' | 'configurations'>): Location;
  /** The blocks that it is about, and whether none of them has an instance. */
  readonly blocks?: readonly Location[];
  readonly disabled?: boolean;
  readonly quiet?: boolean;
}

/** An advisory prepared for one root, to be asked about any version. */
export interface Matcher {
  readonly advisory: Advisory;
  /** `label` names the version in the message, such as `azurerm 3.89.0`. There is a match for each place to edit. */
  at(version: string, label: string): readonly Match[];
  /** The versions at which the answer can change. */
  edges(): readonly string[];
  fixedIn(version: string): string | null;
}

export const NO_INSTANCE = 'Nothing fails while `count` or `for_each` leaves the block with no instance.';

export function severityByDate(date: string | null, today: string): Severity {
  return date === null || date <= today ? 'broken' : 'expiring';
}

/** "retired on 2024-07-07", "retires on 2027-02-27", or "has retired" when the day is not known. */
export function retirement(date: string | null, today: string): string {
  if (date === null) return 'has retired';
  return `${date <= today ? 'retired' : 'retires'} on ${date}`;
}

/** Findings point into the repository, so what stands in a remote module is placed at its call. */
export function locateInRepo(declaration: Location & { readonly via: RemoteCall | null }): Location {
  const { file, line } = declaration.via ?? declaration;
  return { file, line };
}

/** Compares as Terraform converts, and in any letter case. Undefined when the value is not known. */
export function valueIs(value: Value, wanted: Literal): boolean | undefined {
  if (value === undefined) return undefined;
  if (typeof wanted !== 'boolean' || value === null)
    return String(value).toLowerCase() === String(wanted).toLowerCase();
  const flag = asBoolean(value);
  return flag === undefined ? undefined : flag === wanted;
}
