"""Trains a tiny network on the score of two-dimensional data, then samples it in two
ways.

pip install torch matplotlib
python examples/score_network.py spots.png
"""

import math
import sys
from typing import Any

import numpy as np
import torch
from ergode import score

# The data are eight round spots on a circle.
ANGLES = np.arange(8) * math.tau / 8
CENTRES, WIDTH = 2 * np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1), 0.15
LARGEST, SMALLEST = 8.0, 0.02


def spots(count: int, rng: np.random.Generator) -> Any:
    return rng.choice(CENTRES, count) + WIDTH * rng.normal(size=(count, 2))


def denoise(network: Any, x: Any, noise: Any) -> Any:
    """The mean of the clean data. The weights keep the network's input and output near
    1 at every level.
    """
    spread = (1 + noise**2).sqrt()
    return x / spread**2 + noise / spread * network(
        torch.cat([x / spread, noise.log() / 2], dim=1)
    )


def train(steps: int = 3000) -> Any:
    """Denoising score matching (Vincent 2011), at levels of noise that are uniform in
    their logarithm.
    """
    torch.manual_seed(1)
    rng, nn = np.random.default_rng(1), torch.nn
    hidden = [
        layer for size in (3, 64, 64) for layer in (nn.Linear(size, 64), nn.SiLU())
    ]
    network = nn.Sequential(*hidden, nn.Linear(64, 2))
    optimiser = torch.optim.Adam(network.parameters())
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=steps)
    for _ in range(steps):
        clean = torch.tensor(spots(256, rng)).float()
        noise = SMALLEST * (LARGEST / SMALLEST) ** torch.rand(256, 1)
        error = denoise(network, clean + noise * torch.randn_like(clean), noise) - clean
        optimiser.zero_grad()
        (error**2 * (1 + noise**-2)).mean().backward()
        optimiser.step()
        rates.step()
    return network


def sample(network: Any, count: int = 1000) -> dict[str, Any]:
    @torch.no_grad()
    def scores(x: Any, level: score.Level) -> Any:
        clean = denoise(
            network, torch.tensor(x).float(), torch.full((len(x), 1), level.noise)
        )
        return (clean.numpy() - x) / level.noise**2

    few, many = (
        score.Exploding(LARGEST, SMALLEST, 30),
        score.Exploding(LARGEST, SMALLEST, 500),
    )
    return {
        "Annealed Langevin": score.generate(
            scores, (count, 2), method="annealed-langevin", schedule=few, seed=1
        ),
        "Reverse diffusion": score.generate(
            scores, (count, 2), method="variance-exploding", schedule=many, seed=2
        ),
    }


if __name__ == "__main__":
    from matplotlib import pyplot

    clouds = {"Data": spots(1000, np.random.default_rng(2))} | sample(train())
    figure, panels = pyplot.subplots(
        1, 3, figsize=(12, 4), sharex=True, sharey=True, layout="tight"
    )
    for panel, (title, points) in zip(panels, clouds.items(), strict=True):
        panel.scatter(*points.T, s=3)
        panel.set(title=title, aspect="equal")
    figure.savefig(sys.argv[1] if sys.argv[1:] else "spots.png")
