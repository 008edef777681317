// What every contender is given, and how it hands back its answers.
import { readFileSync } from "node:fs";

export const { url, goals, maxSteps, library } = JSON.parse(readFileSync(process.argv[2], "utf8"));

export const MODEL = "scripted";
export const API_KEY = "dummy-key-for-the-benchmark";
/** Large enough that nobody has to shorten the long conversation. */
export const CONTEXT_TOKENS = 1_000_000;
export const INSTRUCTIONS = "Do the task with the tools you have.";
export const READ_FILE = { name: "read_file", description: "Read a text file." };

/** Starts `agent(goal, index)` for every goal at once, and prints the answers. */
export async function runAll(agent) {
  console.log(JSON.stringify(await Promise.all(goals.map(agent))));
}
