"""Loss functions and accuracy. Class scores (logits) have the classes on the last axis."""

from dezero.functions.losses.binary import (
    binary_cross_entropy as binary_cross_entropy,
    sigmoid_cross_entropy as sigmoid_cross_entropy,
)
from dezero.functions.losses.metrics import Accuracy as Accuracy, accuracy as accuracy
from dezero.functions.losses.multiclass import (
    OneHot as OneHot,
    SoftmaxCrossEntropy as SoftmaxCrossEntropy,
    kl_div as kl_div,
    softmax_cross_entropy as softmax_cross_entropy,
)
from dezero.functions.losses.reduction import BatchMean as BatchMean, batch_size as batch_size
from dezero.functions.losses.regression import (
    MeanSquaredError as MeanSquaredError,
    huber_loss as huber_loss,
    l1_loss as l1_loss,
    mean_squared_error as mean_squared_error,
)
