"""Three generic engines. Each is of a real engine's class, and none is a model of that engine."""

from gaspath.engine.description import (
    Afterburner,
    Bleed,
    Burner,
    Compressor,
    Design,
    Engine,
    JetPipe,
    PowerTurbine,
    Shaft,
    Turbine,
)

BUILT_IN = {
    "turbojet": Engine(
        name="Generic small turbojet",
        design=Design(thrust=400.0, speed=85_000.0, T4=1_120.0, idle_speed=0.35),
        compressor=Compressor(pressure_ratio=4.0, efficiency=0.76),
        burner=Burner(efficiency=0.97),
        turbine=Turbine(efficiency=0.83),
    ),
    # The TWP220L gives 2,200 N on 190 kg/h of afterburner fuel, at turbine pressure ratios of 1.65-1.85.
    "afterburning": Engine(
        name="Generic afterburning turbojet of the 2,200 N class",
        design=Design(air_flow=2.91, speed=45_000.0, T4=1_230.0, idle_speed=0.5),
        compressor=Compressor(pressure_ratio=3.8, efficiency=0.8),
        turbine=Turbine(efficiency=0.87),
        jet_pipe=JetPipe(pressure_loss=0.05),
        afterburner=Afterburner(full_fuel_flow=0.0528),
    ),
    # The TV3-117's public figures: 1,640 kW, pressure ratio 9.4, 8.7 kg/s, 0.308 kg/kWh, 920-990 °C.
    "turboshaft": Engine(
        name="Generic free-turbine turboshaft of the 1,640 kW class",
        design=Design(shaft_power=1_640e3, speed=19_500.0, T4=1_230.0, idle_speed=0.68),
        compressor=Compressor(pressure_ratio=9.4, efficiency=0.82),
        bleed=Bleed(overboard=0.01, turbine_cooling=0.02, exit_cooling=0.02),
        turbine=Turbine(efficiency=0.875),
        shaft=Shaft(inertia=0.55),
        power_turbine=PowerTurbine(efficiency=0.89, speed=15_000.0, nozzle_pressure_ratio=1.05, inertia=2.3),
    ),
}
