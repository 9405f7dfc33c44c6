"""Running the study, and taking it up again where it stopped."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from evidence_core import InputError, PathLike, plain
from evidence_fire_debris.ensemble.assessment import assess
from evidence_fire_debris.ensemble.prediction import predict
from evidence_fire_debris.ensemble.settings import LEARNERS, Settings
from evidence_fire_debris.ensemble.trained import Ensemble
from evidence_fire_debris.learners import Cost, Svm, require_room
from evidence_fire_debris.learners.svm_members import SvmMembers
from evidence_fire_debris.spectra.provenance import casework_marks, content_hash
from evidence_fire_debris.spectra.reading import Labels, SpectraSource
from evidence_fire_debris.spectra.tables import Spectra
from evidence_fire_debris.study.choices import forest_size_table, ion_table
from evidence_fire_debris.study.series import run_series
from evidence_fire_debris.study.tables import study_tables
from evidence_fire_debris.study.trials import Trial, checkpoint_name, load_trial, save_trial
from evidence_fire_debris.training.fitting import (
    Running,
    components_of,
    cost_of,
    fit_members,
    outlier_check_of,
)
from evidence_fire_debris.training.material import Material, prepare
from evidence_fire_debris.training.validating import validated

PAPER_SIZES = (100, 200, 1_000, 2_000, 20_000, 60_000)
# The paper shows its decision and its hull for forests on this many rows.
FEATURED_SIZE = 2_000
# For progress: the trials' share of the work. The rest is the forest that is grown larger.
TRIALS_SHARE = 0.95


@attrs.frozen(kw_only=True)
class Plan:
    """Which ensembles to train. `settings` gives all but their learner and size.

    They are always calibrated on familiar substrates, which is the paper's protocol.

    With no `sizes`, they are those of the paper's that the training table reaches. Every learner
    gets every size, unless `max_svm_size` stops the SVMs sooner; the paper's stop at 20,000 rows.
    """

    learners: Sequence[str] = LEARNERS
    sizes: Sequence[int] | None = None
    max_svm_size: int | None = None
    settings: Settings = attrs.field(factory=Settings)

    def trials(self, rows: int) -> list[Settings]:
        """The settings of each trial, for a training table of this many rows."""
        sizes = self.sizes or [size for size in PAPER_SIZES if size <= rows] or [rows // 2 * 2]
        svm_limit = self.max_svm_size or max(sizes)
        trials = [
            attrs.evolve(self.settings, learner=learner, size=size, calibrate_on="familiar")
            for learner in dict.fromkeys(self.learners)
            for size in sorted(set(sizes))
            if learner != "svm" or size <= svm_limit
        ]
        if not trials:
            raise InputError("these learners and sizes leave no ensemble to train")
        return trials


@attrs.frozen(eq=False)
class Study:
    """`featured` is the trial whose decision, hull and series the report shows."""

    material: Material
    validation: Spectra
    trials: Sequence[Trial]
    featured: Trial
    tables: Mapping[str, pd.DataFrame]

    @property
    def marks(self) -> tuple[str, ...]:
        return casework_marks(self.material.training_data, self.material.validation_data)


def study(
    training: SpectraSource,
    validation: SpectraSource,
    plan: Plan | None = None,
    *,
    labels: Labels | None = None,
    running: Running | None = None,
    checkpoints: PathLike | None = None,
) -> Study:
    """Train and validate every ensemble of the plan, and give the paper's tables.

    Each finished trial is saved in the folder `checkpoints`, and is not run again.
    """
    plan, running = plan or Plan(), running or Running()
    material = prepare(training, validation, plan.settings, labels or Labels())
    assert material.validation is not None
    wanted = plan.trials(len(material.training))
    featured = min(wanted, key=_distance_from_featured)
    hashes = [content_hash(material.training), content_hash(material.validation)]
    paths = {s: Path(checkpoints, checkpoint_name(s, hashes)) for s in wanted if checkpoints}

    done = {s: trial for s, path in paths.items() if (trial := load_trial(path, s))}
    if featured in done and done[featured].series is None:
        del done[featured]
    if remaining := [settings for settings in wanted if settings not in done]:
        ends = np.cumsum([0, *_checked_seconds(material, remaining, running)])
        outliers = outlier_check_of(material, plan.settings)
        components = components_of(material, outliers)
        searched: dict[str, Svm] = {}  # The search finds the same C and sigma at every size.
        for settings, span in zip(remaining, pairwise(TRIALS_SHARE * ends / ends[-1]), strict=True):
            known = attrs.evolve(settings, learner=searched.get(settings.learner, settings.learner))
            ensemble = fit_members(material, outliers, components, known, running.during(*span))
            if isinstance(ensemble.members, SvmMembers):
                searched[settings.learner] = Svm(*ensemble.members.settings.tolist())
            ensemble = attrs.evolve(ensemble, settings=settings)
            done[settings] = _trial(ensemble, material, running.jobs, settings == featured)
            if checkpoints:
                save_trial(done[settings], paths[settings])

    trials = [done[settings] for settings in wanted]
    tables = study_tables(trials, material.validation)
    tables["table1_ions"] = ion_table(material, plan.settings)
    tables["forest_size"] = forest_size_table(material, wanted, running.during(TRIALS_SHARE, 1))
    tables["series"] = pd.DataFrame(done[featured].series)
    return Study(material, material.validation, trials, done[featured], tables)


def _distance_from_featured(settings: Settings) -> tuple[int, int]:
    return ("rf", "svm", "lda").index(settings.learner), abs((settings.size or 0) - FEATURED_SIZE)


def _checked_seconds(
    material: Material, trials: Sequence[Settings], running: Running
) -> list[float]:
    """About how long each trial will take, with a moment for its validation."""
    searching = next((settings for settings in trials if settings.learner == "svm"), None)
    each = [one if one is searching else attrs.evolve(one, svm_search=False) for one in trials]
    costs = [cost_of(material, settings, running.jobs) for settings in each]
    # One ensemble is in memory at a time, and none is saved: only its answers are.
    answers = 8 * len(material.validation or ()) * sum(settings.members for settings in trials)
    total = Cost(sum(c.seconds for c in costs), max(c.memory_bytes for c in costs), answers)
    require_room(total)
    if running.announce:
        running.announce(total)
    return [cost.seconds + 0.5 for cost in costs]


def _trial(ensemble: Ensemble, material: Material, jobs: int | None, featured: bool) -> Trial:
    assert material.validation is not None
    assessment = assess(ensemble, material.validation, jobs=jobs)
    ensemble = validated(ensemble, material, assessment)
    series = None
    if featured:
        answer = partial(predict, ensemble, jobs=jobs)
        series = plain(run_series(material.validation, answer).to_dict("list"))
    return Trial(
        ensemble.settings,
        assessment.opinions,
        assessment.answered,
        ensemble.calibration,
        ensemble.validation or {},
        series,
    )
