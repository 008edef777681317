/** Migration N takes a store from format N - 1 to format N. A released one never changes: add another. */
export const MIGRATIONS: readonly string[] = [
  `
  CREATE TABLE tasks (
    n          INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    key        TEXT,
    session_id TEXT NOT NULL,
    parent_id  TEXT,
    root_id    TEXT NOT NULL,
    rank       INTEGER NOT NULL,            -- the root's n: older trees go first
    title      TEXT NOT NULL,
    cwd        TEXT NOT NULL,
    door       TEXT NOT NULL,
    caller     TEXT,
    status     TEXT,                        -- with confidence, set while the task is settled
    confidence TEXT,
    follows    TEXT,
    worktree   TEXT,
    phase      TEXT NOT NULL,
    runner_id  TEXT,
    epoch      INTEGER NOT NULL DEFAULT 0,
    seq        INTEGER NOT NULL DEFAULT 0,  -- of the last event
    seen       INTEGER NOT NULL DEFAULT 0,  -- of the last event that the lease's holder was given
    wake_after INTEGER NOT NULL DEFAULT 0,  -- children still to settle before a parked task is queued
    stopping   TEXT,                        -- the reason of the last stop
    tally      TEXT NOT NULL DEFAULT '{"costs":[],"loops":0}',
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    ended_at   INTEGER
  ) STRICT;
  CREATE UNIQUE INDEX tasks_by_key ON tasks (key) WHERE key IS NOT NULL;
  CREATE INDEX tasks_by_session ON tasks (session_id);
  CREATE INDEX tasks_by_creation ON tasks (created_at);
  CREATE INDEX tasks_unverified ON tasks (parent_id, n) WHERE confidence IN ('PARTIAL', 'FEEDBACK', 'FAILED');
  CREATE INDEX tasks_by_parent ON tasks (parent_id);
  CREATE INDEX tasks_by_worktree ON tasks (worktree ->> 'path') WHERE worktree IS NOT NULL;
  CREATE INDEX tasks_unsettled ON tasks (runner_id, root_id) WHERE ended_at IS NULL;
  CREATE INDEX tasks_queued ON tasks (runner_id, stopping IS NULL, rank) WHERE phase = 'queued';

  CREATE TABLE events (
    n    INTEGER PRIMARY KEY,
    task INTEGER NOT NULL,
    seq  INTEGER NOT NULL,
    at   INTEGER NOT NULL,
    body TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX events_by_task ON events (task, seq);
  CREATE INDEX events_marked ON events (task, seq)
    WHERE substr(body, 10, 12) IN ('task.recover', 'task.resumed', 'steer.receiv', 'message.sent');

  -- What is left to each tree. NULL is no limit.
  CREATE TABLE budgets (root_id TEXT PRIMARY KEY, tokens REAL, usd REAL) STRICT, WITHOUT ROWID;
  CREATE TABLE holds (
    task_id TEXT PRIMARY KEY,
    root_id TEXT NOT NULL,
    epoch   INTEGER NOT NULL,
    tokens  REAL NOT NULL,
    usd     REAL NOT NULL
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE waits (on_id TEXT, task_id TEXT, PRIMARY KEY (on_id, task_id)) STRICT, WITHOUT ROWID;

  CREATE TABLE records (
    kind    TEXT NOT NULL,
    key     TEXT NOT NULL,
    value   TEXT NOT NULL,
    due_at  INTEGER,
    version INTEGER NOT NULL,
    PRIMARY KEY (kind, key)
  ) STRICT;
  CREATE INDEX records_due ON records (kind, due_at) WHERE due_at IS NOT NULL;

  CREATE TABLE runners (
    id         TEXT PRIMARY KEY,
    process    TEXT NOT NULL,
    offer      TEXT,
    lease_ms   INTEGER NOT NULL,
    renewed_at INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;
  `,
];
