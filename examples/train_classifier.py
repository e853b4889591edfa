"""Train a small neural network to tell the inside of a circle from the outside."""

import arrayns as xp

rng = xp.random.default_rng(0)
params = {
    "hidden": rng.normal(size=(2, 32)),
    "bias": rng.normal(size=32),
    "output": rng.normal(scale=0.1, size=32),
}


def sample(count):
    points = rng.uniform(-1.5, 1.5, (count, 2))
    return points, xp.sum(points**2, axis=1) < 1


def score(params, points):
    return xp.tanh(points @ params["hidden"] + params["bias"]) @ params["output"]


def loss(params, points, inside):
    scores = score(params, points)
    return xp.mean(xp.logaddexp(0, xp.where(inside, -scores, scores)))


@xp.jit(fullgraph=True)
def train_step(params):
    value, gradients = xp.value_and_grad(loss)(params, *sample(256))  # a new batch on each call
    for name in params:
        params[name] -= 0.5 * gradients[name]
    return value


for step in range(1501):
    value = train_step(params)
    if step % 500 == 0:
        print(f"step {step}: loss {value:.3f}")

points, inside = sample(10_000)
accuracy = float(xp.mean((score(params, points) > 0) == inside))
print(f"accuracy {accuracy:.1%}")
assert accuracy > 0.95
