const PROGRESS = new Set(["model.replied", "tool.finished"]);

/** A copy of every task's journal, by the name of its agent. `read` brings it up to date. */
export function followJournals(depute) {
  const tasks = new Map();
  const changed = new Set();
  depute.changes(({ taskId }) => changed.add(taskId));

  async function read({ everything = false } = {}) {
    const ids = everything
      ? (await depute.list({ all: true, limit: 10_000 })).map(({ task_id }) => task_id)
      : [...changed];
    changed.clear();
    for (const id of ids) {
      const task = tasks.get(id) ?? { id, events: [], idleRecoveries: 0, ended: false };
      tasks.set(id, task);
      for (const event of await depute.journal(id, { after: task.events.length, limit: 10_000 })) {
        task.events.push(event);
        task.name ??= /agent:([\w-]+):/.exec(JSON.stringify(event.spec.brief))[1];
        if (event.type === "task.recovered" && !event.waiting) task.idleRecoveries++;
        if (PROGRESS.has(event.type)) task.idleRecoveries = 0;
        if (event.type === "task.settled" || event.type === "task.resumed") task.ended = event.type === "task.settled";
      }
    }
  }

  const all = () => [...tasks.values()];
  return {
    read,
    all,
    named: (name) => all().filter((task) => task.name === name),
    /** As the vault counts them: replies and results, over a whole tree. */
    stepsOf: (tree) =>
      all()
        .filter(({ name }) => name.split("-")[0] === tree)
        .flatMap(({ events }) => events.filter(({ type }) => PROGRESS.has(type))).length,
    steps: () => all().flatMap(({ events }) => events.filter(({ type }) => type !== "task.recovered")).length,
  };
}
