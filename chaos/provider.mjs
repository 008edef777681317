import { once } from "node:events";
import { connect, createServer } from "node:net";
import { startScriptedModel } from "../scripts/scripted-model.mjs";

const THROTTLED = { status: 429, error: "Rate limit reached.", headers: { "retry-after-ms": "20" } };

/** A scripted model behind a relay. Set `toRefuse` or `toDrop`, and that many requests get a 429 or half a stream. */
export async function startProvider(respond, count) {
  const provider = { toRefuse: 0, toDrop: 0 };
  const model = await startScriptedModel((turn) => {
    if (provider.toRefuse === 0) return respond(turn);
    provider.toRefuse--;
    count("429s");
    return THROTTLED;
  });
  const relay = createServer({ noDelay: true }, (runner) => {
    const upstream = connect({ port: new URL(model.url).port, host: "127.0.0.1", noDelay: true });
    runner.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => runner.end());
    runner.pipe(upstream);
    upstream.on("data", (bytes) => {
      if (provider.toDrop === 0 || !bytes.includes("data: ")) return runner.write(bytes);
      provider.toDrop--;
      count("dropped streams");
      runner.write(bytes.subarray(0, bytes.length / 2));
      upstream.destroy();
    });
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return Object.assign(provider, {
    url: `http://127.0.0.1:${relay.address().port}/v1`,
    close() {
      relay.close();
      model.close();
    },
  });
}
