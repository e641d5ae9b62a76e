"""The book's import path for the operations on images, which are in `dezero.functions`."""

from dezero.backend.shapes import (
    get_conv_outsize as get_conv_outsize,
    get_deconv_outsize as get_deconv_outsize,
    pair as pair,
)
from dezero.core import Function as Function, as_variable as as_variable
from dezero.functions import broadcast_to as broadcast_to, linear as linear
from dezero.functions.book import conv2d_simple, pooling_simple
from dezero.functions.book_arrays import col2im_array, im2col_array
from dezero.functions.convolution import Conv2d, Deconv2d, conv2d, deconv2d
from dezero.functions.pooling import AveragePooling, Pooling, average_pooling, pooling
from dezero.functions.windows import Col2im, Im2col, col2im, im2col

__all__ = [
    "AveragePooling",
    "Col2im",
    "Conv2d",
    "Deconv2d",
    "Im2col",
    "Pooling",
    "average_pooling",
    "col2im",
    "col2im_array",
    "conv2d",
    "conv2d_simple",
    "deconv2d",
    "im2col",
    "im2col_array",
    "pooling",
    "pooling_simple",
]
