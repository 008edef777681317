// `npm start` plays the tour. `npm start -- ARGS` is `depute run ARGS`, in the folder where npm was invoked.
import { fileURLToPath } from "node:url";

const cli = new URL("../dist/cli.js", import.meta.url);

if (process.argv.length > 2) {
  process.chdir(process.env.INIT_CWD ?? ".");
  process.argv.splice(1, 1, fileURLToPath(cli), "run");
  await import(cli);
} else {
  const { tour } = await import("../examples/tour/tour.mjs");
  process.exitCode = await tour(fileURLToPath(cli));
}
