import graphlib
import re
from collections import defaultdict
from pathlib import Path

import partwise

PACKAGE = Path(partwise.__file__).parent


def imports():
    """For each module, the others that it imports, at its top or later."""
    return {
        ".".join(file.relative_to(PACKAGE).with_suffix("").parts): re.findall(
            r"^\s*from partwise\.([\w.]+) import", file.read_text(), re.MULTILINE
        )
        for file in PACKAGE.rglob("*.py")
    }


def test_imports_between_packages_point_one_way():
    graph = defaultdict(set)
    for module, used in imports().items():
        package = module.partition(".")[0]
        graph[package] |= {own.partition(".")[0] for own in used} - {package}
    order = [*graphlib.TopologicalSorter(graph).static_order()]
    assert order.index("data") < order.index("surrogate") < order.index("steps")


def test_one_module_knows_of_the_flow_physics():
    users = {
        module
        for module, used in imports().items()
        if any(own.startswith("features.flow") for own in used)
    }
    assert {own for own in users if not own.startswith("features.flow")} == {"features.preparing"}
