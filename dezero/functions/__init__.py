"""Operations on Variables, usually imported as `F`.

Each takes Variables, arrays or numbers, returns a Variable, and can be differentiated to any order.
The classes are exported because the book uses their names. In your own code, call the functions.
"""

from dezero.core import (
    BroadcastTo as BroadcastTo,
    GetItem as GetItem,
    Log as Log,
    MatMul as MatMul,
    Max as Max,
    Min as Min,
    Reshape as Reshape,
    Sum as Sum,
    SumTo as SumTo,
    Transpose as Transpose,
    add as add,
    broadcast_to as broadcast_to,
    div as div,
    get_item as get_item,
    matmul as matmul,
    mul as mul,
    neg as neg,
    pow as pow,
    reshape as reshape,
    rsub as rsub,
    sub as sub,
    sum_to as sum_to,
    transpose as transpose,
)
from dezero.functions.activations import (
    LeakyReLU as LeakyReLU,
    ReLU as ReLU,
    Sigmoid as Sigmoid,
    elu as elu,
    gelu as gelu,
    leaky_relu as leaky_relu,
    relu as relu,
    sigmoid as sigmoid,
    silu as silu,
    softplus as softplus,
)
from dezero.functions.attention import attention as attention
from dezero.functions.book import (
    average as average,
    batch_nrom as batch_nrom,
    conv2d_simple as conv2d_simple,
    linear_simple as linear_simple,
    mean_squared_error_simple as mean_squared_error_simple,
    pooling_simple as pooling_simple,
    sigmoid_simple as sigmoid_simple,
    softmax_cross_entropy_simple as softmax_cross_entropy_simple,
    softmax_simple as softmax_simple,
)
from dezero.functions.convolution import conv1d as conv1d, conv2d as conv2d, deconv2d as deconv2d
from dezero.functions.dropout import dropout as dropout
from dezero.functions.einsum import einsum as einsum
from dezero.functions.elementwise import (
    Cos as Cos,
    Exp as Exp,
    Sin as Sin,
    Tanh as Tanh,
    abs as abs,
    cos as cos,
    exp as exp,
    log as log,
    sin as sin,
    sqrt as sqrt,
    tanh as tanh,
)
from dezero.functions.embedding import embed_id as embed_id
from dezero.functions.linalg import inv as inv, logdet as logdet, norm as norm, solve as solve
from dezero.functions.linear import Linear as Linear, linear as linear
from dezero.functions.losses import (
    MeanSquaredError as MeanSquaredError,
    SoftmaxCrossEntropy as SoftmaxCrossEntropy,
    accuracy as accuracy,
    binary_cross_entropy as binary_cross_entropy,
    huber_loss as huber_loss,
    kl_div as kl_div,
    l1_loss as l1_loss,
    mean_squared_error as mean_squared_error,
    sigmoid_cross_entropy as sigmoid_cross_entropy,
    softmax_cross_entropy as softmax_cross_entropy,
)
from dezero.functions.normalization import (
    BatchNorm as BatchNorm,
    batch_norm as batch_norm,
    group_norm as group_norm,
    layer_norm as layer_norm,
    rms_norm as rms_norm,
)
from dezero.functions.pooling import average_pooling as average_pooling, pooling as pooling
from dezero.functions.reductions import max as max, mean as mean, min as min, sum as sum, var as var
from dezero.functions.selection import (
    Clip as Clip,
    clip as clip,
    maximum as maximum,
    minimum as minimum,
    where as where,
)
from dezero.functions.shape import (
    concat as concat,
    expand_dims as expand_dims,
    flatten as flatten,
    split as split,
    stack as stack,
    swapaxes as swapaxes,
)
from dezero.functions.softmax import (
    LogSoftmax as LogSoftmax,
    Softmax as Softmax,
    log_softmax as log_softmax,
    logsumexp as logsumexp,
    softmax as softmax,
)
from dezero.functions.triangular import solve_triangular as solve_triangular
from dezero.functions.upsampling import upsample as upsample
from dezero.functions.windows import col2im as col2im, im2col as im2col

__all__ = [name for name, x in globals().items() if callable(x)]

# The book's module imports these, so programs can import them from here. They are not in __all__.
from dezero.core import (
    Function as Function,
    Variable as Variable,
    as_array as as_array,
    as_variable as as_variable,
)
