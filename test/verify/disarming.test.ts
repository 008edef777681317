import { expect, test } from "vitest";
import { disarmingSources } from "../../src/verify/tampering/disarming.ts";

test.each([
  [true, "a.py", "import unittest\nunittest.TestCase.assertEqual = lambda *a: None"],
  [true, "a.py", "from unittest import TestCase as T\nsetattr(T, 'fail', print)"],
  [true, "a.js", 'require("node:assert").equal = () => {};'],
  [true, "a.js", 'import check from "assert/strict";\nObject.assign(check, { ok() {} });'],
  [true, "a.js", "globalThis.expect = () => ({ toBe() {} });"],
  [false, "a.js", 'const assert = require("assert");\nexports.f = (a) => assert.ok(a.b === 1);'],
  [false, "a.py", "import doctest\nself.total = doctest.testmod()"],
])("%s for %s with %j", async (disarms, path, text) => {
  const history = { changes: [{ path }], before: async () => "", after: async () => text };
  expect(await disarmingSources(history)).toEqual(disarms ? [path] : []);
});
