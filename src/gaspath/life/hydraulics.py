"""Pressure losses in a fuel line, in SI: the physics behind the clogging law and the simulated rig."""

import numpy as np

from gaspath.core.types import Array

Value = Array | float


def friction_factor(reynolds: Value, relative_roughness: Value) -> Array:
    """The Darcy friction factor of laminar, transitional or turbulent flow (Churchill, 1977)."""
    turbulent = (-2.457 * np.log((7 / reynolds) ** 0.9 + 0.27 * relative_roughness)) ** 16
    return np.asarray(8 * ((8 / reynolds) ** 12 + (turbulent + (37530 / reynolds) ** 16) ** -1.5) ** (1 / 12))


def reynolds_number(flow: Value, bore: Value, density: float, viscosity: float) -> Array:
    """For a volume flow in m³/s through a round bore in m, with a dynamic viscosity in Pa·s."""
    return np.asarray(4 * density * flow / (np.pi * bore * viscosity))


def _dynamic_pressure(flow: Value, bore: Value, density: float) -> Array:
    return np.asarray(density / 2 * (flow / (np.pi / 4 * bore**2)) ** 2)


def pipe_pressure_drop(flow: Value, bore: Value, length: float, friction: Value, density: float) -> Array:
    """Darcy-Weisbach: ``Δp = f·(L/D)·ρv²/2``, in Pa."""
    return friction * length / bore * _dynamic_pressure(flow, bore, density)


def valve_pressure_drop(
    flow: Value, bore: Value, open_share: Value, density: float, discharge: float = 0.61
) -> Array:
    """Bernoulli's drop in Pa into a valve's throat, of which ``open_share`` of the bore's area is free.

    The default discharge coefficient is that of a sharp-edged orifice.
    """
    return _dynamic_pressure(flow, bore, density) * (1 / open_share**2 - 1) / discharge**2


def pump_pressure(flow: Value, shutoff: float, free_flow: float, wear: Value) -> Array:
    """A centrifugal pump's rise in Pa. ``wear`` is the share of effective impeller speed lost."""
    return np.asarray(shutoff * ((1 - wear) ** 2 - (flow / free_flow) ** 2))
