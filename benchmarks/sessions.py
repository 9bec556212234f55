"""Warm jobs in different Spark sessions, and against the first release.

Two sessions take turns, so that a change in the machine's speed affects both. The idle one is suspended.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median

import psutil

from benchmarks.baseline import build_baseline_environment
from benchmarks.timing import print_measurements, select_names

_ROUND_COUNT = 3
_WARM_UP_JOBS = ["journey 1%"] * 2


@contextmanager
def start_session(session_name):
    """Yield a function from a job's name to its seconds and row counts in a new `sessions_job` process."""
    environment = build_baseline_environment() if session_name == "baseline" else dict(os.environ)
    import_paths = [environment.get("PYTHONPATH"), str(Path(__file__).resolve().parents[1])]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, import_paths))
    command = [sys.executable, "-m", "benchmarks.sessions_job", session_name]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def measure_job(job_name):
        send_signal(process.pid, signal.SIGCONT)
        print(job_name, file=process.stdin, flush=True)
        reply = next((line for line in process.stdout if line.startswith("[")), None)  # Ivy also prints
        log.seek(0)
        assert reply, log.read()
        send_signal(process.pid, signal.SIGSTOP)
        return json.loads(reply)

    with (
        tempfile.TemporaryFile("a+") as log,
        subprocess.Popen(command, env=environment, stderr=log, **pipes) as process,
    ):
        try:
            for job_name in _WARM_UP_JOBS:
                measure_job(job_name)
            yield measure_job
        finally:
            send_signal(process.pid, signal.SIGCONT)


def send_signal(process_id, signal_number):
    """Signal a process and its descendants."""
    root = psutil.Process(process_id)
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal_number)


def compare_sessions(first_session, second_session, *job_names):
    """Print each job's median seconds in both sessions, and the median and range of their ratio."""
    with start_session(first_session) as measure_first, start_session(second_session) as measure_second:
        for name in job_names:
            rounds = [(measure_first(name), measure_second(name)) for _ in range(_ROUND_COUNT)]
            assert all(first[1:] == second[1:] for first, second in rounds), rounds
            ratios = [first[0] / second[0] for first, second in rounds]
            durations = {
                session: median(results[index][0] for results in rounds)
                for index, session in enumerate([first_session, second_session])
            }
            print_measurements(name, **durations, ratio=median(ratios), min=min(ratios), max=max(ratios))


CASES = {
    "default": partial(compare_sessions, "default", "tuned", "journey 0.1%", "replace a run", "load"),
    "baseline": partial(compare_sessions, "baseline", "tuned", "ten copies 0.1%", "journey 0.3% unlimited"),
}


def main():
    for name in select_names(CASES):
        CASES[name]()


if __name__ == "__main__":
    main()
