"""Engine state from the infrared spectra of a hot jet."""

from typing import TYPE_CHECKING

from gaspath.core.lazy import lazy_names

if TYPE_CHECKING:
    from gaspath.plume.calibration import calibrate, convert
    from gaspath.plume.comparison import compare
    from gaspath.plume.fitting import fit
    from gaspath.plume.model import StateModel
    from gaspath.plume.outcome import Fit
    from gaspath.plume.planck import brightness_temperature, radiance
    from gaspath.plume.reading import read_spectra
    from gaspath.plume.report import write_report
    from gaspath.plume.simulation import Campaign, simulate
    from gaspath.plume.spectra import Spectra

__all__ = [
    "Campaign",
    "Fit",
    "Spectra",
    "StateModel",
    "brightness_temperature",
    "calibrate",
    "compare",
    "convert",
    "fit",
    "radiance",
    "read_spectra",
    "simulate",
    "write_report",
]
__getattr__ = lazy_names(
    __name__,
    {
        "Campaign": "simulation",
        "Fit": "outcome",
        "Spectra": "spectra",
        "StateModel": "model",
        "brightness_temperature": "planck",
        "calibrate": "calibration",
        "compare": "comparison",
        "convert": "calibration",
        "fit": "fitting",
        "radiance": "planck",
        "read_spectra": "reading",
        "simulate": "simulation",
        "write_report": "report",
    },
)
