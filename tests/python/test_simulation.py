"""Values, units, spikes, procedures and checkpoints through the package."""

import gc
import weakref
from pathlib import Path

import numpy as np
import pytest

import nnm

PASSIVE = """
param c = 1 pF
param g = 1 nS
param drive = 0 pA
neuron Cell {
  param i = drive
  state v = 0 mV; state n: int = 7; state on: bool = true
  v' = (i - g * v) / c
  spike when v > 1 V
}
population cells: Cell[3]
connect link: cells[:2] -> cells.v { w = 1 mV }
proc scaled(values, by) { return values * by }
proc nothing() { print "called" }
run 10 ms
report rise = cells[0].v
report counts = cells.n
"""
NOISY = """
population input: PoissonSource[20] { rate = 200 Hz }
population cells: Lif[5]
connect link: input -> cells.v { with Stdp(w_max = 2 mV); w = 1 mV; delay = 2 ms }
"""


@pytest.fixture(scope="module")
def passive():
    return nnm.Model(PASSIVE, exposed=["cells.i", "link.w", "mean(cells.v)", "scaled(mV[:], 1)"])


@pytest.mark.parametrize(
    "settings",
    [
        {"c": (100, "pF"), "g": (10, "nS"), "drive": (200, "pA")},
        {"c": (0.1, "nF"), "g": (np.float32(10), "nS"), "drive": (0.2, "nA")},
        {"c": "0.1 nF", "g": "0.01 uS", "drive": "0.2 nA"},
    ],
)
def test_unit_prefixes_are_kept(passive, settings):
    simulation = nnm.Simulation(passive, settings)
    rise = simulation.execute()["rise"]
    assert (rise.value, rise.unit) == (pytest.approx(12.642411176571154, rel=1e-12), "mV")
    assert simulation.read("cells.v", "V") == pytest.approx(0.012642411176571154, rel=1e-12)


def test_settings_keep_their_kind():
    model = nnm.Model(
        'param n: int = 0; param on: bool = false; param name = ""; param list = [0] * mV\n'
        'report big = n; report total = sum(list); print "{on} {name}"'
    )
    lines = []
    settings = {"n": 2**62 + 1, "on": np.True_, "name": Path("a b"), "list": ([1, 2], "V")}
    reports = nnm.Simulation(model, settings, on_print=lines.append).execute()
    assert (reports["big"].value, reports["total"].value, lines) == (2**62 + 1, 3000, ["true a b"])


def test_arrays_have_the_variables_type_and_shape(passive):
    simulation = nnm.Simulation(passive)
    assert simulation.read("cells.n").dtype == np.int64
    assert simulation.read("cells.on").tolist() == [True] * 3
    assert simulation.read("link.w", "mV").shape == (3, 2)
    assert simulation.read("mean(cells.v)", "mV").shape == ()
    assert simulation.execute()["counts"].value.tolist() == [7] * 3
    assert ("population", "cells", "Cell") in [item[:3] for item in passive.items]


@pytest.mark.parametrize("seed", range(5))
def test_any_layout_of_an_array_is_written_in_its_logical_order(passive, seed):
    random = np.random.default_rng(seed)
    weights = nnm.Simulation(passive).variable("link.w", "V")
    whole = random.integers(-9, 9, (6, 4)).astype(random.choice([">f8", "f4", "i2", "f8"]))
    for values in (whole[::2, ::-2], whole[:2, :3].T, whole[:3, :2].tolist(), whole[0, 0]):
        weights.write(values)
        assert np.array_equal(weights.read(), np.broadcast_to(values, (3, 2)))


def test_wrong_calls_are_refused_and_change_nothing(passive):
    simulation = nnm.Simulation(passive)
    for wrong, cause in [
        (lambda: simulation.read("cells.v"), "mV"),
        (lambda: simulation.write("cells.v", 1, "pA"), "pA"),
        (lambda: simulation.write("cells.v", [1, 2], "mV"), "3"),
        (lambda: simulation.write("link.w", np.ones((2, 3)), "mV"), "shape"),
        (lambda: simulation.read("cels.v", "mV"), "cells.v"),
        (lambda: simulation.step(-1), "negative"),
        (lambda: nnm.Simulation(passive, {"c": 100}), "pF"),
        (lambda: nnm.Model("model.nnm"), "Path"),
    ]:
        with pytest.raises(nnm.UsageError, match=cause):
            wrong()

    class Quantity(np.ndarray):
        units = "volt"

    for values in (np.ones(3).view(Quantity), [1j, 0, 0], "1"):
        with pytest.raises(TypeError):
            simulation.write("cells.v", values, "mV")
    simulation.step()
    assert not simulation.read("cells.v", "mV").any()


def test_views_and_arrays_outlive_their_owners():
    simulation = nnm.Simulation(nnm.Model("population cells: Lif[2]"))
    voltage = simulation.variable("cells.v", "mV")
    voltage.write([-1, -2])
    earlier = voltage.read()
    del simulation
    gc.collect()
    voltage.write(0)
    assert voltage.read().tolist() == [0, 0]
    del voltage
    gc.collect()
    assert earlier.tolist() == [-1, -2]


def test_a_simulation_that_its_callback_refers_to_is_collected(passive):
    def make():
        simulation = nnm.Simulation(passive, on_print=lambda line: voltage.read())
        voltage = simulation.variable("cells.v", "mV")
        return weakref.ref(simulation)

    alive = make()
    gc.collect()
    assert alive() is None


def test_spikes_go_in_and_come_out():
    simulation = nnm.Simulation(
        nnm.Model("""neuron Relay { state x = 0; spike when x > 0 { x = 0 } }
        population input: Replay[3]; population cells: Relay[3]
        connect input -> cells.x { by one_to_one; delay = 1 ms }""")
    )
    simulation.listen("cells")
    simulation.inject("input", [2, 0])
    simulation.inject("input", [])
    simulation.run(seconds=0.002)
    seconds, neurons = simulation.take_spikes("cells")
    assert simulation.take_spikes("cells").neurons.size == 0
    assert (seconds.tolist(), neurons.tolist(), simulation.time) == ([0.001, 0.001], [0, 2], 0.002)
    with pytest.raises(nnm.UsageError, match="4294967296"):
        simulation.inject("input", [2**32])
    with pytest.raises(TypeError):
        simulation.inject("input", [True, False, True])


def test_procedures_take_and_give_arrays(passive, capsys):
    simulation = nnm.Simulation(passive)
    result = simulation.call("scaled", [1, 2], 3)
    assert (result.value.tolist(), result.unit) == (pytest.approx([3, 6]), "mV")
    assert simulation.call("nothing") is None
    assert capsys.readouterr().out == "called\n"


def test_the_model_calls_python():
    model = nnm.Model("report got = twice([1 V, 2 V])", functions=["twice(mV[:]) -> pA[2]"])
    got = nnm.Simulation(model, functions={"twice": lambda values: 2 * values}).execute()["got"]
    assert (got.value.tolist(), got.unit) == (pytest.approx([2000, 4000]), "pA")
    with pytest.raises(TypeError, match="returned 1 values"):
        nnm.Simulation(model, functions={"twice": lambda values: 1}).execute()
    with pytest.raises(ZeroDivisionError):
        nnm.Simulation(model, functions={"twice": lambda values: 1 // 0}).execute()


def test_a_functions_result_has_the_shape_of_its_signature():
    model = nnm.Model("population cells: Lif[2]; report got = table()", functions=["table() -> 1[size(cells), 3]"])

    def got(*shape):
        return nnm.Simulation(model, functions={"table": lambda: np.arange(6).reshape(shape)}).execute()["got"]

    assert got(2, 3).value.tolist() == got(6).value.tolist() == [[0, 1, 2], [3, 4, 5]]
    with pytest.raises(TypeError, match=r"shape \(3, 2\), but its signature has \(2, 3\)"):
        got(3, 2)


def test_recordings_are_whole_after_with(tmp_path):
    model = nnm.Model("population cells: Lif[1]; record cells.v")
    with nnm.Simulation(model, out=tmp_path / "new") as simulation:
        simulation.execute()
        simulation.step(2)
    assert simulation.summary().files == ["cells.v.csv"]
    assert len((tmp_path / "new" / "cells.v.csv").read_text().splitlines()) == 4


def test_a_checkpoint_from_other_statements_goes_on_with_the_same_bits(tmp_path):
    file = tmp_path / "saved"
    statements = f'cells.i_dc = uniform(0 nA, 1 nA); run 30 ms; save "{file}"; run 30 ms'
    first = nnm.Simulation(nnm.Model(NOISY + statements))
    first.execute()
    second = nnm.Simulation(nnm.Model(NOISY, checkpoint=file), threads=2)
    second.restore(file)
    second.run(seconds=0.01)
    second.save(file)
    second.step(50)
    second.restore(file)
    second.run(seconds=0.02)
    for path in ("link.w", "cells.v"):
        assert np.array_equal(first.read(path, "mV"), second.read(path, "mV"))

    narrow = nnm.Simulation(nnm.Model(NOISY))
    with pytest.raises(nnm.ModelError, match="cells.i_dc"):
        narrow.restore(file)
    narrow.step()
    assert narrow.time == 0.0001


def test_a_checkpoint_revives_a_failed_simulation(tmp_path):
    simulation = nnm.Simulation(nnm.Model("neuron Cell { state x = 1; x' = x^2 / 1 ms }; population cells: Cell[1]"))
    simulation.save(tmp_path / "start")
    with pytest.raises(nnm.RunError, match="not-finite"):
        simulation.run(seconds=1)
    simulation.restore(tmp_path / "start")
    simulation.step(5)
    assert simulation.read("cells.x") == pytest.approx(2, rel=1e-3)
