import { fork } from "node:child_process";
import { once } from "node:events";

/**
 * Runs `use({ url, tally })` beside a model in its own process, whose CPU is charged to nobody. The script at `path`
 * gets `settings` as JSON, sends its URL, answers any message with its tally, and exits on disconnect.
 */
export async function withModel(path, settings, use) {
  const child = fork(path, [JSON.stringify(settings)]);
  const exited = once(child, "exit");
  async function receive() {
    const died = exited.then(() => Promise.reject(new Error("the model's process ended early")));
    const [message] = await Promise.race([once(child, "message"), died]);
    return message;
  }
  function tally() {
    child.send("tally");
    return receive();
  }
  try {
    return await use({ url: await receive(), tally });
  } finally {
    if (child.connected) child.disconnect();
    await exited;
  }
}
