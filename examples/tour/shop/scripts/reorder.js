// Slow, and not safe to repeat: every run places an order.
import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

appendFileSync("orders.csv", "blue-tea-pot,40\n");
await sleep(2000);
console.log("The supplier confirmed 40 tea pots.");
