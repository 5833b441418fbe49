"""Measure the time and memory of each group's KLEs."""

from partwise.data.ensemble import Index
from partwise.papers.kl_dnn.costs import GroupCosts, group_costs
from partwise.schema.model import InputBasis, OutputBasis
from partwise.workflow.job import ByGroup


def run(
    index: Index, bases: ByGroup[tuple[InputBasis, dict[str, OutputBasis]]], seed: int
) -> dict[str, GroupCosts]:
    return {
        label: group_costs(index, label, *own, seed) for label, own in bases.resolved(index).items()
    }
