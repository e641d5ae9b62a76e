"""`numpy.random` itself, so that `import dezero.numpy.random` works."""

import sys

import numpy.random

sys.modules[__name__] = numpy.random
