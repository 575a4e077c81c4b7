"""Draws images from the pretrained diffusion model of Ho, Jain and Abbeel (2020), a
download of 143 MB.

pip install torch diffusers
python examples/cifar.py cifar.png --images 8 --steps 100
"""

import argparse
from typing import Any

import numpy as np
import torch
from diffusers import DDPMScheduler, UNet2DModel
from ergode import score
from PIL import Image

NAME = "google/ddpm-cifar10-32"


def predictor(unet: Any) -> Any:
    @torch.no_grad()
    def predict(x: Any, level: score.Level) -> Any:
        return unet(torch.tensor(x).float(), level.timestep).sample.numpy()

    return predict


def options(scheduler: Any, steps: int) -> dict[str, Any]:
    """What a `DDPMScheduler` does, as options of `score.generate`."""
    config = scheduler.config
    scheduler.set_timesteps(steps)
    return dict(
        schedule=score.Discrete(scheduler.betas.tolist(), scheduler.timesteps.tolist()),
        prediction={"epsilon": "noise", "sample": "data", "v_prediction": "velocity"}[
            config.prediction_type
        ],
        variance={"fixed_small": "small", "fixed_large": "large"}[config.variance_type],
        clip=config.clip_sample_range if config.clip_sample else None,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default="cifar.png")
    parser.add_argument("--images", type=int, default=8)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()

    unet, chosen = (
        UNet2DModel.from_pretrained(NAME),
        options(DDPMScheduler.from_pretrained(NAME), given.steps),
    )
    # The model's own, larger variance suits all 1,000 steps, and leaves speckles after
    # fewer.
    if given.steps < 1000:
        chosen["variance"] = "small"
    images = score.generate(
        predictor(unet), (given.images, 3, 32, 32), seed=given.seed, **chosen
    )
    pixels = (
        np.hstack(list(127.5 * (images.transpose(0, 2, 3, 1) + 1)))
        .round()
        .astype(np.uint8)
    )
    Image.fromarray(pixels.repeat(4, axis=0).repeat(4, axis=1)).save(given.output)
