// The forms of config/retirements/*.json: where Terraform names each product, and what the data sets say of it.
import type { Condition, Drift, Outcome } from './types.ts';

export type SourceId = 'aws-eol' | 'aws-services' | 'azure-eol' | 'endoflife' | 'provider-notices';

export interface Source {
  readonly name: string;
  readonly licence: string;
  readonly home: string;
  /** The URL below which its files are served. Null when it is not a repository. */
  readonly raw: string | null;
  /** With `{}` where each product has a file of its own. */
  readonly file: string;
  /** The cloud's own, which wins over others. */
  readonly vendor: boolean;
  /** It may be fetched again at run time. */
  readonly refreshable: boolean;
}

/** Whether a block has long-term support. */
export type SupportPlan = 'standard' | 'extended';

/** What each date column of endoflife.date means for a product. */
export type Policy = Readonly<Partial<Record<Column, readonly PolicyStage[]>>>;
export type Column = 'eoas' | 'eol' | 'eoes';

export interface PolicyStage {
  readonly outcome: Outcome;
  readonly plan?: SupportPlan;
  /** Left out where another column has the same date, since another product then reports it. */
  readonly unlessSameAs?: Column;
}

/** One way in which Terraform code shows a product. It gives one advisory for each entry. */
export interface Place {
  /** Ends the advisory's id. Only one place of a product may leave it out. */
  readonly suffix?: string;
  readonly types: readonly string[];
  /** The argument that holds the version. */
  readonly path?: string;
  /** What stands before the version's numbers. */
  readonly prefix?: string;
  /** For versions that are names: the values that match, with `{}` for the name. */
  readonly values?: readonly string[];
  readonly when?: readonly Condition[];
  /** The setting that chooses the support plan. Left out: the standard plan's stages apply. */
  readonly longTerm?: Readonly<Record<SupportPlan, readonly string[]>> & {
    readonly path: string;
    readonly default: string;
  };
  /** The only outcomes that reach this place. */
  readonly outcomes?: readonly Outcome[];
  readonly drifts?: readonly Drift[];
}

export interface Product {
  /** With `{}` for the version, if it has versions. */
  readonly name: string;
  readonly provider: string;
  /** Left out: `version` if it has versions, else `service`. */
  readonly kind?: 'service' | 'version';
  readonly url?: string;
  /** What each source calls it. */
  readonly from: Readonly<Partial<Record<SourceId, readonly string[]>>>;
  readonly policy?: string;
  /** Replaces the outcome of a source that lists whole services. */
  readonly outcome?: Outcome;
  /** How many of a version's numbers name a release line, so that sources agree on its id. */
  readonly depth?: number;
  /** Versions before the oldest listed one have lost support too. */
  readonly older?: boolean;
  /** Versions that cannot be written in its places. */
  readonly except?: readonly string[];
  /** For versions that are names. Their leading letters are a family, and these families move to another. */
  readonly families?: Readonly<Record<string, string>>;
  /** For where no later version is known. */
  readonly successor?: string;
  readonly places: readonly Place[];
}

/** A product with versions that retire, on which no source at hand has dates. A block that has it is not judged. */
export interface Gap {
  readonly product: string;
  readonly provider: string;
  readonly types: readonly string[];
  /** The first is on the argument to report. */
  readonly when: readonly Condition[];
}

export interface ProductTable {
  readonly policies: Readonly<Record<string, Policy>>;
  /** By the start of their advisories' ids. */
  readonly products: Readonly<Record<string, Product>>;
  readonly gaps: readonly Gap[];
}

export type EntryStage = readonly [date: string, outcome: Outcome, plan?: SupportPlan];

/** What one source says of one product or version. */
export interface Entry {
  readonly product: string;
  readonly version?: string;
  /** Empty while it has no end date. It may still be a successor. */
  readonly stages: readonly EntryStage[];
  readonly url?: string;
  /** The source has not verified it, so it may be a preview and is no successor. */
  readonly unverified?: boolean;
  /** The day on which it was last seen, once its source has dropped it. */
  readonly lastSeen?: string;
}

export interface SourceData {
  readonly asOf: string;
  readonly entries: readonly Entry[];
}

export type Snapshot = Readonly<Partial<Record<SourceId, SourceData>>>;

/** The imported part of the catalog. The functions read their files on the first call. */
export interface Imported {
  readonly table: ProductTable;
  readonly sources: () => Readonly<Record<SourceId, Source>>;
  readonly snapshot: () => Snapshot;
}

export function entryKey({ product, version = '' }: Entry): string {
  return `${product} ${version}`;
}
