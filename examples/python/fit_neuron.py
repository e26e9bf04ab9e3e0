"""Fit the four parameters of a resonant neuron to its response to a chirp, by Gauss-Newton.

The "recording" is made by the same model, with noise added. Each evaluation is a new simulation with other settings;
the model is compiled once.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

import nnm

Array: TypeAlias = NDArray[np.float64]

MODEL = nnm.Model(
    """
    param c = 100 pF
    param g_leak = 20 nS
    param g_w = 10 nS
    param tau_w = 100 ms

    neuron Resonant {
      param drive = 0 pA
      state v = 0 mV
      state w = 0 mV
      v' = (drive - g_leak * v - g_w * w) / c
      w' = (v - w) / tau_w
    }
    population cell: Resonant[1]

    proc respond(stimulus) {
      var trace = zeros(size(stimulus)) * mV
      for k in 0..size(stimulus) {
        cell.drive = stimulus[k]
        run 1 ms
        trace[k] = cell[0].v
      }
      return trace
    }
    """,
    exposed=["respond(pA[:])"],
)
UNITS = {"c": "pF", "g_leak": "nS", "g_w": "nS", "tau_w": "ms"}
SECONDS = np.arange(2000) / 1000
CHIRP = 100 * np.sin(2 * np.pi * 10 * SECONDS**2)


def respond(values: Array) -> Array:
    """Return the voltage in mV, for parameters in the order of `UNITS`."""
    settings = {name: (value, unit) for (name, unit), value in zip(UNITS.items(), values, strict=True)}
    trace = nnm.Simulation(MODEL, settings).call("respond", CHIRP)
    assert trace is not None and trace.unit == "mV"
    return np.asarray(trace.value)


def fit(recording: Array, guess: Array) -> Array:
    """Work on logarithms, which keeps the parameters positive and alike in scale."""
    logs, nudge = np.log(guess), 1e-6
    for _ in range(20):
        trace = respond(np.exp(logs))
        slopes = [(respond(np.exp(logs + nudge * axis)) - trace) / nudge for axis in np.eye(len(logs))]
        change = np.linalg.lstsq(np.transpose(slopes), recording - trace, rcond=None)[0]
        logs += change / max(1, 2 * np.abs(change).max())
        if np.abs(change).max() < 1e-4:
            break
    return np.asarray(np.exp(logs))


def main() -> None:
    truth = np.array([250.0, 10, 25, 40])
    recording = respond(truth) + np.random.default_rng(1).normal(0, 0.2, len(CHIRP))
    found = fit(recording, guess=np.array([100.0, 20, 10, 100]))
    for (name, unit), value, true in zip(UNITS.items(), found, truth, strict=True):
        print(f"{name} = {value:.1f} {unit}, truly {true:g}")


if __name__ == "__main__":
    main()
