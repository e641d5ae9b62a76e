import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dezero import transforms as T
from dezero.transforms.arrays import batched


@pytest.fixture
def pil():
    return pytest.importorskip("PIL.Image", reason="Pillow is not installed")


@pytest.fixture
def pixels():
    return np.random.randint(256, size=(6, 8, 3), dtype=np.uint8)


def test_compose_runs_first_to_last():
    assert T.Compose([lambda x: x + 1, lambda x: x * 10])(2) == 30
    assert T.Compose()(2) == 2


def test_casts_and_flatten():
    x = np.array([[1.9, -1.9], [3.0, 4.0]])
    assert T.ToFloat()(x).dtype == np.float32 and T.AsType(np.float16)(x).dtype == np.float16
    assert T.ToInt()(x).tolist() == [[1, -1], [3, 4]]
    assert T.Flatten()(x.T).tolist() == [1.9, 3.0, -1.9, 4.0]


@pytest.mark.parametrize("transform", [T.Flatten(), T.ToFloat(), T.Normalize()])
def test_a_result_does_not_alias_its_sample(transform):
    x = np.ones((2, 2), np.float32)
    assert not np.shares_memory(transform(x), x)


def test_normalize_takes_sequences_along_the_first_axis():
    x = np.full((3, 3, 3), 10, np.float32)
    y = T.Normalize([1, 2, 4], np.array([1.0, 2.0, 3.0]))(x)
    assert y.dtype == np.float32
    assert_array_equal(y, np.repeat([9, 4, 2], 9).reshape(3, 3, 3))
    assert_array_equal(T.Normalize([4], [2])(x), np.full((3, 3, 3), 3))
    assert_array_equal(T.Normalize(mean=x - 1)(x), np.ones((3, 3, 3)))


def test_normalize_neither_wraps_nor_truncates_integers():
    x = np.array([0, 255], np.uint8)
    assert_allclose(T.Normalize(128, 128)(x), [-1, 127 / 128])
    assert_allclose(T.Normalize([0.5, 0.5], [0.5, 0.5])(x), [-1, 509])


@pytest.mark.parametrize("shape", [(1, 4, 4), (4, 4, 3), (12,), ()])
def test_normalize_refuses_the_wrong_number_of_channels(shape):
    with pytest.raises(ValueError, match=r"mean of shape \(3,\)"):
        T.Normalize([1, 2, 3])(np.zeros(shape))


def test_normalize_refuses_to_divide_by_zero():
    with pytest.raises(ValueError, match="cannot divide"):
        T.Normalize(0, [1, 0])


def test_only_known_calls_have_a_batch_form():
    class Renamed(T.Flatten):
        pass

    class Doubling(T.Flatten):
        def __call__(self, x):
            return 2 * super().__call__(x)

    class Twice(T.Compose):
        def __call__(self, x):
            return super().__call__(super().__call__(x))

    assert batched(T.Compose([Renamed(), T.Compose([T.ToInt()])])) is not None
    for transform in (abs, Doubling(), Twice([]), T.RandomHorizontalFlip()):
        assert batched(transform) is None
        assert batched(T.Compose([T.Flatten(), transform])) is None


def test_to_array_and_back(pil, pixels):
    array = T.ToArray()(pil.fromarray(pixels))
    assert array.dtype == np.float32
    assert_array_equal(array, np.moveaxis(pixels, 2, 0))
    assert_array_equal(T.ToPIL()(array), pixels)
    assert T.ToArray()(pixels) is pixels


def test_grey_and_palette_images_become_channels_of_colour(pil, pixels):
    grey = T.ToArray(np.uint8)(pil.fromarray(pixels[..., 0]))
    assert_array_equal(grey, pixels[None, ..., 0])
    assert T.ToPIL()(grey).mode == "L"
    palette = pil.new("P", (1, 1), 1)
    palette.putpalette([0, 0, 0, 10, 20, 30])
    assert T.ToArray()(palette).ravel().tolist() == [10, 20, 30]


@pytest.mark.parametrize("value", [0.5, -1, 256, np.nan])
def test_to_pil_refuses_values_that_a_cast_would_ruin(value):
    with pytest.raises(ValueError, match="whole numbers from 0 to 255"):
        T.ToPIL()(np.full((3, 2, 2), value))


def test_convert(pil, pixels):
    assert_array_equal(T.Convert("BGR")(pil.fromarray(pixels)), pixels[..., ::-1])
    deep = pil.fromarray(np.array([[0, 257 * 100, 65535]], np.uint16))
    assert_array_equal(T.Convert("L")(deep), [[0, 100, 255]])
    assert_array_equal(T.Convert("F")(deep), [[0, 25700, 65535]])


def test_resize_takes_width_then_height_and_is_bilinear(pil, pixels):
    image = pil.fromarray(pixels)
    assert_array_equal(T.Resize((5, 3))(image), image.resize((5, 3), pil.Resampling.BILINEAR))
    assert_array_equal(T.Resize(24, pil.NEAREST)(image), pixels.repeat(4, 0).repeat(3, 1))


def test_center_crop(pil, pixels):
    image = pil.fromarray(pixels)
    assert_array_equal(T.CenterCrop((4, 2))(image), pixels[2:4, 2:6])
    assert_array_equal(T.CenterCrop(3)(image), pixels[1:4, 2:5])
    assert_array_equal(T.CenterCrop(8)(image), np.pad(pixels, [(1, 1), (0, 0), (0, 0)]))


@pytest.mark.parametrize("size", [0, 2.5, (1, 2, 3), (4, -1)])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValueError, match="Resize needs a positive int"):
        T.Resize(size)


@pytest.mark.parametrize("transform", [T.Resize(2), T.CenterCrop(2), T.Convert()])
def test_an_image_transform_refuses_an_array(pil, pixels, transform):
    with pytest.raises(TypeError, match="after ToPIL"):
        transform(pixels)


def test_the_flip_follows_the_global_generator():
    x = np.array([[[1, 2]]])
    flips = [T.RandomHorizontalFlip(0.3)(x).ravel().tolist() == [2, 1] for _ in range(50)]
    assert flips == list(np.random.RandomState(0).rand(50) < 0.3)


def test_the_flip_mirrors_images_and_refuses_other_layouts(pil, pixels):
    flip = T.RandomHorizontalFlip(1)
    assert_array_equal(flip(pil.fromarray(pixels)), pixels[:, ::-1])
    for array in (pixels, pixels.ravel()):
        with pytest.raises(ValueError, match=r"\(C, H, W\)"):
            flip(array)
    with pytest.raises(ValueError, match="p=50"):
        T.RandomHorizontalFlip(50)
