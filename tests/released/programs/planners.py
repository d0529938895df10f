from acres_env.envs.records import STEP_UNENDED
from acres_env.envs.simulation import Simulation
from acres_env.policies.planning import Planner, lower_bound_s

simulation = Simulation("scout", 4, world="tile")
outputs = simulation.begin(seeds=0)
planner, bound_s = Planner(simulation), lower_bound_s(simulation)
while not simulation.episodes["over"].all():
    simulation.run(STEP_UNENDED, planner.act().astype(float), outputs)
print(outputs.reports["time_s"], bound_s.round())
