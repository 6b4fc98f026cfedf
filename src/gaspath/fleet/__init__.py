"""The link between engines on board and a ground station. It needs the ``fleet`` extra."""

from typing import TYPE_CHECKING, Any

from gaspath.core.extras import require_extra
from gaspath.core.lazy import lazy_names

if TYPE_CHECKING:
    from gaspath.fleet.edge.agent import run_edge
    from gaspath.fleet.edge.options import EdgeOptions, EdgeSummary
    from gaspath.fleet.ground.life import refresh_life
    from gaspath.fleet.ground.overview import engine_view, fleet_view
    from gaspath.fleet.ground.pages import write_snapshot
    from gaspath.fleet.ground.publishing import publish
    from gaspath.fleet.ground.retraining import RetrainOptions, retrain
    from gaspath.fleet.ground.server import ServeOptions, serving
    from gaspath.fleet.ground.station import Station
    from gaspath.fleet.ground.stored import export

__all__ = [
    "EdgeOptions",
    "EdgeSummary",
    "RetrainOptions",
    "ServeOptions",
    "Station",
    "engine_view",
    "export",
    "fleet_view",
    "publish",
    "refresh_life",
    "retrain",
    "run_edge",
    "serving",
    "write_snapshot",
]
_find = lazy_names(
    __name__,
    {
        "EdgeOptions": "edge.options",
        "EdgeSummary": "edge.options",
        "RetrainOptions": "ground.retraining",
        "ServeOptions": "ground.server",
        "Station": "ground.station",
        "engine_view": "ground.overview",
        "export": "ground.stored",
        "fleet_view": "ground.overview",
        "publish": "ground.publishing",
        "refresh_life": "ground.life",
        "retrain": "ground.retraining",
        "run_edge": "edge.agent",
        "serving": "ground.server",
        "write_snapshot": "ground.pages",
    },
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        require_extra("fleet", "The fleet link")
    return _find(name)
