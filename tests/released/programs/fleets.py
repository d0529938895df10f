from acres_env.envs import make_fleet

fleet = make_fleet("Acres/Harvest-v0", vehicles=3, world="tile", max_episode_steps=200)
observations, infos = fleet.reset(seed=0)
while fleet.agents:
    actions = {agent: fleet.action_space(agent).sample() for agent in fleet.agents}
    observations, rewards, terminations, truncations, infos = fleet.step(actions)
print({agent: round(info["crushed_m2"]) for agent, info in infos.items()})

from stable_baselines3 import PPO

from acres_env.envs import make_sb3

venv = make_sb3("Acres/Harvest-v0", num_envs=16, vehicles=3, rewards="shared", world="tile")
model = PPO("MlpPolicy", venv, n_steps=32, batch_size=512).learn(3000)

observations, infos = fleet.reset(seed=1)
fleet.step({agent: model.predict(seen)[0] for agent, seen in observations.items()})

from acres_env.policies.actors import make_actor

planner = make_actor("planner", fleet.simulation)
observations, infos = fleet.reset(seed=2)
while fleet.agents:
    actions = planner(fleet.state().reshape(3, -1))
    *_, infos = fleet.step(dict(zip(fleet.agents, actions)))
print(f"{infos['vehicle_0']['done_share']:.0%} harvested in {infos['vehicle_0']['time_s']:.0f} s")
