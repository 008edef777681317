export { writeEnvValue } from "./env-file.ts";
export { resolveModel } from "./model.ts";
export { type Config, type ConfigInput, configSchema } from "./schema.ts";
export { findSearchService, type SearchService, serviceUrl } from "./services.ts";
export { loadSettings, profileHome, type Settings, type SettingsOptions } from "./settings.ts";
export { readHomeFile, readTextFile } from "./text-file.ts";
export { BUILT_IN, FILE_READ, requireToolsets, resolveToolsets, TOOLSETS } from "./toolsets.ts";
