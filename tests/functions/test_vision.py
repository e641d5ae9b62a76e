"""Convolution, pooling and batch norm together, at random geometries, and at their edges."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
from dezero import Variable
from dezero.functions import convolution, patches, windows
from tests.derivatives import check_derivatives
from tests.functions.table.row import torch

needs_torch = pytest.mark.skipif(torch is None, reason="PyTorch is not installed")
randn = np.random.randn


def value_and_gradients(f, *arrays, gy=None):
    xs = [Variable(array) for array in arrays]
    y = f(*xs)
    return y.data, *[gx.data for gx in dezero.grad(y, xs, gy)]


def image(*rows):
    return np.array([[rows]])


# A critic, as in a Wasserstein GAN, written in each library.

MEAN, VAR = np.array([0.3, -0.2, 0.1]), np.array([0.5, 1.0, 2.0])


def critic_arrays():
    shapes = (3, 2, 6, 7), (3, 2, 3, 3), (3,), (3,), (3,), (3, 2, 2, 3)
    return [randn(*shape) / 2 for shape in shapes]


def critic(x, W, b, gamma, beta, V):
    h = F.batch_norm(F.conv2d(x, W, b, pad=1), gamma, beta, MEAN.copy(), VAR.copy())
    h = F.deconv2d(F.pooling(F.tanh(h), 3, 2, 1), V, stride=2)
    return F.tanh(F.average_pooling(h, (2, 3), 2, 1)).sum((1, 2, 3))


def torch_critic(x, W, b, gamma, beta, V, train):
    ops, averages = torch.nn.functional, (torch.tensor(MEAN), torch.tensor(VAR))
    h = ops.batch_norm(ops.conv2d(x, W, b, padding=1), *averages, gamma, beta, train, eps=2e-5)
    h = ops.conv_transpose2d(ops.max_pool2d(h.tanh(), 3, 2, 1), V, stride=2)
    return ops.avg_pool2d(h, (2, 3), 2, 1).tanh().sum((1, 2, 3))


def penalty(gx):
    return (((gx * gx).sum((1, 2, 3)) ** 0.5 - 1) ** 2).mean()


@needs_torch
@pytest.mark.parametrize("train", [True, False])
def test_a_gradient_penalty_matches_pytorch(train):
    arrays = critic_arrays()
    xs = [Variable(array) for array in arrays]
    with dezero.using_config("train", train):
        scores = critic(*xs)
    loss = scores.mean() + 10 * penalty(*dezero.grad(scores, xs[:1], create_graph=True))
    loss.backward()

    ts = [torch.tensor(array, requires_grad=True) for array in arrays]
    scores = torch_critic(*ts, train)
    gradient = torch.autograd.grad(scores.sum(), ts[0], create_graph=True)
    expected = scores.mean() + 10 * penalty(*gradient)
    expected.backward()
    assert_allclose(loss.data, expected.item(), rtol=0, atol=1e-8)
    for x, t in zip(xs, ts):
        assert_allclose(x.grad.data, t.grad, rtol=0, atol=1e-8)


@pytest.mark.parametrize("train", [True, False])
def test_the_critic_is_right_to_third_order(train):
    with dezero.using_config("train", train):
        check_derivatives(critic, critic_arrays(), order=3)


def random_pair(low, high):
    return tuple(int(n) for n in np.random.randint(low, high, 2))


def disguised(array):
    """The same values in another layout: permuted, reversed or with gaps, and read-only."""
    order = np.random.permutation(array.ndim)
    steps = tuple(slice(None, None, np.random.choice([1, -1, 2])) for _ in order)
    shape = [array.shape[i] * abs(step.step) for i, step in zip(order, steps)]
    view = np.full(shape, np.nan)[steps].transpose(np.argsort(order))
    view[...] = array
    view.flags.writeable = False
    return view


def random_case(name):
    """Our function, PyTorch's, and arrays for both."""
    ops, (N, C, OC) = torch.nn.functional, np.random.randint(1, 4, 3)
    kernel, stride = random_pair(1, 5), random_pair(1, 5)
    pad = random_pair(0, np.array(kernel) // 2 + 1 if "pooling" in name else 4)
    least = np.maximum(np.array(kernel) - 2 * np.array(pad), 1)
    x = randn(N, C, *random_pair(least, least + 9))
    if name == "conv2d":
        theirs, arrays = ops.conv2d, [x, randn(OC, C, *kernel), randn(OC)]
        return lambda *xs: F.conv2d(*xs, stride, pad), lambda *t: theirs(*t, stride, pad), arrays
    if name == "deconv2d":
        reach = np.array(x.shape[2:]) + 2 * np.array(pad) - kernel
        extra = tuple(int(n) for n in reach % stride)
        return (
            lambda *xs: F.deconv2d(*xs, stride, pad, outsize=x.shape[2:]),
            lambda *ts: ops.conv_transpose2d(*ts, stride, pad, extra),
            [randn(N, C, *(reach // stride + 1)), randn(C, OC, *kernel), randn(OC)],
        )
    if name == "im2col":
        return (
            lambda x: F.im2col(x, kernel, stride, pad),
            lambda t: ops.unfold(t, kernel, 1, pad, stride).transpose(1, 2).flatten(0, 1),
            [x],
        )
    theirs = ops.max_pool2d if name == "pooling" else ops.avg_pool2d
    return (
        lambda x: getattr(F, name)(x, kernel, stride, pad),
        lambda t: theirs(t, kernel, stride, pad),
        [x.round()],  # full of ties
    )


@needs_torch
@pytest.mark.parametrize("name", ["conv2d", "deconv2d", "im2col", "pooling", "average_pooling"])
@pytest.mark.slow
def test_random_geometries_and_layouts_match_pytorch_to_second_order(name):
    for _ in range(80):
        ours, theirs, arrays = random_case(name)
        xs = [Variable(disguised(array)) for array in arrays]
        ts = [torch.tensor(array, requires_grad=True) for array in arrays]
        y, u = ours(*xs), theirs(*ts)
        gxs = dezero.grad(F.sin(y), xs, create_graph=True)
        gts = torch.autograd.grad(u.sin().sum(), ts, create_graph=True)
        ggxs = dezero.grad(sum((g * g).sum() for g in gxs), xs)
        ggts = torch.autograd.grad(sum((g * g).sum() for g in gts), ts)
        for got, expected in zip([y, *gxs, *ggxs], [u, *gts, *ggts]):
            assert_allclose(got.data, expected.detach().numpy(), 1e-9, 1e-9, strict=True)


OPERATIONS = {
    "conv2d": (lambda x, W, b: F.conv2d(x, W, b, 2, 1), [(3, 2, 3, 3), (3,)]),
    "deconv2d": (lambda x, W, b: F.deconv2d(x, W, b, 2, 1), [(2, 3, 3, 3), (3,)]),
    "pooling": (lambda x: F.pooling(x, 3, 2, 1), []),
    "average_pooling": (lambda x: F.average_pooling(x, 3, 2, 1), []),
    "col2im": (lambda x: F.col2im(F.im2col(x, 2), x.shape, 2), []),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_empty_batch_gives_an_empty_result_and_zero_gradients(name):
    f, shapes = OPERATIONS[name]
    rest = [randn(*shape) for shape in shapes]
    y, gx, *gradients = value_and_gradients(f, randn(0, 2, 5, 4), *rest)
    assert y.shape == (0, *f(randn(1, 2, 5, 4), *rest).shape[1:])
    assert gx.shape == (0, 2, 5, 4)
    for gradient, shape in zip(gradients, shapes):
        assert_array_equal(gradient, np.zeros(shape), strict=True)


@pytest.mark.parametrize("name", OPERATIONS)
def test_float32_stays_float32_to_second_order(name):
    f, shapes = OPERATIONS[name]
    xs = [Variable(randn(*shape).astype(np.float32)) for shape in [(2, 2, 5, 4), *shapes]]
    y = f(*xs)
    gxs = dezero.grad(y * y, xs, create_graph=True)
    ggxs = dezero.grad(sum((g * g).sum() for g in gxs), xs)
    assert {v.dtype for v in (y, *gxs, *ggxs)} == {np.dtype(np.float32)}


@pytest.mark.parametrize("name", ["conv2d", "deconv2d", "pooling", "average_pooling"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, bool])
def test_integer_images_give_what_their_floats_do(name, dtype):
    f, shapes = OPERATIONS[name]
    x = np.random.randint(-128, 128, (2, 2, 5, 4)).astype(dtype)
    rest = [randn(*shape) for shape in shapes]
    pairs = zip(value_and_gradients(f, x, *rest), value_and_gradients(f, x.astype(float), *rest))
    for got, expected in pairs:
        assert_allclose(got, expected, atol=1e-9)


def test_among_ties_the_first_gets_the_whole_gradient():
    _, gx = value_and_gradients(lambda x: F.pooling(x, 2), image([1.0, 7, 7], [7, 7, 2]))
    assert_array_equal(gx, image([0, 2, 0], [0, 0, 0]))


@pytest.mark.parametrize("lowest", [-np.inf, np.int8(-128), np.uint8(0)])
def test_padding_loses_even_to_the_lowest_value(lowest):
    x = np.full((1, 1, 2, 2), lowest)
    y, gx = value_and_gradients(lambda x: F.pooling(x, 2, 2, 1), x)
    assert_array_equal(y, x, strict=True)
    assert_array_equal(gx, np.ones_like(x))


def test_a_kernel_of_more_than_256_positions_finds_its_winner():
    x = np.zeros((1, 1, 17, 17))
    x[0, 0, 16, 5] = 1
    assert_array_equal(value_and_gradients(lambda x: F.pooling(x, 17), x)[1], x)


def test_pooling_passes_nan_on_and_keeps_an_infinite_gradient_from_the_losers():
    assert np.isnan(F.pooling(image([1, np.nan], [2, 3]), 2).data).all()
    x, gy = image([1.0, 5], [2, 3]), image([np.inf])
    _, gx = value_and_gradients(lambda x: F.pooling(x, 2), x, gy=gy)
    assert_array_equal(gx, image([0, np.inf], [0, 0]))


@pytest.mark.parametrize("pad", [0, 1])
@pytest.mark.parametrize("position", range(9))
def test_the_first_nan_of_a_window_gets_its_gradient(position, pad):
    x = np.full((1, 1, 3, 3), np.inf)
    x.flat[[position, 8]] = np.nan

    @dezero.Tape
    def gradient(x):
        x = Variable(x)
        return dezero.grad(F.pooling(x, 3 + 2 * pad, pad=pad), [x])[0]

    for _ in range(4):  # eagerly, and then replayed
        assert_array_equal(gradient(x).data.ravel(), np.eye(9)[position])


@pytest.mark.parametrize("f", [F.pooling, F.average_pooling, F.im2col])
def test_a_window_of_one_pixel_gives_a_copy(f):
    x = randn(1, 1, 3, 3)
    assert not np.shares_memory(f(x, 1).data, x)


@needs_torch
@pytest.mark.parametrize("shape", [(5, 3), (1, 3, 2, 4), (4, 3, 5), (2, 3, 2, 2, 2)])
def test_running_statistics_follow_pytorchs_and_serve_in_test_mode(shape):
    gamma, beta, mean, var = randn(3), randn(3), np.zeros(3), np.ones(3)
    theirs = [torch.tensor(array) for array in (mean, var, gamma, beta)]
    for train in (True, True, False, True, False):
        x = 3 * randn(*shape) + 2
        with dezero.using_config("train", train):
            y = F.batch_norm(disguised(x), gamma, beta, mean, var, 0.7, 1e-3)
        expected = torch.nn.functional.batch_norm(torch.tensor(x), *theirs, train, 0.3, 1e-3)
        assert_allclose(y.data, expected, atol=1e-12)
        assert_allclose([mean, var], [theirs[0].numpy(), theirs[1].numpy()], atol=1e-12)


def test_derivatives_do_not_move_the_running_statistics_again():
    x, mean, var = Variable(np.array([[1.0], [3.0]])), np.zeros(1), np.ones(1)
    y = F.batch_norm(x, np.ones(1), np.zeros(1), mean, var)
    dezero.grad(y**3, [x], create_graph=True)[0].backward()
    assert_allclose([mean, var], [[0.2], [0.9 + 0.1 * 2]])


def test_a_batch_of_one_row_gives_beta():
    x, beta, mean, var = randn(1, 3), randn(3), np.zeros(3), np.ones(3)
    y, gx = value_and_gradients(lambda x: F.batch_norm(x, randn(3), beta, mean, var), x)
    assert_allclose(y[0], beta)
    assert_allclose(gx, 0, atol=1e-12)
    assert_allclose([mean, var], [0.1 * x[0], [0.9] * 3])


def test_a_large_mean_does_not_swamp_the_variance_in_float32():
    x, ones = np.array([[9999], [10001]], np.float32), np.ones(1, np.float32)
    y = F.batch_norm(x, ones, 0 * ones, 0 * ones, 1 * ones)
    assert_allclose(y.data, np.array([[-1], [1]], np.float32), atol=1e-4, strict=True)


def test_a_test_mode_gradient_uses_the_statistics_of_its_forward_pass():
    x, gamma, mean, var = Variable(image([3.0])), Variable(np.ones(1)), np.ones(1), np.full(1, 4.0)
    with dezero.test_mode():
        y = F.batch_norm(x, gamma, np.zeros(1), mean, var, eps=0)
    F.batch_norm(100 * randn(9, 1), gamma, np.zeros(1), mean, var)
    assert [g.data.item() for g in dezero.grad(y, [x, gamma])] == [0.5, 1]


X, W, ONES = np.ones((1, 2, 4, 4)), np.ones((2, 2, 3, 3)), np.ones(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: F.conv2d(X.transpose(0, 2, 3, 1), W), "channels before the pixels"),
        (lambda: F.conv2d(X, W, np.ones(1)), r"b is \(1,\)"),
        (lambda: F.conv2d(X[..., :2], W), "kernel does not fit"),
        (lambda: F.conv2d(X, W, stride=0), "conv2d: stride is 0"),
        (lambda: F.conv2d(X, W, pad="full"), "conv2d: pad is 'full'"),
        (lambda: F.conv2d(X, W, stride=2, pad="same"), "pad='same' with a stride of 1"),
        (lambda: F.deconv2d(X, W.swapaxes(0, 1), pad="same"), "deconv2d: pad is 'same'"),
        (lambda: F.conv2d(X, W, dilation=0), "conv2d: dilation is 0"),
        (lambda: F.conv2d(X, W, dilation=9), "dilated kernel does not fit"),
        (lambda: F.conv2d(X, W, groups=0), "conv2d: groups is 0"),
        (lambda: F.conv2d(X, W, groups=2), r"C / 2, KH, KW.*groups must divide"),
        (lambda: F.conv1d(X, W), r"conv1d: .*\(N, C, length\)"),
        (lambda: F.conv1d(X[..., 0], W[..., 0], stride=(1, 2)), "conv1d: stride is .*one whole"),
        (lambda: F.conv1d(X[..., 0], W[..., 0], dilation=9), "conv1d: .* too short"),
        (lambda: F.upsample(X, 1.5), "upsample: scale is 1.5"),
        (lambda: F.upsample(X, (2, 2, 2)), r"upsample: scale is \(2, 2, 2\)"),
        (lambda: F.upsample(X, 2, "cubic"), "upsample: mode is 'cubic'"),
        (lambda: F.upsample(X[0, 0], 2), "upsample: x has shape"),
        (lambda: F.group_norm(X, 7), "group_norm: C is .* 7 groups"),
        (lambda: F.group_norm(X, 1, np.ones(7)), r"group_norm: .* the gain \(7,\)"),
        (lambda: F.deconv2d(X, W[:1]), r"W of shape \(C, OC, KH, KW\)"),
        (lambda: F.deconv2d(X, W, pad=3), "positive size"),
        (lambda: F.deconv2d(X, W, stride=2, outsize=11), r"exceeds \(9, 9\)"),
        (lambda: F.pooling(X[0], 2), "four axes"),
        (lambda: F.pooling(X, 2, pad=2), "only padding"),
        (lambda: F.average_pooling(X, 2.5), "kernel_size is 2.5"),
        (lambda: F.col2im(F.im2col(X, 2), X.shape, 2, stride=2), "same kernel_size, stride"),
        (lambda: F.batch_norm(X, ONES[:1], ONES, ONES, ONES), r"the rest \(C,\)"),
        (lambda: F.batch_norm(X[:0], ONES, ONES, ONES, ONES), "not empty"),
        (lambda: F.batch_norm(X, ONES, ONES, ONES, ONES, decay=2), "decay is 2"),
        (lambda: F.batch_norm(X, ONES, ONES, ONES, ONES, eps=-1), "eps is -1"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert_array_equal(ONES, 1)


@pytest.mark.parametrize("mean", [[0.0, 0.0], np.zeros(2, int)])
def test_statistics_that_could_not_be_updated_are_refused(mean):
    with pytest.raises(TypeError, match="arrays of floats"):
        F.batch_norm(X, ONES, ONES, mean, np.ones(2))


def test_a_convolution_in_blocks_of_images_has_the_same_derivatives(monkeypatch):
    monkeypatch.setattr(patches, "BLOCK", 0)
    monkeypatch.setattr(windows, "_LARGE", 0)
    arrays = [np.random.randn(2, 2, 4, 4), 0.2 * np.random.randn(3, 2, 3, 3)]
    check_derivatives(F.conv2d, arrays, order=2)


@needs_torch
@pytest.mark.parametrize("block", [0, patches.BLOCK])
@pytest.mark.parametrize(
    ("kernel", "stride", "pad"),
    [((3, 3), 1, 1), ((3, 3), 2, 1), ((2, 5), (1, 3), 0), ((4, 3), (3, 1), (0, 2)), ((1, 2), 1, 0)],
)
def test_a_convolution_by_strips_matches_pytorch(monkeypatch, block, kernel, stride, pad):
    calls, strips = [], patches._strips
    monkeypatch.setattr(patches, "_strips", lambda x: calls.append(1) or strips(x))
    monkeypatch.setattr(patches, "BLOCK", block)
    arrays = [randn(40, 16, 23, 12), randn(17, 16, *kernel), randn(17)]
    ts = [torch.tensor(array, requires_grad=True) for array in arrays]
    u = torch.nn.functional.conv2d(*ts, stride, pad)
    expected = [u.detach(), *torch.autograd.grad(u, ts, u.detach().sin())]
    for layout in (np.asarray, np.asfortranarray, disguised, disguised):
        xs, gy = map(layout, arrays), layout(np.sin(expected[0].numpy()))
        found = value_and_gradients(lambda *xs: F.conv2d(*xs, stride, pad), *xs, gy=gy)
        for got, value in zip(found, expected, strict=True):
            assert_allclose(got, value.numpy(), 1e-9, 1e-9, strict=True)
    assert len(calls) >= 4


@pytest.mark.parametrize("channels", [4, 8], ids=["gathered", "scattered"])
def test_a_transposed_convolution_in_blocks_is_the_same_image_by_image(monkeypatch, channels):
    monkeypatch.setattr(convolution, "BLOCK", 2000)
    monkeypatch.setattr(patches, "BLOCK", 5000)
    x, W = np.random.randn(9, channels, 13, 13), np.random.randn(channels, 2, 3, 3)
    assert_allclose(
        F.deconv2d(x, W).data, [F.deconv2d(one[None], W).data[0] for one in x], atol=1e-12
    )
