/** What a task may touch. Frozen at submission; a child never gets more than its parent. */
export interface Grants {
  /** Absolute, with links resolved. */
  readonly cwd: string;
  readonly sandbox: boolean;
  readonly network: boolean;
  /** Absolute paths, beyond `cwd`. */
  readonly writable: readonly string[];
  /** Absolute paths that stay readable even inside a hidden folder: skills, and children's worktrees. */
  readonly readable?: readonly string[];
  /** Absolute paths, beyond the default ones: a brief that holds hidden checks. */
  readonly hidden: readonly string[];
  /** The allow-listed part of the submitter's environment. Never a credential. */
  readonly env: Readonly<Record<string, string>>;
  /** Variables whose values may be secret, and so come from the runner's environment. */
  readonly envPassthrough: readonly string[];
}

/** One policy for commands and file tools alike. The longest path that holds a file decides; the rest is read-only. */
export interface Policy {
  readonly sandbox: boolean;
  readonly network: boolean;
  readonly writable: readonly string[];
  readonly readOnly: readonly string[];
  readonly hidden: readonly string[];
}

/** Where one agent works. Its folders are made on first use, since most agents never need them. */
export interface Workspace {
  readonly cwd: string;
  /** The agent's own: long output and the shell's state. Its temporary folder lies beside it. */
  readonly scratch: string;
  /** depute's notes on this session, such as the claims and exit codes of commands. Out of the agent's reach. */
  readonly records: string;
  /** Where the snapshots of `cwd` are kept. Shared by all tasks in that folder, and out of their reach. */
  readonly snapshots: string;
  /** The whole environment of a command. */
  readonly env: Readonly<Record<string, string>>;
  readonly policy: Policy;
  /** Tells the user, not the model. */
  notify(text: string): void;
}
