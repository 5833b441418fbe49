"""A model's `features`, set up from each group's training runs."""

from collections.abc import Sequence

from partwise.data.derived import Feature
from partwise.data.ensemble import Ensemble, Group, Index
from partwise.data.tiles import spread_evenly
from partwise.errors import PartwiseError, listing
from partwise.features.flow.from_cases import checked_cases, flow_of_cases
from partwise.features.flow.from_config import flow_of_config
from partwise.schema.flow import Flow
from partwise.surrogate.own_features import OwnFeature

_LOOKED_AT = 8


def prepared(index: Index, names: Sequence[str], flow: Flow) -> dict[str, tuple[Feature, ...]]:
    """By group."""
    ensemble = index.ensemble

    def feature(name: str, group: Group) -> Feature:
        if name != "flow":
            return OwnFeature.of(name, ensemble, int(group.train[0]))
        return (flow_of_config if flow.permeability else flow_of_cases)(ensemble, group, flow)

    found = {k: tuple(feature(name, own) for name in names) for k, own in index.groups.items()}
    fields = {name for own in found.values() for each in own for name in each.grids}
    if taken := fields & index.dataset.variables.keys():
        raise PartwiseError(
            f"{listing(taken)} names both a feature and a variable.\nRename the function."
        )
    return found


def suggested(ensemble: Ensemble) -> list[str]:
    """The features that need no settings for these runs and inputs, by a look at a few runs."""
    runs = spread_evenly(len(ensemble.labels), _LOOKED_AT)
    try:
        checked_cases(ensemble, Group(runs, runs[:0], runs))
    except PartwiseError:
        return []
    return ["flow"]
