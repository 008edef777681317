import { createLogUpdate } from "log-update";
import { divertNotes } from "../output.ts";
import { drawFrame, FRAME_MS } from "./frame.ts";
import type { Display } from "./show.ts";
import { createTree } from "./tree.ts";

/** Redraws by the clock, so its cost does not grow with the number of events. */
export function liveTree(rootIds: readonly string[]): Display {
  const { stderr } = process;
  const { roots, add } = createTree(rootIds);
  // A hidden cursor would stay hidden after kill -9.
  const update = createLogUpdate(stderr, { showCursor: true });
  const draw = () => update(drawFrame(roots, { columns: stderr.columns || 80, rows: stderr.rows || 24 }, Date.now()));
  const timer = setInterval(draw, FRAME_MS).unref();

  divertNotes((text) => {
    update.clear();
    stderr.write(`${text}\n`);
  });
  return {
    add,
    end() {
      clearInterval(timer);
      divertNotes(undefined);
      draw();
      update.done();
      stderr.write("\n");
    },
  };
}
