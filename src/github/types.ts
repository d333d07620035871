import { type Location, ProblemError } from '../util/problem.ts';
import { hideSecrets } from '../util/secrets.ts';

export interface Divergence {
  /** The last commit that both sides have. */
  readonly mergeBase: string;
  /** The new blob of each path that changed since, or null where it is gone. Null when GitHub lists only some. */
  readonly files: ReadonlyMap<string, string | null> | null;
}

export interface WorkflowRun {
  readonly id: number;
  readonly path: string;
  readonly event: string;
  readonly head: string;
  readonly fromFork: boolean;
  readonly completed: boolean;
  readonly conclusion: string | null;
}

export interface Artifact {
  readonly name: string;
  readonly expired: boolean;
  /** The text of its one file. A ProblemError for any other content, or for more than `limit` bytes. */
  read(limit: number): Promise<string>;
}

/** What GitHub keeps about a commit that is up for review. */
export interface Reviews {
  /** Null when there is no such file. */
  file(path: string, revision: string): Promise<string | null>;
  diverge(base: string, head: string): Promise<Divergence>;
  /** Writes nothing when the commit already shows this. */
  showCheck(head: string, check: CheckRun): Promise<void>;
  /** The conclusion of our newest check of that name. Null when there is none, or it is under way. */
  checkConclusion(head: string, name: string): Promise<CheckRun['conclusion']>;
  /** Keeps the one comment of ours that ends with `marker`. Writes nothing when it already has this body. */
  showComment(number: number, marker: string, body: string, options?: { onlyIfThere: true }): Promise<void>;
  /** The newest first. */
  workflowRuns(head: string): Promise<WorkflowRun[]>;
  artifacts(runId: number): Promise<Artifact[]>;
  /** Who approved this very commit, has not withdrawn that approval, and has write access. */
  approvers(number: number, head: string): Promise<string[]>;
  /** Who has pushed to a branch. Unlike a commit's author, that cannot be forged. */
  pushers(branch: string): Promise<string[]>;
  /** Who last moved the branch to `head`. Null when that is not among its latest activity. */
  pusherOf(branch: string, head: string): Promise<string | null>;
}

interface MergeQueue {
  /** `removed`: a person or a failed check took this commit out. */
  readonly entry: 'none' | 'queued' | 'removed';
  enqueue(head: string): Promise<void>;
  dequeue(): Promise<void>;
}

export interface Merges {
  /** Null when the pull request's base has none. */
  queue(number: number): Promise<MergeQueue | null>;
  /** What holds back the merge of `head`. `workflows` are the paths of those that must have run on it. */
  obstacle(number: number, head: string, workflows: readonly string[]): Promise<MergeObstacle | null>;
  /** GitHub refuses if the branch is no longer at `head`. */
  merge(number: number, head: string): Promise<void>;
}

/** With GitHub's own names for its type and parameters. */
export interface BranchRule {
  readonly type: string;
  /** Where it is set, as a noun phrase. */
  readonly source: string;
  readonly parameters: {
    readonly operator?: string;
    readonly pattern?: string;
    readonly negate?: boolean;
    readonly required_approving_review_count?: number;
    readonly require_code_owner_review?: boolean;
    readonly require_last_push_approval?: boolean;
    readonly required_status_checks?: readonly { readonly context: string }[];
    readonly do_not_enforce_on_create?: boolean;
    readonly restricted_file_paths?: readonly string[];
    readonly restricted_file_extensions?: readonly string[];
  };
}

export interface Rules {
  /** Those of active rulesets that we cannot bypass. The branch need not exist. */
  on(branch: string): Promise<BranchRule[]>;
  /** The default branch's merge queue and classic protection, as rules. */
  protection(): Promise<BranchRule[]>;
}

interface Annotation extends Location {
  readonly level: 'failure' | 'warning';
  readonly title: string;
  readonly message: string;
}

export interface CheckRun {
  readonly name: string;
  /** Null while it is under way. */
  readonly conclusion: 'success' | 'failure' | 'neutral' | 'action_required' | 'skipped' | null;
  readonly title: string;
  /** Markdown. */
  readonly summary: string;
  readonly annotations?: readonly Annotation[];
}

/** Why a pull request that its plans allow to merge has not merged. */
export type MergeObstacle =
  | { readonly kind: 'changed' | 'draft' | 'changes-requested' | 'blocked' | 'behind' | 'conflict' | 'undecided' }
  | { readonly kind: 'left-queue' }
  | { readonly kind: 'pending' | 'not-passed' | 'not-run'; readonly check: string }
  | { readonly kind: 'refused'; readonly answer: string };

export class GitHubError extends ProblemError {
  constructor(
    /** The message without its remedy, for a caller that knows a better one. */
    readonly answer: string,
    /** Null when GitHub did not answer. */
    readonly status: number | null,
    /** When the rate limit that caused it lifts. */
    readonly retryAt: Date | null = null,
    remedy = '',
  ) {
    super('github', `${answer} ${remedy}`.trimEnd());
  }

  /** Whether GitHub turned this one request down, so that sending it again would not help. */
  get isRefusal(): boolean {
    return this.retryAt === null && [403, 404, 405, 409, 410, 422, 501].includes(this.status ?? 0);
  }
}

export function checkRepositoryName(name: string): void {
  if (/^[\w-]+\/(?!\.\.?$)[\w.-]+$/.test(name)) return;
  throw new ProblemError('usage', `${hideSecrets(JSON.stringify(name))} is not a repository. Write it as OWNER/REPO.`);
}

export function isRefusal(error: unknown): error is GitHubError {
  return error instanceof GitHubError && error.isRefusal;
}

export interface Repository {
  /** Unlike the name, it survives a rename or a transfer. */
  readonly id: number;
  readonly fullName: string;
  readonly owner: string;
  readonly defaultBranch: string;
  readonly cloneUrl: string;
  /** Archived, or disabled by GitHub. */
  readonly readOnly: boolean;
  readonly pushedAt: string | null;
  /** Set for a private or an internal one. */
  readonly isPrivate?: true;
  /** Set when its settings turn pull requests off. */
  readonly noPullRequests?: true;
  readonly noIssues?: true;
}

export interface Issue {
  readonly number: number;
  readonly url: string;
  readonly title: string;
  readonly body: string;
  /** Null while it is open. */
  readonly closedAt: string | null;
}

export interface PullRequest extends Issue {
  /** Null when it comes from a fork. */
  readonly branch: string | null;
  /** Its newest commit. */
  readonly head: string;
  readonly base: string;
  /** Whether we opened it. Only then may its marker be believed. */
  readonly ours: boolean;
  readonly author: string;
  readonly draft: boolean;
  readonly createdAt: string;
}

export interface IssueText {
  readonly title: string;
  readonly body: string;
}

export interface Pulls {
  listOpen(): Promise<PullRequest[]>;
  /** Those that we opened and that were closed without a merge. */
  listUnmerged(): Promise<Issue[]>;
  /** Those that we opened and that were merged after `since`, which is then their `closedAt`. */
  listMerged(since: Date): Promise<Issue[]>;
  get(number: number): Promise<PullRequest>;
  /** The patch is null when GitHub leaves it out. */
  files(number: number): Promise<{ path: string; patch: string | null }[]>;
  /** Where the repository's plan has no drafts, it opens ready for review. */
  create(fields: IssueText & { branch: string; base: string; draft: boolean }): Promise<PullRequest>;
  update(number: number, fields: Partial<IssueText & { base: string; state: 'closed' }>): Promise<void>;
  /** Logins, and teams as `org/team`. */
  requestReviewers(number: number, reviewers: readonly string[]): Promise<void>;
}

export interface Issues {
  /** Those that we opened, newest first, without pull requests. */
  listOurs(state: 'open' | 'all'): Promise<Issue[]>;
  /** The newest hundred that we opened and that are open, pull requests included, in one call. */
  listOursWithPulls(): Promise<Issue[]>;
  get(number: number): Promise<Issue>;
  create(fields: IssueText): Promise<Issue>;
  update(number: number, fields: Partial<IssueText & { state: 'closed' }>): Promise<void>;
  /** The text of each comment that we wrote on it. */
  listOurComments(number: number): Promise<string[]>;
  comment(number: number, body: string): Promise<void>;
  /** This and the next two take pull requests too. */
  addLabels(number: number, labels: readonly string[]): Promise<void>;
  /** Gives the logins that GitHub passed over, which it does with no error. */
  addAssignees(number: number, logins: readonly string[]): Promise<string[]>;
  /** Whether the last person to edit its body has write access to the repository. */
  editorCanWrite(number: number): Promise<boolean>;
  /** Whether its body was last edited by the account that opened it. */
  editorIsAuthor(number: number): Promise<boolean>;
}

interface CommitFields {
  readonly message: string;
  readonly tree: string;
  readonly parents: readonly string[];
}

/** Commits made this way have no author of their own, so GitHub signs them. */
export interface GitData {
  /** Null when there is no such branch. */
  head(branch: string): Promise<string | null>;
  commit(sha: string): Promise<CommitFields>;
  createTree(base: string, files: readonly { path: string; mode: string; content: string }[]): Promise<string>;
  createCommit(fields: CommitFields): Promise<string>;
  createBranch(branch: string, sha: string): Promise<void>;
  /** Forces the branch to `to`, or deletes it for null, in one step with the test that it is still at `from`. */
  moveBranch(branch: string, from: string, to: string | null): Promise<void>;
}

/** One repository on GitHub. Every failure is a GitHubError, and a write that may have arrived is never sent again. */
export interface RepositoryHost {
  readonly repository: Repository;
  readonly pulls: Pulls;
  readonly issues: Issues;
  readonly git: GitData;
  readonly reviews: Reviews;
  readonly merges: Merges;
  readonly rules: Rules;
  /** A file on the default branch of the owner's `.github` repository, or null. */
  organisationFile(path: string): Promise<string | null>;
}

export const MARKER_OPENING = '<!-- tfsunset:v1 ';
