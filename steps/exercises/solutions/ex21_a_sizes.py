"""21a (predict): The size of a convolution

The padded picture has size + 2 * pad pixels a side. After the first window, size + 2 * pad - kernel
are left, and each further window needs a whole stride of them. A filter spans all the channels, and
has one bias. The picture's size does not enter the count: that is what sharing means.
"""


def output_side(size, kernel, stride, pad):
    return (size + 2 * pad - kernel) // stride + 1


def parameters(size, channels, filters, kernel):
    return filters * (channels * kernel**2 + 1)
