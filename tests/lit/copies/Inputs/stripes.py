"""Writes images under the names of Fashion-MNIST's files. Each class is a bright stripe across noise."""

import gzip
import random
import struct
import sys
from pathlib import Path

random.seed(1)
folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for part, count in (("train", 300), ("t10k", 70)):
    labels = [random.randrange(10) for _ in range(count)]
    pixels = [random.randrange(80) + 170 * (place // 79 == label) for label in labels for place in range(784)]
    images = struct.pack(">4I", 0x803, count, 28, 28) + bytes(pixels)
    (folder / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
    (folder / f"{part}-labels-idx1-ubyte.gz").write_bytes(
        gzip.compress(struct.pack(">2I", 0x801, count) + bytes(labels))
    )
