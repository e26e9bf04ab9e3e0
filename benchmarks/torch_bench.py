"""The two classifiers of examples/gradients in PyTorch, on one thread. Prints one line of JSON.

`gradient` reads the reports of networks/spiking_gradient.nnm from a file, and compares its own gradient with theirs.
"""

import argparse
import gzip
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

STEPS = 50
DECAY = float(np.exp(-1 / 20))


class Spike(torch.autograd.Function):
    """A step, with the slope of NNM's `surrogate`."""

    @staticmethod
    def forward(context: Any, excess: Tensor) -> Tensor:
        """Return 1 above the threshold, and 0 elsewhere."""
        context.save_for_backward(excess)
        return (excess > 0).to(excess.dtype)

    @staticmethod
    def backward(context: Any, adjoint: Tensor) -> Tensor:
        """Return the adjoint of the excess."""
        return adjoint / (1 + context.saved_tensors[0].abs()) ** 2


def encode(levels: Tensor) -> Tensor:
    """Return the pixels' spikes at every step, from the closed form of their counts."""
    steps, rise = torch.arange(STEPS).reshape(-1, 1, 1), 0.2 * levels
    return torch.ceil((steps + 1) * rise - 0.999) - torch.ceil(steps * rise - 0.999)


def step(v: Tensor, counts: Tensor, jump: Tensor) -> tuple[Tensor, Tensor]:
    """Take the hidden cells through one step."""
    v = DECAY * v
    spikes = Spike.apply(v - 1)
    return v * (1 - spikes.detach()) + jump, counts + spikes


class SpikingNetwork(nn.Module):
    """Each layer takes all its steps before the next, so that its weights meet them in one product."""

    def __init__(self, sizes: tuple[int, int, int] = (784, 256, 10)) -> None:
        """Make the weights."""
        super().__init__()
        self.first = nn.Linear(sizes[0], sizes[1], bias=False)
        self.second = nn.Linear(sizes[1], sizes[2], bias=False)
        self.encode, self.step = encode, step

    def forward(self, levels: Tensor) -> Tensor:
        """Return the scores of a batch of images."""
        arriving = self.first(self.encode(levels))
        v, counts = torch.zeros_like(arriving[0]), torch.zeros_like(arriving[0])
        for jump in arriving.unbind():
            v, counts = self.step(v, counts, jump)
        return self.second(counts) / 10


def rate_network() -> nn.Module:
    """Return the network of classifier.nnm."""
    return nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))


# With the rate of each.
NETWORKS: dict[str, tuple[Callable[[], nn.Module], float]] = {
    "classifier": (rate_network, 0.001),
    "spiking_classifier": (SpikingNetwork, 0.002),
}


def load(folder: Path, part: str) -> tuple[Tensor, Tensor]:
    """Return the images and the labels of one part of the data."""
    images = np.frombuffer(gzip.decompress((folder / f"{part}-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16)
    labels = np.frombuffer(gzip.decompress((folder / f"{part}-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    return torch.tensor(images).reshape(-1, 784) / 255, torch.tensor(labels).long()


def train(arguments: argparse.Namespace) -> dict[str, float]:
    """Time the second of two epochs, so that compiling does not count. The rate falls as in the examples."""
    make, rate = NETWORKS[arguments.network]
    network = make()
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    images, labels = load(arguments.folder, "train")

    def loss(levels: Tensor, wanted: Tensor) -> Tensor:
        return nn.functional.cross_entropy(network(levels), wanted)

    chosen: Callable[[Tensor, Tensor], Tensor] = loss
    if arguments.compiled and isinstance(network, SpikingNetwork):
        # All the steps as one graph would take many minutes to compile.
        network.encode, network.step = (torch.compile(part, dynamic=False) for part in (encode, step))
    elif arguments.compiled:
        chosen = torch.compile(loss, dynamic=False)

    def learn(batch: Tensor) -> None:
        optimiser.zero_grad()
        chosen(images[batch], labels[batch]).backward()
        optimiser.step()

    for share in (1, 0.5):
        optimiser.param_groups[0]["lr"] = share * rate
        began = time.thread_time()
        for batch in torch.randperm(arguments.samples).split(arguments.batch_size):
            learn(batch)
    simulate_s = time.thread_time() - began
    images, labels = load(arguments.folder, "t10k")
    with torch.no_grad(), torch.compiler.set_stance("force_eager"):
        guesses = torch.cat([network(part).argmax(1) for part in images.split(500)])
    return {"simulate_s": simulate_s, "accuracy": (guesses == labels).double().mean().item()}


def compare_gradient(reports: dict[str, Any]) -> dict[str, float]:
    """Return the largest difference between the gradients, as a share of the largest element."""
    levels, first, second = (torch.tensor(reports[name]) for name in ("levels", "first", "second"))
    network = SpikingNetwork((first.shape[1], *second.shape[::-1]))
    network.load_state_dict({"first.weight": first, "second.weight": second})
    nn.functional.cross_entropy(network(levels), torch.tensor(reports["wanted"]).long()).backward()
    pairs = [(network.first.weight.grad, reports["by_first"]), (network.second.weight.grad, reports["by_second"])]
    return {"difference": max(float((own - torch.tensor(nnm)).abs().max() / own.abs().max()) for own, nnm in pairs)}


def main() -> None:
    """Do what the command line asks."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=[*NETWORKS, "gradient"])
    parser.add_argument("--folder", type=Path, help="of the images")
    parser.add_argument("--reports", type=Path, help="NNM's, for `gradient`")
    parser.add_argument("--samples", type=int, default=60000)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--precision", choices=["f64", "f32"], default="f64")
    parser.add_argument("--compiled", action="store_true")
    arguments = parser.parse_args()
    torch.manual_seed(1)
    torch.set_num_threads(1)
    # As NNM does. Adam's states of idle weights would otherwise be slow to compute with.
    torch.set_flush_denormal(True)
    torch.set_default_dtype(torch.float32 if arguments.precision == "f32" else torch.float64)
    if arguments.network == "gradient":
        print(json.dumps(compare_gradient(json.loads(arguments.reports.read_text()))))
    else:
        print(json.dumps(train(arguments)))


if __name__ == "__main__":
    main()
