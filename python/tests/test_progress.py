"""Progress and Ctrl-C, in this process, a terminal and a notebook."""

import os
import pty
import signal
import subprocess
import sys

import ergode
import pytest
from conftest import EXAMPLES

ENDLESS = dict(chains=2, threads=2, draws=10**6, thin=1000)
SCRIPT = f"""
import ergode
model = ergode.Model(code="parameters {{ real x; }} model {{ x ~ std_normal(); }}")
fit = model.sample(**{ENDLESS})
print("kept", fit.complete, fit["x"].size > 0)
"""


def interrupt_once_drawing(chains):
    if all(draws for _, draws in chains):
        signal.raise_signal(signal.SIGINT)


def test_ctrl_c_keeps_the_draws(model, tmp_path):
    for sampled in [model, ergode.Target(lambda x: -x @ x, dim=1)]:
        with pytest.warns(ergode.SamplingWarning, match="Interrupted"):
            fit = sampled.sample(progress=interrupt_once_drawing, **ENDLESS)
        assert not fit.complete and all(0 < len(rows) < 10**6 for rows in fit.rows)
        assert fit.summary().problems[0]["kind"] == "incomplete"
    fit.save(tmp_path)
    with pytest.warns(ergode.SamplingWarning, match="incomplete"):
        assert not ergode.load(tmp_path).complete


def test_ctrl_c_is_raised_if_there_is_nothing_to_keep(model):
    with pytest.raises(KeyboardInterrupt):
        model.sample(
            progress=lambda _: signal.raise_signal(signal.SIGINT),
            warmup=10**12,
            method="nuts",
        )

    def log_density(x):
        if x == 0:
            os.kill(os.getpid(), signal.SIGINT)
        return -(x % 7)

    system = ergode.System(
        lambda _: -100,
        log_density,
        ergode.kernels.gibbs(lambda x, it: x + (it.beta > 0)),
    )
    with pytest.raises(KeyboardInterrupt):
        system.anneal(searches=1, speed=1e-9, max_stages=10**12)


def test_an_exception_from_progress_ends_the_run(model):
    with pytest.raises(ZeroDivisionError):
        model.sample(progress=lambda _: 1 / 0, **ENDLESS)


def interrupt_in_terminal(*arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=environment,
    ) as child:
        os.close(theirs)
        try:
            screen = b""
            while b"/1000000" not in screen:
                screen += os.read(ours, 1000)
            child.send_signal(signal.SIGINT)
            return child.communicate(timeout=60)[0], child.returncode
        finally:
            child.kill()
            os.close(ours)


def test_a_terminal_has_bars_and_ctrl_c(tmp_path):
    assert interrupt_in_terminal("-c", SCRIPT) == (b"kept False True\n", 0)
    options = ["--draws", "1000000", "--thin", "1000", "--output", tmp_path]
    assert interrupt_in_terminal(
        "-m", "ergode", "sample", EXAMPLES / "funnel.stan", *options
    ) == (b"", 130)
    with pytest.warns(ergode.SamplingWarning, match="incomplete"):
        assert not ergode.load(tmp_path).complete


def test_a_notebook_has_bars_an_interrupt_and_a_display():
    pytest.importorskip("ipykernel")
    from jupyter_client.manager import start_new_kernel

    manager, client = start_new_kernel()
    shown, interrupts = [], []

    def see(message):
        shown.append(
            message["content"].get("data", {}).get("text/html")
            or message["content"].get("text", "")
        )
        if "/1000000" in shown[-1] and not interrupts:
            interrupts.append(manager.interrupt_kernel())

    try:
        reply = client.execute_interactive(SCRIPT + "fit", output_hook=see, timeout=60)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
    assert all(
        text in "".join(shown)
        for text in ["<pre>chain 1 [", "kept False True", "Verdict: warning"]
    )
