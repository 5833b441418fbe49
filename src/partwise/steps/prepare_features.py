"""Set up a model's features from the training runs."""

from partwise.data.deriving import Features
from partwise.data.ensemble import Index
from partwise.features.preparing import prepared
from partwise.schema.flow import Flow


def run(index: Index, names: tuple[str, ...], flow: Flow, code: tuple[str, ...]) -> Features:
    """`code` has the fingerprints of the user's functions, and serves only the job's key."""
    return prepared(index, names, flow)
