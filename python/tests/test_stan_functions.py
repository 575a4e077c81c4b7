"""A Stan program's own functions, called from Python."""

import pickle

import ergode
import numpy as np
import pytest

CODE = """
functions {
  int steps(int n);
  real scaled(real x, real by) { return x * by; }
  int kind(int x) { return 1; }
  int kind(real x) { return 2; }
  int kind(vector x) { return 3; }
  int kind(matrix x) { return 4; }
  int kind(real x, real y) { return 5; }
  int steps(int n) { return n == 0 ? 0 : 1 + steps(n - 1); }
  matrix outer(vector a, row_vector b) { return a * b; }
  real corner(array[] matrix x) { return x[2, 1, 3]; }
  complex turned(complex z) { return z * 1i; }
  tuple(real, array[] int) swapped(tuple(array[] int, real) t) { return (t.2, t.1); }
  real shifted_lpdf(real y, real mu) { return normal_lupdf(y | mu + 1, 1); }
  real noisy_rng(real mu) { return normal_rng(mu, 1); }
  vector ones(int n) { return rep_vector(1, n); }
  void positive(real x) { if (x <= 0) reject("x is ", x); }
}
"""
f = ergode.Functions(code=CODE)


def test_values_keep_their_shapes_and_types():
    assert f.scaled(2, by=1.5) == 3.0
    assert (f.steps(3000), type(f.steps(1))) == (3000, int)
    np.testing.assert_array_equal(f.outer([1, 2], [3, 4, 5]), [[3, 4, 5], [6, 8, 10]])
    assert f.corner(np.arange(12).reshape(2, 2, 3)) == 8
    assert f.turned(1 + 2j) == -2 + 1j
    number, integers = f.swapped(([1, 2], 0.5))
    assert (number, integers.tolist()) == (0.5, [1, 2])
    assert f.ones(0).shape == (0,)
    assert f.positive(1) is None


def test_overloads_are_chosen_by_rank_and_wholeness():
    given = [1, 1.5, [1.5], [1, 2], np.eye(2)]
    assert [f.kind(x) for x in given] == [1, 2, 3, 3, 4]
    assert f.kind(1, 2) == 5


def test_numbers_may_be_given_as_arrays():
    x = np.arange(6.0).reshape(2, 3)
    np.testing.assert_array_equal(f.scaled(x, 2), 2 * x)
    np.testing.assert_array_equal(f.scaled(x, x), x * x)
    np.testing.assert_array_equal(f.ones([2, 2, 2]), np.ones((3, 2)))
    assert f.scaled([1, 2], [3]).tolist() == [3, 6]
    assert f.scaled([1], 2).shape == (1,)
    assert f.scaled([], 2).shape == (0,)


def test_a_density_keeps_its_constants():
    assert f.shifted_lpdf(1, 0) == pytest.approx(-0.5 * np.log(2 * np.pi))


def test_draws_are_independent_and_follow_the_seed():
    count = 4000
    draws = f.noisy_rng(np.full(count, 3.0), _seed=1)
    assert abs(draws.mean() - 3) < 4 / np.sqrt(count)
    assert abs(draws.std() - 1) < 4 / np.sqrt(2 * count)
    assert f.noisy_rng(0, _seed=1) == f.noisy_rng(0, _seed=1) != f.noisy_rng(0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: f.positive(-1), "x is -1"),
        (lambda: f.steps(1.5), "`n` is 1.5, but is declared `int`"),
        (lambda: f.scaled(1), r"it is scaled\(real x, real by\)"),
        (lambda: f.outer(np.eye(2), [1]), "can't take arguments of these shapes"),
        (lambda: f.scaled([1, 2], [1, 2, 3]), r"`x` has size \[2\] and `by`"),
        (lambda: f.ones([1, 2]), "the results differ in size"),
        (lambda: f.corner(np.zeros((1, 1, 1))), "index"),
        (lambda: f.scaled(None, 1), "`x` has missing values"),
    ],
)
def test_a_bad_call_says_why(call, message):
    with pytest.raises(ergode.DataError, match=message):
        call()


def test_names_are_checked():
    with pytest.raises(TypeError, match="are x, by"):
        f.scaled(1, x=2)
    with pytest.raises(AttributeError, match="no function `scale`"):
        f.scale(1)


def test_a_model_has_them_and_they_pickle():
    functions = ergode.Model(code=CODE + "parameters { real x; }").functions
    assert "scaled" in dir(functions)
    assert pickle.loads(pickle.dumps(functions)).scaled(2, 3) == 6
