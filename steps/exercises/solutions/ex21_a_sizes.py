"""21a (predict): The size of a convolution

The padded image is size + 2 * pad pixels wide. After the first window, size + 2 * pad - kernel
pixels remain, and each further window needs `stride` of them. A filter covers all the channels, and
has one bias. The number of parameters does not depend on the size of the image, because all
positions share the weights.
"""


def output_side(size, kernel, stride, pad):
    return (size + 2 * pad - kernel) // stride + 1


def parameters(size, channels, filters, kernel):
    return filters * (channels * kernel**2 + 1)
