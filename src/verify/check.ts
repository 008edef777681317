import type { Verdict } from "../core/report.ts";

export type CheckName = "tests" | "typecheck" | "lint" | "build" | "format";

export interface CommandCheck {
  readonly kind: "command";
  readonly command: string;
  /** Absent when the bullet speaks only of output. */
  readonly exit?: number | "nonzero";
  /** The empty string asks for no output at all. */
  readonly prints?: string;
  /** The output must be `prints` and nothing else. */
  readonly exactly?: boolean;
  /** The bullet speaks of the tests that were there before the work. */
  readonly existing?: boolean;
}

/** "Tests pass": the command comes from `verify.checks` or the project. */
export interface NamedCheck {
  readonly kind: "named";
  readonly name: CheckName;
  readonly existing?: boolean;
}

export interface FileCheck {
  readonly kind: "file";
  readonly path: string;
  /** Absent when the bullet speaks only of existence. */
  readonly text?: string;
  readonly negated: boolean;
  readonly type?: "file" | "folder";
  /** It may name a function, a route or a branch, so finding no such file proves nothing. */
  readonly doubtful: boolean;
}

export interface AnswerCheck {
  readonly kind: "answer";
  readonly text: string;
  readonly negated: boolean;
}

export type Check = CommandCheck | NamedCheck | FileCheck | AnswerCheck;

export interface Plan {
  /** All must hold, so any one of them can FAIL the bullet. */
  readonly checks: readonly Check[];
  /** The words that no check covers. While there are any, checks alone cannot PASS the bullet. */
  readonly rest: readonly string[];
}

/** What one check found. */
export interface Finding {
  readonly verdict: Verdict;
  /** One line. */
  readonly summary: string;
  /** The end of a command's output. */
  readonly output?: string;
  /** On an UNSURE that judgement could settle: what the judge should weigh. Any other UNSURE stands. */
  readonly forJudge?: string;
}

export const pass = (summary: string): Finding => ({ verdict: "PASS", summary });
export const fail = (summary: string): Finding => ({ verdict: "FAIL", summary });
export const unsure = (summary: string): Finding => ({ verdict: "UNSURE", summary });
