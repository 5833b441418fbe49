"""Test runs, training runs and folds, all decided by a hash of each run's label."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from partwise.data.ensemble import Ensemble, Group
from partwise.data.labels import natural, or_exclude
from partwise.data.twins import find_twins
from partwise.errors import PartwiseError, listing
from partwise.schema.dataset import Dataset

FOLDS = 8
FEWEST_RUNS = 3  # a fold must be left with two runs to have any variance


def split_runs(
    ensemble: Ensemble, dataset: Dataset, seed: int, train_runs: int | None = None
) -> dict[str, Group]:
    """Each group's runs. Runs with one label stay on one side, and they and copies in one fold."""
    labels, values = np.array(ensemble.labels), np.array(ensemble.groups)
    names = sorted(set(ensemble.groups), key=natural)
    members = {name: _ranked(labels[values == name], seed, "test") for name in names}
    tested = _test_labels(ensemble, members, dataset.test, dataset.exclude)

    pools = [_ranked(set(members[name]) - tested, seed, "train") for name in names]
    if train_runs is not None:
        if train_runs > (available := sum(map(len, pools))):
            raise PartwiseError(
                f"{ensemble.files[0]}: train_runs is {train_runs}, and only {available} runs are "
                "not test runs.\nLower train_runs or test."
            )
        counts = _apportioned(train_runs, [len(pool) for pool in pools])
        pools = [pool[:count] for pool, count in zip(pools, counts, strict=True)]

    groups = {}
    for name, pool in zip(names, pools, strict=True):
        if len(pool) < FEWEST_RUNS:
            whose = f"{dataset.group_by} = {name}" if dataset.group_by else "the ensemble"
            remedy = "Add runs or lower test" + ", or drop group_by" * bool(dataset.group_by)
            if (runs := int((values == name).sum())) > len(members[name]):
                remedy = (
                    f"Its {runs} runs share the labels {listing(sorted(members[name]))}: give each "
                    f"its own in the coordinate {ensemble.sample_dim}, or write * for {{sample}}"
                )
            raise PartwiseError(
                f"{ensemble.files[0]}: {whose} has {len(pool)} training runs with different "
                f"labels, and a model needs {FEWEST_RUNS}.\n{remedy}."
            )
        fold_of = {label: place % FOLDS for place, label in enumerate(pool)}
        train = np.flatnonzero((values == name) & np.isin(labels, pool))
        test = np.flatnonzero((values == name) & np.isin(labels, list(tested)))
        groups[name] = Group(train, test, np.array([fold_of[label] for label in labels[train]]))
    twins = [own for own in find_twins(ensemble) if len(set(labels[own])) > 1]
    _check_twins(ensemble, dataset, groups.values(), twins)
    return {name: _folded_together(group, labels, twins) for name, group in groups.items()}


def _check_twins(
    ensemble: Ensemble, dataset: Dataset, groups: Iterable[Group], twins: list[list[int]]
) -> None:
    """Copies do not move the split itself, which would then depend on the choice of variables."""
    sides = [(set(group.train.tolist()), set(group.test.tolist())) for group in groups]
    across = [
        own for own in twins if any(train & {*own} and test & {*own} for train, test in sides)
    ]
    if not across:
        return
    labels = [[ensemble.labels[run] for run in own] for own in across]
    lines = (
        f"{ensemble.files[own[0]]}: {ensemble.sample_dim} {listing(names)} are the same run."
        for own, names in zip(across, labels, strict=True)
    )
    # With a share or a count, leaving runs out draws other test runs, so all copies must go.
    listed = set(dataset.test) if isinstance(dataset.test, tuple) else None
    copies = [ensemble.labels[run] for own in twins for run in own[1:]]
    copies = (
        copies if listed is None else [name for own in labels for name in own if name in listed]
    )
    raise PartwiseError(
        f"{listing(lines, 20, chr(10))}\nA test run must be new to the model. Choose other test "
        f"runs, {or_exclude(dataset.exclude, copies)}"
    )


def _folded_together(group: Group, labels: np.ndarray, twins: list[list[int]]) -> Group:
    folds = group.folds.copy()
    for own in twins:
        if (members := np.isin(labels[group.train], labels[own])).any():
            folds[members] = folds[members][0]
    # A design with few distinct runs keeps its folds: validation needs several.
    return replace(group, folds=folds) if len(set(folds)) >= FEWEST_RUNS else group


def _ranked(labels: Iterable[str], seed: int, purpose: str) -> list[str]:
    def rank(label: str) -> bytes:
        return hashlib.sha256(f"{seed} {purpose} {label}".encode()).digest()

    return sorted(set(map(str, labels)), key=rank)


def _test_labels(
    ensemble: Ensemble,
    members: dict[str, list[str]],
    test: float | tuple[str, ...],
    excluded: Iterable[str],
) -> set[str]:
    if isinstance(test, tuple):
        if unknown := sorted(set(test) - {*ensemble.labels, *excluded}, key=natural):
            raise PartwiseError(
                f"{ensemble.files[0]}: test names {listing(unknown)}, which no run is labelled.\n"
                f"The labels are {listing(ensemble.labels)}. Quote those with leading zeros."
            )
        return set(test)
    sizes = [len(labels) for labels in members.values()]
    total = max(1, round(test * sum(sizes))) if 0 < test < 1 else int(test)
    counts = _apportioned(min(total, sum(sizes)), sizes)
    return {
        label for labels, n in zip(members.values(), counts, strict=True) for label in labels[:n]
    }


def _apportioned(total: int, sizes: list[int]) -> list[int]:
    """Share out `total` by Sainte-Lague's rule, under which no share falls as the total rises."""
    quotients = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in sizes])
    owners = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(quotients, kind="stable")]
    return np.bincount(owners[:total], minlength=len(sizes)).tolist()
