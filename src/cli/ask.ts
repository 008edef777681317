import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { usageError } from "./command.ts";

/** Asks one question on the terminal. An empty answer gives the fallback. */
export async function ask(question: string, { fallback = "", secret = false } = {}): Promise<string> {
  const prompt = `${question}${fallback ? ` [${fallback}]` : ""}: `;
  const output = secret ? new Writable({ write: (_chunk, _encoding, done) => done() }) : process.stderr;
  const terminal = createInterface({ input: process.stdin, output, terminal: true });
  if (secret) process.stderr.write(prompt);
  try {
    const answer = await new Promise<string>((resolve, reject) => {
      // Raw mode turns Ctrl-C into a key, so the signal is ours to send.
      terminal.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
      terminal.on("close", () => reject(usageError("The question was not answered, so nothing was changed.")));
      terminal.question(prompt).then(resolve, () => {});
    });
    return answer.trim() || fallback;
  } finally {
    terminal.close();
    if (secret) process.stderr.write("\n");
  }
}
