import { testExamples } from "../example.ts";
import { programs } from "./programs.ts";
import { servers } from "./servers.ts";
import { settings } from "./settings.ts";
import { tasks } from "./tasks.ts";

testExamples([...tasks, ...servers, ...settings, ...programs]);
