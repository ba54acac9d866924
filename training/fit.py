"""The training loop."""

import math
import time
from argparse import Namespace
from concurrent.futures import Executor

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from training.examples import FEATURE_STEP, LABEL_STEP, WEIGHT_STEP
from training.model import Model
from training.optimiser import optimisers_of
from training.pool import Pool

_WARM_UP, _COOL_DOWN = 0.01, 0.7  # Shares of the steps.
_FIRST_SCENES, _LAST_SCENE_AT = 0.02, 0.85  # Shares of the scenes, and of the steps.
_OWNER = 0.3  # The least area of subjects, for that of their shadows.
_SUBJECT_WEIGHT, _SHADOW_WEIGHT, _DICE_WEIGHT, _DICE_CELLS = 1.7, 0.2, 0.25, 120


def loss_of(model: Model, features: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, and a Dice loss for each frame, under which small subjects count as much as large."""
    with torch.autocast("cuda", torch.bfloat16, enabled=features.is_cuda):
        logits = model((features * FEATURE_STEP).permute(0, 3, 1, 2))
    subject, shadow = logits.permute(0, 2, 3, 1).float().chunk(2, dim=3)
    wanted, shaded, weights = (
        it * step
        for it, step in zip(labels.chunk(3, dim=3), (LABEL_STEP, LABEL_STEP, WEIGHT_STEP), strict=True)
    )
    # A shadow whose subject is out of view looks just like a dark animal. The animal matters more.
    owned = wanted.sum(dim=(1, 2, 3), keepdim=True) > _OWNER * shaded.sum(dim=(1, 2, 3), keepdim=True)
    weights = weights * (1 - shaded * ~owned)
    entropy = cross_entropy(subject, wanted, weights * (1 + (_SUBJECT_WEIGHT - 1) * wanted))
    entropy = entropy + _SHADOW_WEIGHT * cross_entropy(shadow, shaded, weights)
    found = subject.sigmoid()
    shared, total = ((it * (weights > 0)).sum(dim=(1, 2, 3)) for it in (found * wanted, found + wanted))
    return entropy + _DICE_WEIGHT * (1 - (2 * shared + _DICE_CELLS) / (total + _DICE_CELLS)).mean()


def fit(options: Namespace, workers: Executor) -> None:
    torch.manual_seed(options.seed)
    pool, checkpoint = Pool(workers, options), options.folder / "checkpoint.pt"
    model = Model(pool.channels).to(options.device, memory_format=torch.channels_last)
    optimisers = optimisers_of(model)
    first, recipe = (
        0,
        {name: getattr(options, name) for name in ("seed", "scenes", "pool", "steps", "batch", "crop")},
    )
    stateful = model, *optimisers
    if checkpoint.exists():
        first, earlier, states = torch.load(checkpoint, options.device)
        if earlier != recipe:
            raise SystemExit(f"{checkpoint} is of a run with other options: {earlier}")
        for part, state in zip(stateful, states, strict=True):
            part.load_state_dict(state)

    # On a GPU, so small a network would mostly wait for its launches.
    compiled = torch.compile(loss_of, mode="reduce-overhead", disable=options.device == "cpu")
    total, started = torch.zeros((), device=options.device), time.monotonic()
    for step in range(first, options.steps):
        progress = (step + 1) / options.steps
        pool.fill(math.ceil(options.scenes * min(1, _FIRST_SCENES + progress / _LAST_SCENE_AT)))
        loss = compiled(model, *pool.batch(step))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        share = min(progress / _WARM_UP, 1, (1 - step / options.steps) / _COOL_DOWN)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = share * optimiser.defaults["lr"]
            optimiser.step()
            optimiser.zero_grad()
        total += loss.detach()
        if (step + 1) % options.every == 0 or step + 1 == options.steps:
            mean = total.item() / (step % options.every + 1)
            total.zero_()
            np.savez_compressed(options.output, **model.weights())
            torch.save(
                (step + 1, recipe, [it.state_dict() for it in stateful]),
                new := checkpoint.with_suffix(".new"),
            )
            new.replace(checkpoint)
            print(f"step {step + 1}: loss {mean:.4f}, {time.monotonic() - started:.0f} s", flush=True)
