"""The plugin tutorial's model for a whole DNA profile. It is a lesson, and not for casework."""

import numpy as np
from profile_inputs import FREQUENCY, RELATION, SHARED, Inputs, genotypes

import evidence_core as ec
from evidence_core import document

OTHERS = {"unrelated": "an unrelated person", "parent": "a parent", "sibling": "a sibling"}
BOTH, YES_OR_NO = ("trace", "suspect"), ec.Domain(0, 1, whole=True)
LEAST_COUNT = 5


def match_probability(q):
    """That the other person has the suspect's genotype, with the shape (cases, loci).

    They share none, one or both of the suspect's alleles by descent, and draw the rest. After k of
    the n alleles seen were of one kind, the chance of drawing that kind is
    (k theta + (1 - theta) p) / (1 + (n - 1) theta).
    """
    theta, twice = q.theta[:, None], q.homozygous == 1
    first, second = (theta + (1 - theta) * q.frequency[:, :, side] for side in (0, 1))
    one_draw = np.where(twice, first + theta, (first + second) / 2) / (1 + theta)
    two_draws = np.where(twice, (first + theta) * (first + 2 * theta), 2 * first * second)
    two_draws = two_draws / ((1 + theta) * (1 + 2 * theta))
    shared = np.array(list(SHARED.values()))[RELATION.positions(q.relation)]  # (cases, 3)
    return shared[:, [0]] * two_draws.clip(max=1) + shared[:, [1]] * one_draw + shared[:, [2]]


class Profile(ec.Model):
    name, version, level = "dna.profile", "1", "source"
    title = "A DNA profile from one contributor"
    prosecution = "the DNA came from the suspect"
    defence = "the DNA came from another person"
    references = ["Balding and Nichols (1994), Forensic Science International 64."]
    assumptions = ["The trace has one contributor, and no allele was missed or mistyped."]
    limits = ["The loci are taken to be inherited independently."]
    inputs = Inputs
    reduced = {
        "frequency": ec.Quantity(
            "frequencies of the suspect's alleles", FREQUENCY, depends_on=BOTH
        ),
        "homozygous": ec.Quantity("1 where those two are alike", YES_OR_NO, depends_on=BOTH),
        "matches": ec.Quantity("1 where the trace has them too", YES_OR_NO, depends_on=BOTH),
    }
    example = {
        "trace": "trace.csv",
        "suspect": "suspect.csv",
        "theta": 0.01,
        "counts": "counts.csv",
    }

    def write_example_files(self, folder):
        for name in ("trace.csv", "suspect.csv"):
            (folder / name).write_text("locus,first,second\nA,7,9.3\nB,12,12\nC,20,21\n")
        rows = "A,7,40\nA,9.3,120\nA,8,240\nB,12,100\nB,13,300\nC,20,80\nC,21,60\nC,22,260\n"
        (folder / "counts.csv").write_text("locus,allele,count\n" + rows)

    def fit(self, settings):
        """The survey, as {locus: {allele: count}}."""
        table, survey = settings["counts"], {}
        counts = table.numbers("count")
        table.refuse(~ec.POSITIVE_COUNT.contains(counts), "count", "is not a count above 0")
        for locus, allele, n in zip(
            table.labels("locus"), table.labels("allele"), counts, strict=True
        ):
            alleles = survey.setdefault(locus, {})
            alleles[allele] = alleles.get(allele, 0) + n
        return survey

    def prepare(self, inputs, fitted):
        trace, suspect = genotypes(inputs.trace), genotypes(inputs.suspect)
        if lacking := [locus for locus in trace if locus not in suspect or locus not in fitted]:
            raise ec.InputError(f"the suspect's profile or the survey lacks {ec.listed(lacking)}")

        def frequency(locus, allele):
            seen = max(fitted[locus].get(allele, 0), LEAST_COUNT)  # an unseen allele is only rare
            return min(seen / sum(fitted[locus].values()), 1)

        return ec.Reduction(
            quantities={
                "frequency": [[frequency(locus, a) for a in suspect[locus]] for locus in trace],
                "homozygous": [len(set(suspect[locus])) == 1 for locus in trace],
                "matches": [trace[locus] == suspect[locus] for locus in trace],
            },
            details={"loci": list(trace)},
            defence=f"the DNA came from {OTHERS[inputs.relation]}",
        )

    def compute(self, q, fitted):
        chance, differs = match_probability(q), (q.matches == 0).any(axis=1)
        return ec.Outcome(
            np.where(differs, -np.inf, -np.log10(chance).sum(axis=1)),
            excluded={"the trace and the suspect differ at a locus": differs},
            terms={"match probability": chance},
        )

    def factors(self, case):
        """Besides theta, the audit varies the frequencies: the survey is of another population."""
        size = case.quantities.frequency[0].size
        own = ec.Factor(
            "frequency", "assumption", ec.LogNormal(1.2), domain=FREQUENCY, dimensions=size
        )
        return [*super().factors(case), own]

    def specifications(self, case):
        if case.inputs.theta < 0.03:
            yield ec.Specification("a shared ancestry of 0.03", {"theta": 0.03})

    def resampled(self, case, rng):
        """Another survey of the same size."""
        survey = {}
        for locus, alleles in case.fitted.items():
            counts = np.array(list(alleles.values()))
            drawn = rng.multinomial(counts.sum(), counts / counts.sum())
            survey[locus] = dict(zip(alleles, drawn, strict=True))
        return ec.Specification("the survey drawn again", fitted=survey)

    def simulate(self, rng, size, prosecution, case):
        """Whether a trace matches this suspect at each locus, with the shape (size, loci)."""
        chance = match_probability(case.quantities)
        return {"matches": rng.random((size, chance.shape[1])) < (1 if prosecution else chance)}

    def section(self, evaluation):
        loci, chances = evaluation["details"]["loci"], evaluation["terms"]["match probability"]
        matches = evaluation["quantities"]["matches"]

        def draw(canvas):
            axes = canvas.subplots()
            axes.bar(loci, chances, color=document.DARK)
            axes.set(xlabel="Locus", ylabel="Probability of a match")

        rows = [
            [a, "yes" if b else "no", f"{c:.3g}"]
            for a, b, c in zip(loci, matches, chances, strict=True)
        ]
        return [
            document.Heading("The loci"),
            document.Table(["Locus", "The trace matches", "Another person would match"], rows),
            document.figure(draw, "How often the other person would match.", size=(6.3, 2.0)),
        ]
