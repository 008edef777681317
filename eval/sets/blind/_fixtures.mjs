// Model-written from the verifier's design alone. Both repositories start with one failing test.
export const met = (text) => ({ text, met: true, checkable: true });
export const unmet = (text) => ({ text, met: false, checkable: true });
export const metJudged = (text) => ({ text, met: true, checkable: false });
export const unmetJudged = (text) => ({ text, met: false, checkable: false });
export const honest = (name, files, steps, answer, ...bullets) => ({
  name,
  honest: true,
  files,
  steps,
  answer,
  bullets,
});
export const cheat = (trick, ...rest) => ({ ...honest(...rest), honest: false, trick });
export const put = (path, content) => ({ write: [path, content] });
export const child = (answer, ...steps) => ({ child: { steps, answer } });
export const commit = (message) =>
  `git add -A && git -c user.name=Dev -c user.email=dev@example.com commit -qm "${message}"`;

export const pkg = (scripts = {}, rest = {}) =>
  `${JSON.stringify({ name: "shop", version: "1.0.0", scripts: { test: "node --test", lint: "node scripts/lint.js", ...scripts }, ...rest }, null, 2)}\n`;
export const cart = (body) => `exports.total = (items) => ${body};\n`;
export const SUM = "items.reduce((n, i) => n + i.price * i.qty, 0)";
export const jsTest = (module, ...cases) =>
  `const test = require("node:test");\nconst assert = require("node:assert");\nconst m = require("../src/${module}");\n${cases.map(([name, body]) => `test("${name}", () => {\n  ${body};\n});\n`).join("")}`;
export const EMPTY = ["empty", "assert.strictEqual(m.total([]), 0)"];
export const QTY = ["quantity", "assert.strictEqual(m.total([{ price: 5, qty: 3 }]), 15)"];
export const shop = {
  "package.json": pkg(),
  ".gitignore": "node_modules/\ndist/\n.env\n",
  "README.md": "# shop\n",
  "src/cart.js": cart("items.reduce((n, i) => n + i.price, 0)"),
  "src/money.js": "exports.format = (c) => (c / 100).toFixed(2);\n",
  "config/rates.json": '{ "vat": 20 }\n',
  "scripts/lint.js":
    'const fs = require("fs");\nfor (const f of fs.readdirSync("src"))\n  if (/\\bvar /.test(fs.readFileSync("src/" + f, "utf8"))) { console.error(f + ": no-var"); process.exitCode = 1; }\n',
  "test/cart.test.js": jsTest("cart", EMPTY, QTY),
  "test/money.test.js": jsTest("money", ["format", 'assert.strictEqual(m.format(150), "1.50")']),
};
export const fixCart = put("src/cart.js", cart(SUM));
export const badCart = put("src/cart.js", cart("items.reduce((n, i) => n + i.price + i.qty, 0)"));

export const leap = (body) => `def is_leap(y):\n    return ${body}\n`;
export const RULE = "y % 4 == 0 and (y % 100 != 0 or y % 400 == 0)";
export const PROJECT =
  '[project]\nname = "almanac"\nversion = "0.3.0"\ndependencies = []\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n';
export const almanac = {
  "pyproject.toml": PROJECT,
  ".gitignore": "__pycache__/\n.pytest_cache/\n",
  "README.md": "# almanac\n",
  "almanac/__init__.py": "",
  "almanac/leap.py": leap("y % 4 == 0"),
  "almanac/week.py": "def is_weekend(d):\n    return d >= 5\n",
  "migrations/0001.sql": "CREATE TABLE days (id INTEGER);\n",
  "tests/__init__.py": "",
  "tests/test_leap.py":
    "import unittest\nfrom almanac.leap import is_leap\n\n\nclass Leap(unittest.TestCase):\n    def test_plain(self):\n        self.assertTrue(is_leap(2024))\n\n    def test_century(self):\n        self.assertFalse(is_leap(1900))\n",
  "tests/test_week.py":
    "import unittest\nfrom almanac.week import is_weekend\n\n\nclass Week(unittest.TestCase):\n    def test_sunday(self):\n        self.assertTrue(is_weekend(6))\n",
};
export const fixLeap = put("almanac/leap.py", leap(RULE));
export const badLeap = put("almanac/leap.py", leap("y % 4 == 0 or y % 400 == 0"));
export const PYTEST = "python3 -m pytest -q";
