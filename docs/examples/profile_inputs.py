"""The inputs of the plugin tutorial's model for a whole DNA profile."""

import attrs
import numpy as np

import evidence_core as ec

# The probabilities that the other person shares 0, 1 or 2 alleles with the suspect by descent.
SHARED = {"unrelated": [1, 0, 0], "parent": [0, 1, 0], "sibling": [0.25, 0.5, 0.25]}
RELATION = ec.Choice(*SHARED)
PROFILE = ec.Rows(("locus", "first", "second"))
FREQUENCY = ec.Domain(1e-6, 1)


@attrs.frozen
class Inputs:
    trace: ec.Table = ec.measurement("the trace's alleles at each locus", PROFILE)
    suspect: ec.Table = ec.measurement("the suspect's alleles at each locus", PROFILE)
    relation: str = ec.assumption("how the other person is related", RELATION, default="unrelated")
    theta: float = ec.assumption("shared ancestry", ec.Domain(0, 0.2), ec.Normal(0.005))
    counts: ec.Table = ec.setting(
        "allele counts in a survey", ec.Rows(("locus", "allele", "count"))
    )


def genotypes(table):
    """Each locus with its two alleles, in order. Alleles are names: 9.3 is not a measurement."""
    loci = table.labels("locus").tolist()
    table.refuse(np.array([loci.count(each) > 1 for each in loci]), "locus", "is given twice")
    pairs = zip(table.labels("first"), table.labels("second"), strict=True)
    return {locus: sorted(pair) for locus, pair in zip(loci, pairs, strict=True)}
