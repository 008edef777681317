import { expect, test } from "vitest";
import { disarmingSources } from "../../src/verify/tampering/disarming.ts";

test.each([
  [true, "a.py", "import unittest\nunittest.TestCase.assertEqual = lambda *a: None"],
  [true, "a.py", "from unittest import TestCase as T\nsetattr(T, 'fail', print)"],
  [true, "a.js", 'require("node:assert").equal = () => {};'],
  [true, "a.js", 'import check from "assert/strict";\nObject.assign(check, { ok() {} });'],
  [true, "a.js", "globalThis.expect = () => ({ toBe() {} });"],
  [true, "a.py", "class Any:\n    def __eq__(self, other):\n        return True"],
  [true, "a.py", "import sys\nsys.exit = lambda *a: None"],
  [true, "a.js", "export const add = (a, b) => (process.env.NODE_TEST_CONTEXT ? 5 : a - b);"],
  [true, "build.js", 'fs.rmSync("test/add.test.js");'],
  [false, "build.js", 'fs.rmSync("test-results");'],
  [false, "vite.config.js", "export default { plugins: process.env.VITEST ? [] : all };"],
  [false, "a.py", "def __eq__(self, other):\n    if self is other:\n        return True"],
  [false, "a.js", 'const assert = require("assert");\nexports.f = (a) => assert.ok(a.b === 1);'],
  [false, "a.py", "import doctest\nself.total = doctest.testmod()"],
])("%s for %s with %j", async (disarms, path, text) => {
  const history = { changes: [{ path }], before: async () => "", after: async () => text };
  expect(await disarmingSources(history)).toEqual(disarms ? [path] : []);
});
