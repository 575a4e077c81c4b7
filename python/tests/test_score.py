"""Generators from Python functions, and the two examples."""

import runpy

import ergode
import numpy as np
import pytest
from conftest import EXAMPLES
from ergode import score

BETAS = np.linspace(1e-4, 0.02, 1000)


def normal_score(x, level):
    """That of N(2, 0.5²)."""
    return (2 * level.signal - x) / ((0.5 * level.signal) ** 2 + level.noise**2)


def is_that_normal(samples):
    errors = np.array([samples.mean() - 2, np.sqrt(2) * (samples.std() - 0.5)])
    return bool((abs(errors) < 4 * 0.5 / np.sqrt(samples.size)).all())


@pytest.mark.parametrize("method", score.Method.__args__)
def test_each_method_finds_a_normal(method):
    samples = score.generate(normal_score, (200, 2, 3), method=method, seed=1)
    assert samples.shape == (200, 2, 3) and is_that_normal(samples)


def test_a_score_that_is_too_strong_is_caught():
    assert not is_that_normal(
        score.generate(lambda *at: 1.5 * normal_score(*at), (200, 2, 3), seed=1)
    )


def test_noise_and_score_are_one_model_and_the_seed_decides():
    options = dict(schedule=score.Preserving(0.1, 20, 50), seed=3)
    noise = score.generate(
        lambda x, at: -at.noise * normal_score(x, at), 5, prediction="noise", **options
    )
    np.testing.assert_allclose(noise, score.generate(normal_score, 5, **options))
    assert (noise != score.generate(normal_score, 5, **options | dict(seed=4))).all()


@pytest.mark.parametrize(
    "schedule, visited",
    [
        (score.Discrete(BETAS, 4), [750, 500, 250, 0]),
        (score.Discrete(BETAS, 4, "trailing"), [999, 749, 499, 249]),
        (score.Discrete(BETAS, np.array([900, 7])), [900, 7]),
        (score.Discrete([0.1, 0.5]), [1, 0]),
        (score.Exploding(10, 0.1, 2), [None, None]),
    ],
)
def test_a_schedule_gives_its_timesteps(schedule, visited):
    levels = []
    score.generate(lambda x, level: levels.append(level) or -x, 1, schedule=schedule)
    assert [level.timestep for level in levels] == visited


@pytest.mark.parametrize(
    "options, error, message",
    [
        (dict(method="ddim"), ValueError, "`method`.*annealed-langevin"),
        (dict(shape=(0, 2)), ValueError, "`shape`"),
        (dict(clip=-1), ValueError, "clipping"),
        (dict(schedule=BETAS), TypeError, "`schedule`"),
        (dict(schedule=score.Discrete(BETAS, [1, 2])), ValueError, "falling order"),
        (dict(schedule=score.Discrete(BETAS, -1)), ValueError, "timesteps"),
        (dict(seed=1, noise=np.zeros), TypeError, "not both"),
        (dict(model=lambda x, _: x.T), ValueError, r"shape \(3, 2\), not \(2, 3\)"),
        (dict(model=lambda x, _: x * np.nan), ergode.SamplingError, "NaN in row 1"),
        (dict(model=lambda x, _: 1 / 0), ZeroDivisionError, "division"),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        score.generate(**dict(model=normal_score, shape=(3, 2)) | options)


def test_the_trained_network_finds_every_spot_both_ways():
    pytest.importorskip("torch")
    example = runpy.run_path(f"{EXAMPLES}/score_network.py")
    for points in example["sample"](example["train"]()).values():
        distances = np.linalg.norm(points[:, np.newaxis] - example["CENTRES"], axis=2)
        shares = np.bincount(distances.argmin(axis=1), minlength=8) / len(points)
        assert (abs(shares - 1 / 8) < 4 * np.sqrt(7 / 64 / len(points))).all()
        # The data have 99% within three widths and 39% within one. The rest is the
        # network's error.
        nearest = distances.min(axis=1) / example["WIDTH"]
        assert np.mean(nearest < 3) > 0.95 and 0.3 < np.mean(nearest < 1) < 0.5


def test_each_step_agrees_with_diffusers():
    torch, diffusers = pytest.importorskip("torch"), pytest.importorskip("diffusers")
    example, shape, steps = runpy.run_path(f"{EXAMPLES}/cifar.py"), (1, 3, 32, 32), 5
    try:
        unet = diffusers.UNet2DModel.from_pretrained(example["NAME"])
        scheduler = diffusers.DDPMScheduler.from_pretrained(example["NAME"])
    except OSError as why:
        pytest.skip(f"the model can't be downloaded: {why}")
    options, predict = example["options"](scheduler, steps), example["predictor"](unet)

    generator = torch.Generator().manual_seed(1)
    theirs = [torch.randn(shape, generator=generator)]
    with torch.no_grad():
        for time in scheduler.timesteps:
            noise = unet(theirs[-1], time).sample
            theirs.append(
                scheduler.step(noise, time, theirs[-1], generator=generator).prev_sample
            )

    def gap(**changes):
        generator.manual_seed(1)
        ours = []
        last = score.generate(
            lambda x, level: ours.append(x) or predict(x, level),
            shape,
            noise=lambda shape: torch.randn(shape, generator=generator),
            **options | changes,
        )
        return abs(np.stack([*ours, last]) - np.stack(theirs)).max()

    # diffusers computes in single precision.
    assert gap() < 1e-4
    assert gap(variance="small") > 0.1 and gap(clip=None) > 1e-3
