"""`nnmc report`, as a browser shows it, and the sketch that ends a run on a terminal."""

import json
import os
import pty
import random
import subprocess

import pytest
from browser import PROGRAM, Browser
from runs import NNMC, nnmc, run

NETWORK = """
population source: Replay[3] { times = [10, 50, 90] * 1 ms; indices = [0, 1, 2] }
population cells: Lif[20]
connect link: source -> cells.v { w = (1 + pre.index + post.index / 10) * 1 mV }
connect background(1 Hz) -> cells.v { w = 0 mV }
record source.spikes
record cells[4:6].v
record link.w every 50 ms
run 100 ms
for epoch in 0..5 { report loss[epoch] = 10^-epoch }
report rate = 2.5 Hz
report profile = range(60) * 1 pA
write "grid", reshape(range(6), 2, 3) * 1 nS
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if PROGRAM is None:
        pytest.skip("there is no Chromium")
    opened = Browser(tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


def show(browser, folder, status=0):
    assert nnmc("report", folder, status=status).stdout == f"{folder}/report.html\n"
    browser.open(folder / "report.html")
    assert "cannot be drawn" not in texts(browser, "main")[0]
    assert not browser.seen("Runtime.exceptionThrown")


def texts(browser, selector):
    return browser.evaluate(f"[...document.querySelectorAll({selector!r})].map((each) => each.textContent)")


class Chart:
    def __init__(self, browser, title):
        self.browser = browser
        self.node = f"document.querySelectorAll('figure')[{texts(browser, 'figcaption b').index(title)}]"
        self.left, self.top, self.width, self.height = self.on(
            "canvas",
            "(c.scrollIntoView({block: 'center'}), c = c.getBoundingClientRect(), [c.x, c.y, c.width, c.height])",
        )[0]

    def on(self, selector, script):
        return self.browser.evaluate(f"[...{self.node}.querySelectorAll({selector!r})].map((c) => {script})")

    def text(self, selector):
        return self.on(selector, "c.textContent")

    def at(self, across, up):
        return self.left + across * self.width, self.top + (1 - up) * self.height

    def readout(self, across, up=0.5):
        self.browser.mouse("mouseMoved", *self.at(across, up))
        return self.text(".readout")[0]

    def is_inked(self, across, up):
        x, y = across * self.width - 2, (1 - up) * self.height - 2
        return self.on("canvas", f"c.getContext('2d').getImageData({x}, {y}, 5, 5).data.some((v) => v)")[0]

    def drag(self, start, end):
        self.browser.mouse("mousePressed", *self.at(*start), button="left", clickCount=1)
        self.browser.mouse("mouseMoved", *self.at(*end), button="left")
        self.browser.mouse("mouseReleased", *self.at(*end), button="left", clickCount=1)


@pytest.mark.parametrize("format", ["csv", "sonata"])
def test_each_result_is_drawn_with_its_units_and_values(browser, tmp_path, format):
    show(browser, run(tmp_path, NETWORK, "--format", format))
    assert [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")] == [
        (tmp_path / "out/report.html").as_uri()
    ]
    raster = Chart(browser, "source.spikes")
    assert raster.text(".label") == ["time (ms)", "neuron"]
    inked = [[raster.is_inked(time, (row + 0.5) / 3) for time in (0.1, 0.5, 0.9)] for row in range(3)]
    assert inked == [[True, False, False], [False, True, False], [False, False, True]]
    assert Chart(browser, "population rate").text(".note")[0].startswith("3 spikes of 3 neurons, 10 Hz on average")
    trace = Chart(browser, "cells.v")
    assert (trace.text(".label"), trace.text(".legend > span")) == (["time (ms)", "v (mV)"], ["v[4]", "v[5]"])
    assert Chart(browser, "link.w, last sample").readout(2.5 / 3, 1 - 10.5 / 20) == "4 at 2, 10"
    assert Chart(browser, "histogram of link.w").text(".label") == ["w (mV)", "count"]
    assert Chart(browser, "grid").readout(0.5, 0.25) == "4 at 1, 1"
    assert Chart(browser, "loss").readout(0.5) == "loss = 0.01 at 2"
    assert Chart(browser, "profile").readout(0.999) == "profile = 59 at 59"
    assert "2.5 Hz" in texts(browser, "td")
    assert texts(browser, ".network .name") == ["background", "source", "cells"]
    assert "link: 60 synapses" in texts(browser, ".network title")
    assert texts(browser, "pre") == [NETWORK]


def test_zoom_is_shared_along_time_and_can_be_undone(browser, tmp_path):
    show(browser, run(tmp_path, NETWORK))
    raster = Chart(browser, "source.spikes")
    raster.drag((0.39, 0.5), (0.61, 0.5))
    assert raster.text(".note") == ["1 spike"]
    assert raster.is_inked(0.5, 0.5)
    trace = Chart(browser, "cells.v")
    ticks = trace.text(".x .tick")
    assert (ticks[0], ticks[-1]) == ("40", "60")
    browser.mouse("mousePressed", *trace.at(0.5, 0.5), button="left", clickCount=2)
    browser.mouse("mouseReleased", *trace.at(0.5, 0.5), button="left", clickCount=2)
    assert raster.text(".note") == ["3 spikes"]
    browser.mouse("mouseWheel", *trace.at(0.5, 0.5), deltaX=0, deltaY=-200, modifiers=2)
    browser.settle()
    assert raster.text(".note") == ["1 spike"]


def test_names_stay_text(browser, tmp_path):
    markup = "<b id=made>&amp;<!--<script>"
    text = f'''# </script>{markup}
    param label = "a"
    write "{markup}", [1, 2]
    report x["{markup}"] = 1
    assert false, label'''
    show(browser, run(tmp_path, text, "--set", f"label={markup}", name=markup + ".nnm", status=3))
    assert browser.evaluate("document.getElementById('made')") is None
    assert texts(browser, "h1") == [markup + ".nnm"]
    assert texts(browser, "figcaption b") == [markup]
    assert f"x[{markup}]" in texts(browser, "td")
    assert texts(browser, ".error")[1].endswith(markup)
    assert texts(browser, "pre") == [text]


def test_ten_million_spikes_fit_in_five_megabytes(browser, tmp_path):
    text = "population cells: PoissonSource[20000] { rate = 500 Hz }\nrecord cells.spikes\nrun 1.01 s"
    folder = run(tmp_path, text, "--format", "sonata")
    count = json.loads((folder / "run.json").read_text())["spikes"]
    show(browser, folder)
    (folder / "spikes.h5").unlink()
    assert count > 10_000_000
    assert (folder / "report.html").stat().st_size < 5_000_000
    assert Chart(browser, "population rate").text(".note")[0].startswith(f"{count:,} spikes of 20,000 neurons")
    raster = Chart(browser, "cells.spikes")
    assert raster.text(".note")[0].startswith("the density of all spikes")
    raster.drag((0.5, 0.5), (0.6, 0.5))
    assert "spikes, of one neuron in 64" in raster.text(".note")[0]


def test_numbers_that_do_not_compress_fit_too(tmp_path):
    folder = run(
        tmp_path, 'write "noise", normal(0, 1, shape = [1000, 800]) * 10^uniform(-99, 99, shape = [1000, 800])'
    )
    nnmc("report", folder)
    assert 1_000_000 < (folder / "report.html").stat().st_size < 5_000_000


def test_a_long_trace_keeps_its_peaks(browser, tmp_path):
    step = random.Random(1).randrange(1_000_000)
    text = f"dt 1\nrecord pulse = if t == {step} then 7 else if t == {step + 1} then -3 else 0\nstep 1000000"
    show(browser, run(tmp_path, text))
    chart = Chart(browser, "pulse")
    assert chart.text(".note")[0].startswith("the least and greatest of each")
    assert chart.text(".label") == ["time", "pulse"]
    assert chart.is_inked(step / 1e6, 0.94)
    assert chart.is_inked(step / 1e6, 0.06)


def test_a_sweep_is_drawn_against_its_axis(browser, tmp_path):
    text = 'param drive = 1 pA\nparam gain = 1\nreport out = gain * drive\nassert drive < 4 pA\nwrite "w", [1, gain]'
    sweeps = ["--sweep", "drive=1pA,2pA,3pA,4pA", "--sweep", "gain=1,10", "--sweep", "seed=0..2"]
    show(browser, run(tmp_path, text, *sweeps, status=3))
    chart = Chart(browser, "out")
    assert chart.text(".label") == ["drive (pA)", "out (pA)"]
    assert chart.readout(0.5, 0.9) == "gain = 10 = 20 at 2"
    assert sum("assertion failed" in cell for cell in texts(browser, "td")) == 4
    browser.evaluate("document.querySelector('details').open = true")
    browser.settle()
    assert Chart(browser, "w").readout(0.9) == "w = 1 at 1"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "population a: Lif[2]\nrecord a.spikes\nrecord a.v",
        'population a: Lif[0]\nrecord a.spikes\nrecord a.v\nstep 3\nwrite "none", zeros(0, 3)\nwrite "one", 1',
        'state z = 0\nrecord x = 1 / z\nstep 2\nreport odd = [1, 0, -1, 2] / z\nwrite "far", range(60) * 1e306',
    ],
)
def test_results_that_are_empty_or_not_finite_are_no_trouble(browser, tmp_path, text):
    show(browser, run(tmp_path, text))
    assert texts(browser, ".error") == []


def test_a_damaged_file_is_named_and_the_rest_is_drawn(browser, tmp_path):
    folder = run(tmp_path, NETWORK)
    (folder / "source.spikes.csv").write_text("time_ms,index\n10,0\n50,x\n")
    (folder / "grid.csv").unlink()
    show(browser, folder, status=1)
    first, second = texts(browser, ".error")
    assert "source.spikes.csv`, line 3" in first
    assert "grid.csv" in second
    assert "cells.v" in texts(browser, "figcaption b")


def test_a_folder_without_results_is_refused(tmp_path):
    assert "[no-results]" in nnmc("report", tmp_path, status=2).stderr
    manifest = run(tmp_path, NETWORK) / "run.json"
    whole = manifest.read_text()
    for text in (
        whole[:200],
        "[]",
        "{}",
        whole.replace('"grid.csv"', '"../grid.csv"'),
        whole.replace("[2, 3]", "[-1]"),
    ):
        manifest.write_text(text)
        assert "[bad-file]" in nnmc("report", manifest.parent, status=1).stderr


def on_terminal(folder, text, *options, locale="C.UTF-8"):
    (folder / "model.nnm").write_text(text)
    ours, theirs = pty.openpty()
    environment = os.environ | {"LC_ALL": locale, "TERM": "xterm"}
    subprocess.run([NNMC, "model.nnm", *options], cwd=folder, stderr=theirs, env=environment, check=True)
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    return shown.decode().rpartition("\x1b[K")[2].splitlines()[:-1]


def test_a_run_on_a_terminal_ends_with_a_raster(tmp_path):
    text = "population a: Replay[8] { times = [0, 100] * 1 ms; indices = [0, 7] }\nrecord a.spikes\nrun 100 ms"
    lines = on_terminal(tmp_path, text, "--out", "my run")
    assert lines[:3] == ["a.spikes, 8 neurons", f"{'|':>10}{'⠈':>69}", f"{'|':>10}⡀"]
    assert lines[3].split() == ["0", "100", "ms"]
    assert lines[-1] == "for pictures: nnmc report 'my run'"
    assert on_terminal(tmp_path, text, "--quiet") == []
    assert "for pictures" not in nnmc(tmp_path / "model.nnm", "--out", tmp_path / "piped").stderr


def test_a_trace_is_drawn_without_unicode_too(tmp_path):
    lines = on_terminal(tmp_path, "record ramp = t\nrun 8 ms", locale="C")
    assert "".join(lines).isascii()
    assert [lines[row].split()[0] for row in (0, 1, 8)] == ["ramp", "8", "0"]
    ends = [len(line) for line in lines[1:9]]
    assert ends == sorted(set(ends), reverse=True)
