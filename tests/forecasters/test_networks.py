"""The stack against `torch.nn` modules that hold the same weights."""

import os
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import random_bars
from scipy.signal import lfilter
from torch import nn

import modewalk as mw
from modewalk import walk_forward
from modewalk.core.workspace import Pace
from modewalk.forecasters.networks.stack import ENCODERS, Stack
from modewalk.forecasters.networks.stepper import Lesson, Objective
from modewalk.forecasters.networks.training import Regimen, make_stepper, train

STEPS, INPUTS, UNITS, BRANCHES, ROWS = 5, 2, 25, 3, 21

torch.set_num_threads(1)  # as in the workers


def stock_branch(name, stack, cell, dense, sequences):
    """The branch's output by torch.nn, as a function of slices of our weight tensors."""
    if name == "cnn":
        filters = cell[0, :, :-1].reshape(UNITS, INPUTS, 3)
        features = nn.functional.conv1d(sequences.mT, filters, cell[0, :, -1]).relu().mT.flatten(1)
    else:
        kind = {"rnn": nn.RNN, "gru": nn.GRU}.get(name, nn.LSTM)
        weights = {}
        for way, suffix in zip(cell, ("", "_reverse"), strict=False):
            of_input = of_state = way
            state_bias = torch.zeros_like(way[:, INPUTS])
            if name == "gru":
                of_input, of_state = torch.cat([way[: 2 * UNITS], way[3 * UNITS :]]), way[: 3 * UNITS]
                state_bias = torch.cat([state_bias[: 2 * UNITS], way[2 * UNITS : 3 * UNITS, INPUTS]])
            parts = of_input[:, :INPUTS], of_input[:, INPUTS], of_state[:, INPUTS + 1 : INPUTS + 1 + UNITS], state_bias
            names = ("weight_ih_l0", "bias_ih_l0", "weight_hh_l0", "bias_hh_l0")
            weights |= {key + suffix: part.contiguous() for key, part in zip(names, parts, strict=True)}
        module = kind(INPUTS, UNITS, batch_first=True, bidirectional=name == "bilstm")
        _, state = torch.func.functional_call(module, weights, sequences)
        features = torch.cat(list(state[0] if kind is nn.LSTM else state), 1)
    width = features.shape[1]
    if stack.attention:
        features = features * nn.functional.linear(features, dense[:-1, :width], dense[:-1, width]).softmax(1)
    return nn.functional.linear(features, dense[-1:, :width], dense[-1:, width])[:, 0]


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize("attention", [False, True])
@pytest.mark.parametrize("name", ENCODERS)
def test_outputs_gradients_and_adam_steps_match_torch_nn(name, attention, summed, device):
    rng = np.random.default_rng(0)
    stack = Stack(ENCODERS[name](STEPS, INPUTS, UNITS), BRANCHES, attention)
    start = 2 * stack.initial(rng, silent=False)
    inputs = rng.normal(size=(ROWS, BRANCHES, STEPS, INPUTS)).astype(np.float32)
    targets = rng.normal(size=(ROWS, 1 if summed else BRANCHES)).astype(np.float32)
    stepper = make_stepper(stack, start, Lesson(inputs, targets, Objective(summed, 1.0, 1e-2, 1e-3)), device)
    weights = torch.tensor(start, requires_grad=True)
    optimiser = torch.optim.Adam([weights], 1e-2, weight_decay=1e-3)
    for step in range(3):
        branches = zip(*stack.parts(weights), torch.tensor(inputs).unbind(1), strict=True)
        outputs = torch.stack([stock_branch(name, stack, *branch) for branch in branches])
        np.testing.assert_allclose(stepper.predictions(), outputs.detach(), atol=1e-5 if step == 0 else 2e-4)
        fitted = outputs.sum(0, keepdim=True) if summed else outputs
        optimiser.zero_grad()
        (2 * nn.functional.huber_loss(fitted, torch.tensor(targets).T, reduction="sum") / ROWS).backward()
        stepper.learn(np.arange(ROWS)[None], 1)
        if step == 0 and device is None:
            np.testing.assert_allclose(first_gradient(stepper) - 1e-3 * start, weights.grad, atol=2e-6, rtol=1e-3)
        optimiser.step()
    np.testing.assert_allclose(stepper.weights(), weights.detach(), atol=2e-3)


def first_gradient(stepper):
    """After one step, Adam's first moment is a tenth of the gradient."""
    return 10 * np.hstack([layer.mean.reshape(BRANCHES, -1) for layer in (stepper.net.cells, stepper.net.dense)])


@pytest.mark.parametrize(
    "model", ["vmd-bilstm-att:modes=3,window=32,units=90", "gru:units=5,batch=3", "cnn-att:units=6"]
)
def test_both_engines_make_the_same_fit_but_for_rounding(model):
    fast, reference = (
        walk_forward(f"{model},epochs=3,patience=0,engine={engine}", random_bars(220), refit="never").predicted_return
        for engine in ("fast", "reference")
    )
    np.testing.assert_allclose(fast, reference, atol=0.01 * fast.std())


@pytest.mark.parametrize("summed", [False, True])
def test_threads_do_not_change_a_bit(summed):
    stack, rng = Stack(ENCODERS["bilstm"](6, 1, 64), 5, True), np.random.default_rng(0)
    start, inputs, targets = (
        stack.initial(rng, silent=False),
        rng.normal(size=(150, 5, 6, 1)),
        rng.normal(size=(150, 1)),
    )
    one, three = (
        train(
            make_stepper(stack, start, Lesson(inputs, targets, Objective(summed))),
            Regimen(2, 1),
            np.random.default_rng(1),
            Pace(threads),
        )
        for threads in (1, 3)
    )
    np.testing.assert_array_equal(one, three)


def test_early_stopping_never_learns_from_the_held_back_rows_and_keeps_the_best_epoch():
    stack = Stack(ENCODERS["gru"](2, 1, 4), 1)
    start = stack.initial(np.random.default_rng(0), silent=True)
    targets = np.repeat([[1.0], [-1.0]], [80, 20], axis=0)  # each epoch makes the held-back rows worse

    def fitted(rows, regimen):
        stepper = make_stepper(stack, start, Lesson(np.ones((rows, 1, 2, 1)), targets[:rows]))
        return train(stepper, regimen, np.random.default_rng(1), Pace())

    np.testing.assert_array_equal(fitted(100, Regimen(50, 3)), fitted(80, Regimen(1, 0)))


@pytest.mark.parametrize(
    ("rows", "batch", "often", "learnt"),
    [
        (4000, 32, True, [534, 534, 533, 533]),  # 3,200 rows in six parts
        (2560, 32, True, [512] * 4),
        (4000, 32, False, [3200] * 4),
        (2500, 32, True, [2000] * 4),
        (4000, 128, True, [3200] * 4),
    ],
)
def test_a_long_epoch_is_checked_in_parts_and_the_best_part_is_kept(rows, batch, often, learnt):
    stack = Stack(ENCODERS["gru"](2, 1, 4), 1)
    targets = np.repeat([[1.0], [-1.0]], [rows * 4 // 5, rows // 5], axis=0)  # each part makes the held-back rows worse
    start = stack.initial(np.random.default_rng(0), silent=True)
    stepper = make_stepper(stack, start, Lesson(np.ones((rows, 1, 2, 1)), targets, batch=batch))
    orders, weights, learn = [], [], stepper.learn

    def watched(order, threads):
        learn(order, threads)
        orders.append(order[0]), weights.append(stepper.weights())

    stepper.learn = watched
    best = train(stepper, Regimen(50, 3, checks_often=often), np.random.default_rng(1), Pace())
    assert list(map(len, orders)) == learnt
    assert max(order.max() for order in orders) < rows * 4 // 5
    np.testing.assert_array_equal(best, weights[0])


def test_the_default_stop_learns_a_real_pattern_on_a_long_file_as_well_as_whole_epochs_do():
    returns = lfilter([1], [1, -0.4], np.random.default_rng(0).normal(0, 0.01, 4000))
    close = pd.Series(100 * np.exp(returns.cumsum()), pd.bdate_range("2005-01-03", periods=4000))

    def rmse_ratio(spec):
        frame = mw.walk_forward(spec, close, refit=1000).frame
        return np.hypot.reduce(frame["forecast"] - frame["actual"]) / np.hypot.reduce(
            frame["last_close"] - frame["actual"]
        )

    default, by_epoch = rmse_ratio("lstm:units=16"), rmse_ratio("lstm:units=16,patience=10")
    assert default != by_epoch
    assert default == pytest.approx(by_epoch, abs=0.005)
    assert default == pytest.approx(np.sqrt(1 - 0.4**2), abs=0.025)


def test_the_run_that_compiles_equals_the_runs_after_it(tmp_path):
    program = (
        "import modewalk as mw; bars = mw.read_prices('sample:nasdaq', start='2018-01-01');"
        "print(mw.walk_forward('emd-imf-lstm-att:window=32,epochs=2', bars, cache=False).column('forecast').tolist())"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    first, second = (subprocess.check_output([sys.executable, "-c", program], env=environment) for _ in range(2))
    assert first == second


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_finished_fit_gives_its_memory_back(encoder):
    stack = Stack(ENCODERS[encoder](4, 1, 16), 2, True)
    start = stack.initial(np.random.default_rng(0), silent=True)
    stepper = make_stepper(stack, start, Lesson(np.ones((50, 2, 4, 1)), np.ones((50, 2))))
    train(stepper, Regimen(2, 1), np.random.default_rng(1), Pace())
    net, scratch = stepper.net, stepper.scratches[0]
    arrays = [weakref.ref(array) for array in (*net.cells, *net.dense, *net.trace, *scratch, stepper.inputs)]
    del stepper, net, scratch
    assert [array() for array in arrays if array() is not None] == []
