"""Runs a script as __main__, with the tools connected. Usage: run_script.py CALLS_FD REPLIES_FD SCRIPT"""

import builtins
import os
import sys
import types

import hermes_tools


def main() -> None:
    calls, replies, path = sys.argv[1:]
    hermes_tools._connect(int(calls), int(replies))
    for name in hermes_tools.__all__:
        setattr(builtins, name, getattr(hermes_tools, name))

    script = types.ModuleType("__main__")
    script.__file__ = path
    sys.modules["__main__"] = script
    sys.argv = [path]
    # Only now, so that a project's own queue.py or json.py cannot break the tools.
    sys.path.insert(0, os.getcwd())
    try:
        with open(path, encoding="utf-8-sig") as source:
            code = compile(source.read(), path, "exec")
        exec(code, vars(script))
    except Exception as error:
        own_frames = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error.with_traceback(own_frames), own_frames)
        sys.exit(1)


if __name__ == "__main__":
    main()
