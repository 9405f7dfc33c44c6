"""LRs on simulated debris that has lost its faint ions, and with repeat runs as comparisons.

The trials are those of fire_unfamiliar.py. The checks were designed on seeds 1 and 2.
"""

import argparse

import attrs
import numpy as np
import pandas as pd

from evidence_fire_debris import Settings, train
from evidence_fire_debris.ensemble.assessment import assess
from evidence_fire_debris.ensemble.controls import Controls
from evidence_fire_debris.spectra.tables import scale_to_base_peak
from fire_unfamiliar import families, left_out


def cut(spectra, share):
    """Without the ions under this share of the base peak."""
    scaled = scale_to_base_peak(spectra.intensities)
    return attrs.evolve(spectra, intensities=np.where(scaled < share, 0, scaled))


def trial(family, seed):
    tables, scenes = left_out(*family, seed)
    checked = train(*tables, Settings(members=20, trees=30, mtry=5, seed=seed))
    unchecked = attrs.evolve(checked, outliers=attrs.evolve(checked.outliers, validated_loss=1e9))
    rng = np.random.default_rng(seed)
    for debris, three, _ in scenes:
        one, thrice = three.take([0]), three.take([0, 0, 0])
        noisy = thrice.intensities * rng.lognormal(0, 0.05, thrice.intensities.shape)
        ways = {
            "three comparisons": (debris, three),
            "three runs of one comparison": (debris, attrs.evolve(thrice, intensities=noisy)),
        }
        for share in (0, 0.003, 0.01, 0.03):
            ways[f"cut at {share:.1%}, no comparison"] = cut(debris, share), None
            ways[f"cut at {share:.1%}, one comparison"] = cut(debris, share), one
        ways["one comparison, itself cut at 3%"] = debris, cut(one, 0.03)
        for way, (spectra, comparisons) in ways.items():
            for check, ensemble in (("off", unchecked), ("on", checked)):
                log10_lr = assess(ensemble, spectra, Controls(comparisons)).log10_lr
                yield pd.DataFrame(
                    {"way": way, "check": check, "label": debris.labels, "lr": 10**log10_lr}
                )


def measures(rows):
    lr, liquid = rows["lr"], rows["label"]
    shares = {
        "withheld": lr.isna(),
        "liquid, LR<=1/2": lr[liquid] <= 0.5,
        "none, LR>=2": lr[~liquid] >= 2,
        "none, LR>=10": lr[~liquid] >= 10,
        "liquid, LR>=10": lr[liquid] >= 10,
    }
    return pd.Series({name: 100 * x.mean() for name, x in shares.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[301, 302])
    seeds = parser.parse_args().seeds
    rows = pd.concat(x for seed in seeds for family in families() for x in trial(family, seed))
    print(rows.groupby(["way", "check"], sort=False).apply(measures).round(1).to_string())


if __name__ == "__main__":
    main()
