import type { Requirement } from "../core/brief.ts";
import type { GradedClaim } from "../core/report.ts";
import type { Mask } from "../core/secrets.ts";
import type { Transcript } from "../core/transcript.ts";
import type { Workspace } from "../core/workspace.ts";

/** A result that the verifier can look at for itself. */
export interface Work {
  readonly requirements: readonly Requirement[];
  readonly workspace: Workspace;
  /** The snapshot from before the work; `undefined` when the task had no effect. */
  readonly baseline: string | undefined;
  /** The work was done elsewhere, and part of it may lie before the baseline. Finding no change then proves nothing. */
  readonly baselineIsGuess?: boolean;
  /** When the baseline is only the last commit: a snapshot from before the commits that may be the work too. */
  readonly earlierBaseline?: () => Promise<string | undefined>;
  /** When the baseline is a commit: a snapshot with the uncommitted changes that seem older than the work, if any do. */
  readonly laterBaseline?: () => Promise<string | undefined>;
  /** Set when others work in the same folder: whether this worker may have made the change to a path in it. */
  readonly isOwnChange?: (path: string) => boolean;
  /** Set with it: which of those changes it surely made, and which files others wrote too. */
  readonly certainty?: () => Promise<{
    changed(path: string): boolean;
    isShared(path: string): boolean;
    readonly othersRanCommands: boolean;
  }>;
  /** When the work began, in epoch milliseconds. */
  readonly startedAt?: number;
  /** The commit that was checked out when it began. */
  readonly startCommit?: string;
  /** The id of the list of ignored files that were there when it began. */
  readonly inventory?: string;
  readonly answer: string;
  readonly transcript?: Transcript;
  /** Whoever wrote the bullets may have commands run. */
  readonly canRunCommands: boolean;
  /** `verify.checks` */
  readonly checks: Readonly<Record<string, string>>;
  readonly judge?: Judge;
  readonly mask: Mask;
  readonly signal: AbortSignal;
}

/** A bullet that checks could neither pass nor fail. */
export interface OpenQuestion {
  readonly requirement: Requirement;
  /** What checks did establish, and anything that they ask the judge to weigh. */
  readonly findings: string;
}

/** Resolves with a verdict for each question, its citations already checked. */
export type Judge = (work: Work, questions: readonly OpenQuestion[]) => Promise<GradedClaim[]>;
