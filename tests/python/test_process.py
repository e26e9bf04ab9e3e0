"""The package among errors, threads, signals and IPython, and the Python of the manual and the examples."""

import os
import pickle
import re
import runpy
import signal
import threading
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import nnm

ROOT = Path(__file__).parents[2]
NETWORK = "population cells: Lif[100] { i_dc = 1 nA }\n"
FOR_EVER = 1e9


def test_diagnostics_are_exceptions_that_can_cross_processes():
    with pytest.raises(nnm.ModelError, match="nowhere") as caught:
        nnm.Model("print 1 mV + 1 ms\nprint nowhere")
    error = pickle.loads(pickle.dumps(caught.value))
    assert [(each.kind, each.line) for each in error.diagnostics] == [("unit-mismatch", 1), ("unknown-name", 2)]


def test_a_file_that_is_not_text_gives_a_diagnostic(tmp_path):
    (tmp_path / "latin.nnm").write_bytes(b"print \xe9")
    with pytest.raises(nnm.ModelError, match="invalid-encoding"):
        nnm.Model(tmp_path / "latin.nnm")


def test_other_threads_run_meanwhile_and_can_only_cancel():
    simulation = nnm.Simulation(nnm.Model(NETWORK))
    refusals = []

    def interfere():
        while simulation.time == 0:
            pass
        try:
            simulation.step()
        except nnm.UsageError as error:
            refusals.append(str(error))
        simulation.cancel()

    thread = threading.Thread(target=interfere)
    thread.start()
    with pytest.raises(nnm.Cancelled):
        simulation.run(seconds=FOR_EVER)
    thread.join()
    assert "busy" in refusals[0]


@pytest.fixture
def ctrl_c_soon():
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, earlier)


def test_ctrl_c_stops_a_run_that_can_then_go_on(ctrl_c_soon):
    model = nnm.Model(NETWORK)
    simulation, undisturbed = nnm.Simulation(model), nnm.Simulation(model)
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        simulation.run(seconds=FOR_EVER)
    simulation.step(10)
    undisturbed.run(seconds=simulation.time)
    assert simulation.read("cells.v", "mV").tolist() == undisturbed.read("cells.v", "mV").tolist()


def test_ctrl_c_stops_statements_that_never_run_the_network(ctrl_c_soon):
    simulation = nnm.Simulation(nnm.Model("var x = 0\nwhile x >= 0 { x += 1 }"))
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        simulation.execute()


def test_the_cell_magic_runs_a_model_and_shows_errors_by_line(capsys, tmp_path):
    shell = InteractiveShell.instance(ipython_dir=str(tmp_path), config=Config(HistoryManager={"enabled": False}))
    shell.run_cell("%load_ext nnm")
    assert shell.run_cell('%%nnm kept --set "x=2 mV"\nparam x = 1 mV\nreport y = 2 * x\n').success
    assert capsys.readouterr().out == "y = 4 mV\n"
    assert shell.user_ns["kept"].summary().reports["y"].value == 4
    assert not shell.run_cell("%%nnm\nprint nowhere\n").success
    shown = capsys.readouterr().out
    assert ":2:7: error:" in shown and "Traceback" not in shown


def test_the_manual_runs_and_prints_what_it_shows(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", (ROOT / "docs/python.md").read_text(), re.S)
    assert blocks
    names = {}
    for code, output in blocks:
        exec(code, names)
        assert capsys.readouterr().out == output


def test_the_fit_finds_the_true_parameters(capsys):
    runpy.run_path(str(ROOT / "examples/python/fit_neuron.py"), run_name="__main__")
    pairs = re.findall(r"= (\S+) \w+, truly (\S+)", capsys.readouterr().out)
    assert [float(found) / float(true) for found, true in pairs] == pytest.approx([1] * 4, abs=0.02)
