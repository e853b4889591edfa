"""Every public function, swept by one table of calls."""

import inspect

import jax
import numpy as np
import pytest

import arrayns as xp
from calls import CALLS, DATA_DEPENDENT, FUNCTIONS, arguments, assert_matches, evaluate, leaves
from helpers import A

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def test_every_function_has_a_signature_and_a_docstring():
    for name, function in FUNCTIONS.items():
        assert inspect.signature(function) is not None and function.__doc__, name


@pytest.mark.parametrize("name", CALLS)
def test_it_matches_numpy_and_stays_on_its_device(run, name):
    found = run(lambda *arrays: evaluate(name, arrays), *arguments(name, device="cpu:1"))
    assert_matches(found, name)
    assert {x.device for x in leaves(found)} == {xp.Device("cpu:1")}


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("name", [name for name in CALLS if name not in DATA_DEPENDENT])
def test_it_works_under_jaxs_transforms(name, x64):
    arrays = arguments(name)

    def function(*arrays):
        return evaluate(name, arrays)

    def loss(first):
        return sum(xp.sum(xp.abs(x) * 1.0) for x in leaves(function(first, *arrays[1:]))).to_jax()

    with jax.enable_x64(x64):
        batched = jax.jit(jax.vmap(function))(*(xp.stack([x, x]) for x in arrays))
        assert_matches([x[1] for x in leaves(batched)], name)
        if arrays[0].dtype == xp.float64 and name not in ("linalg.eig", "nextafter"):
            assert jax.jit(jax.grad(loss))(arrays[0]).dtype == xp.float64


@pytest.mark.parametrize("name", CALLS)
def test_bad_input_is_refused_by_name(name):
    arrays = arguments(name)
    attempts = [["text", *arrays[1:]], [*arrays[:-1], object()]]
    if len(arrays) > 1:
        attempts.append([arrays[0].to_device("cpu:1"), *(x.to_device("cpu:2") for x in arrays[1:])])
    keywords = [{}] * len(attempts)
    parameters = inspect.signature(FUNCTIONS[name]).parameters
    for keyword, bad in [("axis", 9), ("axis", "x"), ("dtype", str), ("device", "tpu:99")]:
        if keyword in parameters and parameters[keyword].kind != inspect.Parameter.POSITIONAL_ONLY:
            attempts.append(arrays)
            keywords.append({keyword: bad})
    for attempt, extra in zip(attempts, keywords):
        with pytest.raises((TypeError, ValueError, IndexError)) as caught:
            evaluate(name, attempt, **extra)
        message = str(caught.value)
        assert message.startswith(name.split(".")[-1] + ": "), message
        assert not any(
            word in message for word in ("Tracer", "lax.", "jax.numpy", "ShapedArray")
        ), message


@pytest.mark.parametrize("wrap", [lambda f: f, xp.jit], ids=["plain", "jit"])
@pytest.mark.parametrize(
    ("name", "bad"),
    [
        ("cholesky", [[1.0, 2], [2, 1]]),
        ("inv", [[1.0, 2], [2, 4]]),
        ("svdvals", [[np.nan, 0], [0, 1]]),
        ("eigvals", [[np.inf, 0], [0, 1]]),
    ],
)
def test_linear_algebra_fails_loudly(wrap, name, bad):
    function = wrap(getattr(xp.linalg, name))
    function(xp.eye(2))
    with pytest.raises(np.linalg.LinAlgError):
        function(A(bad))
