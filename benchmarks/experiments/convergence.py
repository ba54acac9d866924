"""Xu and Huang's Figure 1: does the data term speed up the fall of E_s, and do coarser scales?"""

import numpy as np

from cleanplate.compute import open_device
from cleanplate.imaging.levels import measure_levels
from cleanplate.plate.baselines.lbp import paper_energy, smoothness_energy
from cleanplate.solvers.belief import best_labels, minimise
from experiments.footage import has_plate

suits = has_plate
ITERATIONS = (1, 2, 5, 10, 20, 50)
SETTINGS = {
    "λ = 0, 1 scale": (0, 1),
    "λ = 1, 1 scale": (1, 1),
    "λ = 0, 6 scales": (0, 6),
    "λ = 1, 6 scales": (1, 6),
}


def run(sequences, report):
    curves = {sequence.name: _curves(sequence.sample()) for sequence in sequences}
    means = dict(zip(SETTINGS, np.mean(list(curves.values()), axis=0), strict=True))
    unit = "E_s, % above the lowest reached"
    report.table(f"{unit}, by iterations a scale", ITERATIONS, means)
    at_five = {name: own[:, ITERATIONS.index(5)] for name, own in curves.items()}
    report.table(f"{unit}, after 5 iterations a scale", SETTINGS, at_five)
    report.plot("iterations a scale", unit, ITERATIONS, {"mean of the sequences": means})


def _curves(sample):
    device = open_device("cpu")
    frames, levels = device.put(sample), measure_levels(list(sample))

    def smoothness(data_weight, scales, iterations):
        energy = paper_energy(device, frames, levels, data_weight)
        labels = best_labels(device, energy, minimise(device, energy, scales, iterations))
        return smoothness_energy(device, frames, labels)

    energies = np.array([[smoothness(*it, count) for count in ITERATIONS] for it in SETTINGS.values()])
    return 100 * (energies / energies.min() - 1)
