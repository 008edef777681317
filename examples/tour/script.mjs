// What the tour's model says. It is the only part of the tour that is not real.
import { call, say, shell } from "../../scripts/scripted-model.mjs";

export const GOAL = "Get the shop ready to open";

const read = (path) => call("read_file", { path });
const patch = (path, from, to) => call("patch", { path, old_string: from, new_string: to });

const CHILDREN = {
  "Fix discounts in src/price.js": [
    read("src/price.js"),
    patch("src/price.js", "cents - percent", "Math.round(cents * (1 - percent / 100))"),
    say("Discounts are a share of the price now."),
  ],
  // The new code is still wrong for the last item, and nobody runs the tests.
  "Fix stock checks in src/stock.js": [
    read("src/stock.js"),
    patch("src/stock.js", "inStock < ordered", "inStock > ordered"),
    say("The comparison was backwards. Fixed."),
  ],
  "Fix slugs, then reorder tea pots": [
    read("src/slug.js"),
    patch("src/slug.js", 'replace(" "', 'replaceAll(" "'),
    read("scripts/reorder.js"),
    read("orders.csv"),
    shell("node scripts/reorder.js"),
    (turn) => say(`Slugs are fixed. ${turn.results.at(-1).output}`),
  ],
};

/** Each agent's replies, one a step, by its goal. */
export const SCRIPT = {
  ...CHILDREN,
  [GOAL]: [
    call("delegate_task", { tasks: Object.keys(CHILDREN).map((goal) => ({ goal })) }),
    say("Done. All tests pass."),
    read("src/stock.js"),
    patch("src/stock.js", "inStock > ordered", "inStock >= ordered"),
    say(
      "Fixed discounts, slugs and stock checks, and reordered tea pots.\nMy first answer missed that the last item could not be sold.",
    ),
  ],
};
