import { config } from "zod/mini";
import english from "zod/v4/locales/en.js";

// zod/mini ships without messages. A program that has chosen its own language keeps it.
if (!config().localeError) config(english());

export * from "zod/mini";
