from acres_env.policies.evaluation import evaluate
from acres_env.policies.training import train

recipe = {"num_envs": 64, "validations": 1, "validation_fields": 2}
run = train("scout", world="tile", steps=4096, recipe=recipe)
print(evaluate("scout", run, world="tile").metrics()["success"])
