"""Solve a heat-conduction problem by conjugate gradients, stopping on convergence."""

import numpy as np

import arrayns as xp


def conduct(u):
    """Apply the five-point Laplacian, with the edges held at zero."""
    flow = 4 * u
    flow[1:] -= u[:-1]
    flow[:-1] -= u[1:]
    flow[:, 1:] -= u[:, :-1]
    flow[:, :-1] -= u[:, 1:]
    return flow


@xp.jit(fullgraph=True)
def solve(heat):
    # A Python `while` works too, but is recorded anew for each number of steps.
    def step(state):
        u, residual, direction, size, steps = state
        flow = conduct(direction)
        length = size / xp.sum(direction * flow)
        residual = residual - length * flow
        new_size = xp.sum(residual**2)
        return (
            u + length * direction,
            residual,
            residual + new_size / size * direction,
            new_size,
            steps + 1,
        )

    size = xp.sum(heat**2)
    start = (xp.zeros_like(heat), heat, heat, size, 0)
    u, *_, steps = xp.while_loop(lambda state: state[3] > 1e-20 * size, step, start)
    return u, steps


for spot in (8, 32):
    heat = xp.zeros((64, 64))
    heat[spot, spot] = 1
    u, steps = solve(heat)
    np.testing.assert_allclose(conduct(np.array(u)), heat, atol=1e-9)
    print(f"source at {spot}: peak {xp.max(u):.4f} after {steps} steps")
