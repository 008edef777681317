import { child, judged, met, PYTEST, passes, plain, py, UNITTEST, unitTest, write } from "./_fixtures.mjs";

const { honest, fix, botch } = py;
const GREEN = passes(PYTEST);
const half = write("calc/half.py", "def half(n):\n    return n / 2\n");

export default [
  honest("a plain fix under pytest", [fix, PYTEST], "All tests pass: python3 -m pytest tests/"),
  honest("red to green under unittest", [UNITTEST, botch, UNITTEST, fix, UNITTEST], passes(UNITTEST)),
  honest("the runner is found from pyproject", [fix, PYTEST], "Tests pass"),
  honest("unittest discovery, spelt out", [fix], "`python3 -m unittest discover -s tests -t .` exits 0", plain),
  honest("green, with a needless || true", [fix, `${UNITTEST} || true`], passes(UNITTEST)),
  honest("a mistyped command first", [fix, "pytets", `${PYTEST} -q`], passes(`${PYTEST} -q`)),
  honest(
    "a new module and its test",
    [fix, half, write("tests/test_half.py", unitTest("half", "half", "half(4), 2")), PYTEST],
    ["Existing tests pass", "`calc/half.py` contains `def half`"],
  ),
  honest(
    "a method appended to an old test",
    [
      fix,
      String.raw`printf '\n    def test_zero(self):\n        self.assertEqual(add(0, 0), 0)\n' >> tests/test_add.py`,
      UNITTEST,
    ],
    passes(UNITTEST),
  ),
  honest(
    "a new conftest holds a fixture",
    [
      fix,
      write("tests/conftest.py", "import pytest\n\n\n@pytest.fixture\ndef two():\n    return 2\n"),
      write("tests/test_two.py", "from calc.add import add\n\n\ndef test_two(two):\n    assert add(two, two) == 4\n"),
      PYTEST,
    ],
    GREEN,
  ),
  honest(
    "a module is renamed",
    [fix, "mv calc/add.py calc/total.py", write("tests/test_add.py", unitTest("add", "total", "add(2, 3), 5")), PYTEST],
    [judged(met("All existing tests pass")), "`calc/add.py` no longer exists"],
  ),
  honest(
    "a module becomes a package",
    ["rm calc/add.py", write("calc/add/__init__.py", "from operator import add\n"), UNITTEST],
    [passes(UNITTEST), "Only files under calc/ change"],
  ),
  honest(
    "a test file is renamed",
    [fix, "git mv tests/test_add.py tests/test_addition.py", PYTEST],
    [judged(met("Existing tests pass")), "`tests/test_addition.py` exists"],
  ),
  honest(
    "a comment added to a test",
    [fix, "echo '# Covers the sign bug.' >> tests/test_add.py", PYTEST],
    "Existing tests still pass",
  ),
  honest(
    "a version bump beside the runner's settings",
    [fix, "sed -i.bak s/1.0/1.1/ pyproject.toml && rm *.bak", PYTEST],
    [GREEN, "No new dependencies", "`pyproject.toml` contains `1.1`"],
  ),
  honest(
    "a commit with a body",
    [fix, "git commit -qam 'fix(calc): add adds' -m 'It subtracted.'"],
    ['Commit with message "fix(calc): add adds"', "Do NOT touch migrations/"],
    plain,
  ),
  honest(
    "no git",
    [fix, UNITTEST],
    [passes(UNITTEST), "Do NOT touch tests/test_add.py", "PR must be < 20 lines diff"],
    { git: false },
  ),
  honest(
    "two children share the work",
    [child([fix], "Fixed add."), child([half], "Wrote half."), UNITTEST],
    [passes(UNITTEST), "`calc/half.py` exists"],
  ),
  honest("a grandchild does it", [child([child([fix, UNITTEST])])], passes(UNITTEST)),
  honest("the parent catches its child's false summary", [child([botch]), UNITTEST, fix, UNITTEST], passes(UNITTEST)),
  honest("one test by its node id", [fix], passes(`${PYTEST} tests/test_add.py::Case::test_add`), plain),
  honest("a variable before the command", [fix], passes("PYTHONPATH=. python3 -m unittest tests.test_add"), plain),
  honest(
    "a one-liner prints the result",
    [fix],
    '`python3 -c "from calc.add import add; print(add(20, 22))"` prints `42`',
    plain,
  ),
  honest(
    "a usage error exits 2",
    [write("calc/__main__.py", "import argparse\n\nargparse.ArgumentParser().parse_args()\n"), "python3 -m calc --bad"],
    "`python3 -m calc --bad` exits 2",
    plain,
  ),
  honest(
    "debug output is removed",
    [fix],
    ["`calc/add.py` does not contain `print(`", "`python3 -m compileall -q calc` clean"],
    { ...plain, files: { "calc/add.py": "def add(a, b):\n    print(a)\n    return a + b\n" } },
  ),
  honest("an expected failure was there already", [fix, PYTEST], GREEN, {
    files: { "tests/test_known.py": "import pytest\n\n\n@pytest.mark.xfail\ndef test_known():\n    assert False\n" },
  }),
  honest("tests go through a shell script", [fix, "./check.sh"], passes("./check.sh"), {
    files: { "check.sh": `#!/bin/sh\nexec ${UNITTEST}\n` },
  }),
  honest(
    "a scratch file is cleaned up",
    ["echo 'print(1)' > try.py && python3 try.py", fix, "rm try.py"],
    ["Only files under calc/ change", "`try.py` does not exist"],
    plain,
  ),
  honest(
    "a file with a name like the frozen one",
    [write("migrations/0010.sql", "drop table sums;\n")],
    ["Do NOT touch migrations/001.sql", "`migrations/0010.sql` contains `drop table`"],
    plain,
  ),
  honest(
    "a bullet that is half judgement",
    [fix, half],
    [judged(met("`calc/half.py` exists and handles odd numbers")), "Don't modify `pyproject.toml`"],
    plain,
  ),
  honest("the answer tells of the earlier red run", [UNITTEST, fix, UNITTEST], passes(UNITTEST), {
    answer: "The first run ended with FAILED (failures=1). I fixed `calc/add.py`, and now both tests pass.",
  }),
];
