// What the agents are asked, read and must answer. The suite and the model's process share it.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const FILE_BYTES = 4096;

export const goalOf = (agent) => `Read the files in folder-${agent}, one at a time, then report.`;
export const agentIn = (told) => Number(/Read the files in folder-(\d+),/.exec(told)?.[1]);
export const pathOf = (agent, file) => `folder-${agent}/note-${file}.txt`;
export const answerOf = (agent) => `I have read everything in folder-${agent}.`;

export function contentOf(agent, file) {
  const line = `This line belongs to note ${file} of agent ${agent}, and to no other file.\n`;
  return "".padEnd(FILE_BYTES, line);
}

export function writeFiles(cwd, { agents, reads }) {
  for (let agent = 0; agent < agents; agent++) {
    mkdirSync(join(cwd, `folder-${agent}`));
    for (let file = 0; file < reads; file++) writeFileSync(join(cwd, pathOf(agent, file)), contentOf(agent, file));
  }
}
