"""An evaluation's result in a few words, for tables and messages."""

from evidence_core.results.evaluation import RecordedEvaluation


def stated_lr(evaluation: RecordedEvaluation) -> str:
    """The LR as it is stated, but never turned over: "about 620", "about 1/620"."""
    stated, log10_lr = evaluation["stated"], evaluation["log10_lr"]
    if stated is None or log10_lr is None:
        return "withheld" if evaluation["withheld"] else "none: an exclusion"
    if log10_lr >= 0 or stated == "about 1":
        return stated
    if stated == "more than a billion":
        return "less than one in a billion"
    words, _, figure = stated.replace("just over", "just under").rpartition(" ")
    return f"{words} {figure}" if figure == "1" else f"{words} 1/{figure}"


def result_in_words(evaluation: RecordedEvaluation) -> str:
    side, verbal = evaluation["supports"], evaluation["verbal"]
    if side is None:
        return "no LR (withheld)"
    whom = "neither side" if side == "neither" else f"the {side}"
    if evaluation["log10_lr"] is None:
        return f"an exclusion, for {whom}"
    return f"an LR of {stated_lr(evaluation)}, for {whom} ({verbal})"
