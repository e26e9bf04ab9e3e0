"""SONATA, against the real libsonata and BMTK."""

import json
import os
import resource
import subprocess
from pathlib import Path

import h5py
import libsonata
import numpy as np
import pytest
from runs import NNMC, nnmc, run

import nnm

ROOT = Path(__file__).parents[2]
MODEL = """
population cells: Lif[20] { i_dc = 300 pA + index * 40 pA }
population quiet: Lif[2]
record cells.spikes
record quiet.spikes
run 1 ms
record cells[[7, 3]].v every 0.3 ms
record average = mean(cells.v)
run 100 ms
"""


@pytest.fixture
def both(tmp_path):
    """The folder of a run in SONATA, and the spikes and voltages of the same run in CSV."""
    text = run(tmp_path, MODEL, out="text")
    tables = [np.loadtxt(text / f"cells.{name}.csv", delimiter=",", skiprows=1) for name in ("spikes", "v")]
    assert len(tables[0]) > 50
    return run(tmp_path, MODEL, "--format", "sonata"), *tables


def reports(folder, text):
    (folder / "model.nnm").write_text(text)
    return json.loads(nnmc(folder / "model.nnm", "--json", "--out", folder / "read", "--overwrite").stdout)["results"]


def test_libsonata_reads_what_a_run_writes(both):
    folder, spikes, voltages = both
    assert sorted(path.name for path in folder.iterdir()) == ["average.csv", "cells.v.h5", "run.json", "spikes.h5"]
    reader = libsonata.SpikeReader(folder / "spikes.h5")
    assert (reader["cells"].sorting, reader["cells"].time_units, reader["quiet"].get()) == ("by_time", "ms", [])
    assert reader["cells"].get() == [(int(index), time) for time, index in spikes]
    report = libsonata.SomaReportReader(folder / "cells.v.h5")["cells"]
    frames = report.get(node_ids=[7, 3])
    assert (report.data_units, frames.ids.tolist()) == ("mV", [7, 3])
    assert frames.times == pytest.approx(voltages[:, 0])
    assert np.array_equal(frames.data, voltages[:, 1:].astype(np.float32))


def test_bmtk_reads_what_a_run_writes(both):
    compartment = pytest.importorskip("bmtk.utils.reports.compartment")
    folder, spikes, voltages = both
    trains = pytest.importorskip("bmtk.utils.reports.spike_trains").SpikeTrains.from_sonata(str(folder / "spikes.h5"))
    assert np.array_equal(trains.get_times(19, population="cells"), spikes[spikes[:, 1] == 19, 0])
    assert (trains.n_spikes("cells"), trains.n_spikes("quiet")) == (len(spikes), 0)
    report = compartment.CompartmentReport(str(folder / "cells.v.h5"), mode="r")
    assert (report.units(), report.variable(), report.tstart()) == ("mV", "v", 1)
    assert np.array_equal(report.data(node_id=3)[:, 0], voltages[:, 2].astype(np.float32))


@pytest.mark.parametrize(("dt", "steps"), [(0.1, 2), (0.1, 42), (0.025, 1234), (100.3, 50_000), (1000.1, 20_000)])
def test_both_readers_count_the_frames_of_a_report(tmp_path, dt, steps):
    text = f"dt {dt} ms\npopulation a: Lif[1]\nstep 3\nrecord a.v\nstep {steps}"
    report = libsonata.SomaReportReader(run(tmp_path, text, "--format", "sonata") / "a.v.h5")["a"]
    start, stop, step = report.times
    assert len(report.get().times) == int((stop - start) / step) == steps + 1
    assert step == pytest.approx(dt, rel=1e-9)


def test_recorded_spikes_replay(both, tmp_path):
    _, spikes, _ = both
    text = """let input = load_spikes("out/spikes.h5", "cells")
    population again: Replay[20] { times = input.times; indices = input.indices }
    record again.spikes; run 101 ms"""
    assert np.array_equal(
        np.loadtxt(run(tmp_path, text, out="again") / "again.spikes.csv", delimiter=",", skiprows=1), spikes
    )


def test_bmtk_builds_a_network_and_its_input(tmp_path):
    network = pytest.importorskip("bmtk.builder").NetworkBuilder("net")
    network.add_nodes(N=3, ei="e", x=[1.5, 2.5, 3.5], label="two words")
    network.add_nodes(N=2, ei="i", label="other")
    network.add_edges(source={"ei": "e"}, target={"ei": "i"}, connection_rule=2, syn_weight=0.25, delay=1.5)
    network.build()
    network.save(output_dir=str(tmp_path))
    trains = pytest.importorskip("bmtk.utils.reports.spike_trains").SpikeTrains(default_population="net")
    trains.add_spikes(node_ids=[2, 0], timestamps=[1.0, 3.0])
    trains.to_sonata(str(tmp_path / "input.h5"))
    trains.to_csv(str(tmp_path / "input.csv"))
    text = """
    let nodes = load_nodes("net_nodes.h5", types = "net_node_types.csv")
    let edges = load_edges("net_net_edges.h5", types = "net_net_edge_types.csv")
    report x = nodes.x; report named = nodes.label == "two words"
    report pairs = sort(edges.pre * 10 + edges.post); report weight = sum(edges.syn_weight * edges.nsyns)
    report h5 = sum(load_spikes("input.h5").times * load_spikes("input.h5").indices)
    report csv = sum(load_spikes("input.csv").times * load_spikes("input.csv").indices)"""
    assert reports(tmp_path, text) == {
        "x": [1.5, 2.5, 3.5, None, None],
        "named": [True, True, True, False, False],
        "pairs": [3, 4, 13, 14, 23, 24],
        "weight": 3,
        "h5": 2,
        "csv": 2,
    }


def write(path, datasets):
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values


def write_circuit(folder, seed):
    """Nodes in shuffled rows and two groups, with each way of giving an attribute. Returns what they come to, by id."""
    chance = np.random.default_rng(seed)
    count = int(chance.integers(8, 40))
    ids, kinds, groups = chance.permutation(count), chance.integers(100, 102, count), chance.integers(0, 2, count)
    places = np.zeros(count, int)
    for group in (0, 1):
        places[groups == group] = chance.permutation((groups == group).sum())
    own, tags, positions = chance.normal(size=count), chance.integers(0, 2, count), chance.normal(size=(count, 3))
    words = np.array(["a", "b c"], "S3" if seed % 2 else object)
    datasets = {"node_id": ids, "node_type_id": kinds, "node_group_id": groups.astype("u1"), "node_group_index": places}
    datasets |= {"0/dynamics_params/tau": own, "0/tag": tags, "0/@library/tag": words, "1/tag": words[tags]}
    datasets |= {"0/the-place": positions, "1/the-place": positions}
    write(folder / "nodes.h5", {f"nodes/net/{name}": values for name, values in datasets.items()})
    rows = [
        "node_type_id population  rest dynamics_params",
        "100 net -70 a.json",
        "101 net NULL b.json",
        "100 other 5 c",
    ]
    (folder / "types.csv").write_text("\ufeff" + " \r\n".join(rows))
    (folder / "models").mkdir()
    (folder / "models/a.json").write_text('{"tau": 44.9, "rest": 0}')
    (folder / "models/b.json").write_text('{"tau": 2e1,}')
    circuit = {
        "manifest": {"$BASE": "${configdir}", "$MODELS": "$BASE/models"},
        "components": {"point_neuron_models_dir": "${MODELS}"},
        "networks": {"nodes": [{"nodes_file": "nodes.h5", "node_types_file": "$BASE/types.csv"}]},
    }
    (folder / "circuit.json").write_text(json.dumps(circuit))
    (folder / "config.json").write_text('{"network": "./circuit.json"}')
    by_row = {
        "tau": np.where(groups == 0, own[places], np.where(kinds == 100, 44.9, 20)),
        "rest": np.where(kinds == 100, -70, np.nan),
        'tag != "b c"': tags[places] == 0,
        "the_place": positions[places],
        "node_type_id": kinds,
    }
    return {name: values[np.argsort(ids)] for name, values in by_row.items()}


@pytest.mark.parametrize("seed", range(6))
def test_an_attribute_comes_from_the_group_then_the_type_then_its_file(tmp_path, seed):
    expected = write_circuit(tmp_path, seed)
    lines = [f"report r[{number}] = nodes.{name}" for number, name in enumerate(expected)]
    (tmp_path / "model.nnm").write_text("\n".join(['let nodes = load_nodes("config.json")', *lines]))
    found = nnm.Simulation(nnm.Model(tmp_path / "model.nnm")).execute()
    for report, values in zip(found.values(), expected.values(), strict=True):
        np.testing.assert_array_equal(report.value, values)


def test_edges_become_a_connection(tmp_path):
    datasets = {"source_node_id": [1, 0, 1], "target_node_id": [0, 2, 0], "0/w": [1.0, 2, 4], "0/delay": [1, 1, 9]}
    write(tmp_path / "edges.h5", {f"edges/e/{name}": values for name, values in datasets.items()})
    write(tmp_path / "old.h5", {"spikes/gids": [1, 0], "spikes/timestamps": [1.0, 2.0]})
    text = """let edges = load_edges("edges.h5"); let input = load_spikes("old.h5")
    neuron Sum { state x = 0 }
    population a: Replay[2] { times = input.times; indices = input.indices }
    population b: Sum[3]
    connect a -> b.x { by pairs(edges.pre, edges.post); w = edges.w; delay = edges.delay * 1 ms }
    run 5 ms; report early = b.x; run 5 ms; report late = b.x; report count = size(edges)"""
    assert reports(tmp_path, text) == {"early": [1, 0, 2], "late": [5, 0, 2], "count": 3}


NODES = {"node_type_id": [1, 1], "node_group_id": [0, 0], "node_group_index": [0, 1], "0/x": [0.5, 1.5]}


@pytest.mark.parametrize(
    ("change", "types", "message"),
    [
        ({"node_group_index": [0, 2]}, "", "row 1 is at place 2 of group 0, whose `x` has only 2 values"),
        ({"node_group_index": [0, -1]}, "", "at `/nodes/n/node_group_index`: row 1 has -1"),
        ({"node_group_id": [0]}, "", "there are 1 values, but there should be 2"),
        ({"node_group_id": [0, 3]}, "", "row 1 is in group 3, which does not exist"),
        ({"node_id": [0, 0]}, "", "row 1 has the id 0, but each of 0 to 1 must be used once"),
        ({"node_id": [b"a", b"b"]}, "", "this should be numbers"),
        ({"node_type_id": 1}, "", "this should have one axis"),
        ({"/nodes/m/node_type_id": [1]}, "", 'give `population =` one of "m", "n"'),
        ({}, "node_type_id x\n2 1", "row 0 has type 1, which `"),
        ({}, "node_type_id x\n1 1\n1 2", "line 3: type 1 is listed twice"),
        ({}, "node_type_id x\n1 a b", "line 2: there are 3 values, but 2 columns"),
        ({}, "id x\n1 1", "the first row should name the columns"),
        ({}, "node_type_id;x\n1;1,5", "is a column of text"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, change, types, message):
    write(tmp_path / "n.h5", {os.path.join("nodes/n", name): values for name, values in (NODES | change).items()})
    (tmp_path / "t.csv").write_text(types)
    (tmp_path / "m.nnm").write_text(f'report x = load_nodes("n.h5", types = "{"t.csv" if types else ""}").x')
    assert message in nnmc("run", tmp_path / "m.nnm", "--out", tmp_path / "out", status=1).stderr


def test_a_file_that_is_cut_short_or_circular_is_refused(tmp_path):
    write(tmp_path / "n.h5", {f"nodes/n/{name}": values for name, values in NODES.items()})
    whole = (tmp_path / "n.h5").read_bytes()
    loop = {"manifest": {"$A": "$A/$A"}, "networks": {"nodes": [{"nodes_file": "$A"}]}}
    (tmp_path / "m.nnm").write_text('report x = load_nodes("n.h5").x')
    for contents in (b"", whole[:8], whole[:1000], whole[:-1], b'{"network": "n.h5"}', json.dumps(loop).encode()):
        (tmp_path / "n.h5").write_bytes(contents)
        assert "[bad-file]" in nnmc("check", tmp_path / "m.nnm", status=1).stderr


def test_results_are_replaced_only_on_request_and_survive_a_failure(tmp_path):
    folder = run(tmp_path, MODEL + "assert false", "--format", "sonata", status=3)
    assert len(libsonata.SomaReportReader(folder / "cells.v.h5")["cells"].get().times) == 334
    run(tmp_path, MODEL, "--overwrite")
    assert not list(folder.glob("*.h5"))
    (folder / "run.json").rename(folder / "spikes.h5")
    run(tmp_path, "population a: Lif[1]\nrecord a.spikes", "--format", "sonata", status=2)


def test_a_file_that_runs_out_of_room_can_still_be_read(tmp_path):
    (tmp_path / "m.nnm").write_text("population a: PoissonSource[1000] { rate = 1 kHz }\nrecord a.spikes\nrun 10 s")
    done = subprocess.run(
        [NNMC, tmp_path / "m.nnm", "--format", "sonata", "--out", tmp_path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000, 4_000_000)),
        capture_output=True,
    )
    assert (done.returncode, b"File too large [cannot-write]" in done.stderr) == (3, True)
    assert len(libsonata.SpikeReader(tmp_path / "spikes.h5")["a"].get()) > 100_000


def test_the_points_of_a_sweep_write_side_by_side(tmp_path):
    folder = run(tmp_path, MODEL, "--format", "sonata", "--sweep", "seed=0..8", "--threads", "4")
    assert len({(folder / str(point) / "spikes.h5").read_bytes() for point in range(8)}) == 1


def test_hdf5_is_loaded_only_when_it_is_needed(tmp_path):
    (tmp_path / "model.nnm").write_text(MODEL)
    for format in ("csv", "sonata"):
        command = [NNMC, "model.nnm", "--format", format]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"LD_DEBUG": "files"}, capture_output=True)
        assert (b"libhdf5" in done.stderr) == (format == "sonata")


def test_the_300_point_neurons_of_the_specification(tmp_path):
    example = Path(os.environ.get("NNM_TEST_DATA", "/nonexistent")) / "sonata/300_pointneurons"
    if not example.exists():
        pytest.skip("NNM_TEST_DATA has no sonata/300_pointneurons")
    model = ROOT / "tests/python/point_neurons.nnm"
    outcome = json.loads(nnmc(model, "--set", f"folder={example}", "--json", "--out", tmp_path).stdout)
    sizes = {}
    for kind, storage in (("nodes", libsonata.NodeStorage), ("edges", libsonata.EdgeStorage)):
        files = [storage(path) for path in example.glob(f"network/*_{kind}.h5")]
        sizes[kind] = sum(file.open_population(name).size for file in files for name in file.population_names)
    assert (outcome["neurons"], outcome["synapses"]) == (sizes["nodes"], sizes["edges"]) == (400, 48432)
