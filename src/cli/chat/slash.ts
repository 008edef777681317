import { totalCost } from "../../core/cost.ts";
import { oneLine } from "../../core/text.ts";
import { usageError } from "../command.ts";
import { columns, shortId, spend } from "../format.ts";
import { note } from "../output.ts";
import { stepOf, withDescendants } from "../progress/frame.ts";
import type { Chat } from "./chat.ts";

interface Slash {
  readonly takes?: string;
  readonly help: string;
  /** It acts on running work, so in a script it does not wait for the answer before it. */
  readonly urgent?: true;
  run(chat: Chat, text: string): Promise<"leave" | undefined> | undefined;
}

const KEYS = [
  "While the agent works, a message steers it and its children go on.",
  "End a line with \\ to go on in the next. Ctrl-C stops the work. Ctrl-D leaves.",
];

const agentsOf = (chat: Chat) => chat.turns.flatMap(({ agent }) => withDescendants(agent));

/** Fewer than four characters would take words such as "a" or "add" for ids. */
const namedIn = (chat: Chat, word: string) => agentsOf(chat).find(({ id }) => word.length >= 4 && id.startsWith(word));

const SLASHES: Readonly<Record<string, Slash>> = {
  bg: {
    takes: "GOAL",
    help: "Run a task in a session of its own, while you go on here",
    async run(chat, goal) {
      if (!goal) throw usageError("Say what to do: /bg GOAL");
      note(`Task ${shortId((await chat.sendToBackground(goal)).id)} runs in the background.`);
    },
  },
  steer: {
    takes: "[ID] TEXT",
    help: "Tell the agent, or the one with this id, something",
    urgent: true,
    async run(chat, text) {
      const [word = ""] = text.split(/\s/, 1);
      const agent = namedIn(chat, word);
      const message = agent ? text.slice(word.length).trim() : text;
      if (!message) throw usageError("Say what to tell it: /steer [ID] TEXT");
      const target = agent ? await chat.depute.task(agent.id) : chat.turn;
      if (!target) throw usageError("Nothing is running here. /agents lists the ids of background tasks.");
      await target.steer(message);
      note(`${agent ? `Agent ${shortId(agent.id)}` : "The agent"} gets this before its next step.`);
    },
  },
  stop: {
    takes: "[ID]",
    help: "Stop the agent and its children, or only the one with this id",
    urgent: true,
    async run(chat, id) {
      const agent = id ? namedIn(chat, id) : chat.turn?.agent;
      if (!agent)
        throw usageError(`${id ? `No agent here has the id ${id}` : "Nothing is running here"}. See /agents.`);
      if (agent.parent) await (await chat.depute.task(agent.id)).stop();
      else await chat.stop(chat.turns.filter((turn) => turn.agent === agent));
    },
  },
  agents: {
    help: "List the agents at work, with their ids",
    run(chat) {
      const rows = agentsOf(chat).map((agent) => [
        shortId(agent.id),
        oneLine(stepOf(agent), 30),
        `${agent.parent ? "└ " : ""}${oneLine(agent.title, 60)}`,
      ]);
      note(columns(rows) || "No agent is at work.");
    },
  },
  cost: {
    help: "Show what this session and the background tasks have spent",
    async run({ session, started }) {
      for (const [name, handles] of Object.entries({ "This session": session, "In the background": started })) {
        const tasks = await Promise.all(handles.map((handle) => handle.status()));
        const cost = totalCost(tasks.flatMap((task) => task.cost.perModelBreakdown));
        if (handles === session || tasks.length > 0) note(`${name}: ${spend(cost)}`);
      }
    },
  },
  new: {
    help: "Stop the agent and its children, and start a new session",
    async run(chat) {
      await chat.stop();
      await chat.noteWayBack();
      chat.session = [];
      note("This is a new session.");
    },
  },
  help: {
    help: "Show this",
    run() {
      const rows = Object.entries(SLASHES).map(([name, { takes, help }]) => [`/${name} ${takes ?? ""}`, help]);
      note([columns(rows), "", ...KEYS].join("\n"));
    },
  },
  exit: { help: "Stop everything and leave. Also /quit", run: async () => "leave" as const },
};

/** The command that a line names, if any. `/etc/hosts is wrong` is a message. */
export function slashIn(line: string) {
  const [, name, text = ""] = /^\/([a-z]+)(?:\s(.*))?$/s.exec(line) ?? [];
  if (!name) return undefined;
  const [, slash] = Object.entries(SLASHES).find(([known]) => known === (name === "quit" ? "exit" : name)) ?? [];
  if (!slash) throw usageError(`There is no /${name}. See /help, or put a space before it to send it as a message.`);
  if (text.trim() && !slash.takes) throw usageError(`/${name} takes nothing after it.`);
  return { urgent: slash.urgent, run: (chat: Chat) => slash.run(chat, text.trim()) };
}
