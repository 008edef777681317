"""Hermes through its Python API. Its loop blocks, so each agent gets a thread, as in its own gateway."""

import json
import os
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

job = json.loads(Path(sys.argv[1]).read_text())
answers_out, sys.stdout = sys.stdout, sys.stderr


def keep_to_loopback(event, args):
    if event == "socket.getaddrinfo" and args[0] != "127.0.0.1":
        raise OSError(f"The benchmark is offline: {args[0]}")


sys.addaudithook(keep_to_loopback)

home = Path.home() / ".hermes"
home.mkdir()
(home / "config.yaml").write_text(json.dumps({"model": {"context_length": 1_000_000}}))
os.environ.update(HERMES_HOME=str(home), HERMES_DISABLE_LAZY_INSTALLS="1")

# Hermes reads its home and settings on import.
from hermes_state import SessionDB
from run_agent import AIAgent
from tools.registry import registry

# The same plain tool as the other peers get. Its own starts several shells for each read.
registry.register(
    name="read_file",
    toolset="bench",
    schema={
        "name": "read_file",
        "description": "Read a text file.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
    },
    handler=lambda args, **_: Path(args["path"]).read_text(),
    override=True,
)
sessions = SessionDB()


def run(goal):
    agent = AIAgent(
        provider="custom",
        base_url=job["url"],
        api_key="dummy-key-for-the-benchmark",
        model="scripted",
        max_iterations=job["maxSteps"] + 1,
        enabled_toolsets=["bench"],
        tool_delay=0,
        quiet_mode=True,
        skip_context_files=True,
        skip_memory=True,
        session_db=sessions,
    )
    return agent.run_conversation(goal, system_message="Do the task with the tools you have.")["final_response"]


with ThreadPoolExecutor(len(job["goals"])) as threads:
    print(json.dumps(list(threads.map(run, job["goals"]))), file=answers_out)
sessions.close()

peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
Path(os.environ["BENCH_PEAK_FILE"]).write_text(str(peak // 1024 if sys.platform == "darwin" else peak))
