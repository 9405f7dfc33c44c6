"""What the commands print. It is rendered from plain data, and computes nothing."""

from collections.abc import Mapping
from typing import Any

from evidence_core.document import Block, blocks_from


def training_blocks(summary: Mapping[str, Any]) -> list[Block]:
    """An ensemble's description, with its results under the key `validation`."""
    return blocks_from("evidence_fire_debris/training.jinja", ensemble=summary)


def prediction_blocks(summary: Mapping[str, Any]) -> list[Block]:
    return blocks_from("evidence_fire_debris/prediction.jinja", **summary)
