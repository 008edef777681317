import { findSearchService, type Settings } from "../config/index.ts";
import type { Tool } from "../core/tool.ts";
import type { TaskToolContext } from "../core/worker.ts";
import { createClarify, type OnClarify } from "../tools/clarify.ts";
import { createMemory } from "../tools/memory.ts";
import { createSendMessage } from "../tools/send-message.ts";
import { createWebExtract, createWebSearch } from "../tools/web.ts";

/** The tools that reach beyond a task's folder, less those that are not configured. */
export function outwardTools(
  settings: Settings,
  { onClarify }: { readonly onClarify?: OnClarify } = {},
): Tool<TaskToolContext>[] {
  const { terminal, messaging } = settings.config;
  const search = findSearchService(settings);
  return [
    terminal.network && search && createWebSearch(search, settings),
    terminal.network && createWebExtract(settings),
    createMemory(settings),
    createClarify(onClarify),
    Object.keys(messaging.targets).length > 0 && createSendMessage(settings),
  ].flatMap((tool) => tool || []);
}
