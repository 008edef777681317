import type { Mask } from "../../core/secrets.ts";
import type { Door } from "./door.ts";

/** One JSON object a line. */
export const jsonLog =
  (mask: Mask, write: (line: string) => void): Door["log"] =>
  (level, message, fields) => {
    const entry = { time: new Date().toISOString(), level, message, ...fields };
    write(`${mask(JSON.stringify(entry, (_, value) => (value instanceof Error ? value.message : value)))}\n`);
  };
