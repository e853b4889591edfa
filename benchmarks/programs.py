"""Ordinary array programs, the same code for every library."""

import math
from typing import Any

from .harness import Case
from .libraries import write


def _normal_cdf(xp: Any, d: Any) -> Any:
    k = 1 / (1 + 0.2316419 * xp.abs(d))
    series = k * (
        0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
    )
    tail = xp.exp(-0.5 * d * d) * series / math.sqrt(2 * math.pi)
    return xp.where(d > 0, 1 - tail, tail)


def option_prices(xp: Any, spot: Any, strike: Any, years: Any) -> Any:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    return spot * _normal_cdf(xp, d1) - strike * xp.exp(-rate * years) * _normal_cdf(
        xp, d1 - spread
    )


def heat_stencil(xp: Any, start: Any) -> Any:
    u = xp.asarray(start, copy=True)
    for _ in range(10):
        mean = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
        u = write(u, (slice(1, -1), slice(1, -1)), mean)
    return u


def k_means(xp: Any, points: Any) -> Any:
    centres = points[:8, :]
    for _ in range(3):
        distances = xp.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=-1)
        members = xp.astype(xp.argmin(distances, axis=1)[:, None] == xp.arange(8), points.dtype)
        centres = (members.T @ points) / xp.sum(members, axis=0)[:, None]
    return centres


def softmax(xp: Any, x: Any) -> Any:
    weights = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    return weights / xp.sum(weights, axis=1, keepdims=True)


def column_statistics(xp: Any, x: Any) -> Any:
    return xp.mean(x, axis=0), xp.std(x, axis=0), xp.min(x, axis=0), xp.max(x, axis=0)


def layer_norm(xp: Any, x: Any, gain: Any) -> Any:
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred**2, axis=-1, keepdims=True) + 1e-5) * gain


def great_circle(xp: Any, latitude: Any, longitude: Any) -> Any:
    h = (
        xp.sin((latitude - 0.7) / 2) ** 2
        + math.cos(0.7) * xp.cos(latitude) * xp.sin(longitude / 2) ** 2
    )
    return 2 * 6371.0 * xp.asin(xp.sqrt(h))


def logistic_regression(xp: Any, x: Any, y: Any) -> Any:
    w = xp.zeros(x.shape[1], dtype=x.dtype)
    for _ in range(5):
        w = w - 0.5 * (x.T @ (1 / (1 + xp.exp(-(x @ w))) - y)) / x.shape[0]
    return w


def gravity(xp: Any, places: Any) -> Any:
    offsets = places[None, :, :] - places[:, None, :]
    squares = xp.sum(offsets**2, axis=-1) + 0.01
    return xp.sum(offsets / (squares * xp.sqrt(squares))[:, :, None], axis=1)


def rosenbrock(xp: Any, x: Any) -> Any:
    return xp.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def adam_step(xp: Any, w: Any, g: Any, m: Any, v: Any) -> Any:
    m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
    return w - 1e-3 * m / (xp.sqrt(v) + 1e-8), m, v


CASES = [
    Case("option prices 4M", option_prices, lambda r: list(r.uniform(0.5, 2, (3, 4_000_000)))),
    Case("heat stencil 2000x2000", heat_stencil, lambda r: [r.random((2000, 2000))]),
    Case("k-means 250000x8", k_means, lambda r: [r.normal(size=(250_000, 8))]),
    Case("softmax 10000x1000 f32", softmax, lambda r: [r.random((10_000, 1000), "f4")]),
    Case("column statistics 1Mx20", column_statistics, lambda r: [r.random((1_000_000, 20))]),
    Case(
        "layer norm 8192x768 f32",
        layer_norm,
        lambda r: [r.random((8192, 768), "f4"), r.random(768, "f4")],
    ),
    Case("great circle 3M", great_circle, lambda r: list(r.uniform(-1.5, 1.5, (2, 3_000_000)))),
    Case(
        "logistic regression 500000x16",
        logistic_regression,
        lambda r: [r.normal(size=(500_000, 16)), r.random(500_000)],
    ),
    Case("gravity 1000x1000x3", gravity, lambda r: [r.normal(size=(1000, 3))]),
    Case("rosenbrock 20M", rosenbrock, lambda r: [r.random(20_000_000)]),
    Case("adam step 5M f32", adam_step, lambda r: list(r.random((4, 5_000_000), "f4"))),
]
