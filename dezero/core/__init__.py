"""The engine: Variable, Function and backpropagation. Read the files in this order:

    function    Function, which runs an operation and links it into the graph
    autograd    the backward sweep, and `grad`
    variable    Variable, with `backward` and the operators
    ops         the operations behind those operators

The others are support:

    convert, equality, pickling         conversions and protocols
    dispatch, rules, methods, indexed   NumPy's functions, array methods, and `x.at[index]`
    complex_parts, real_only            complex numbers
    checks, cuts                        errors and warnings
    slices, config                      an optimization; switches
    extend, kinds                       the interface for the rest of the package
"""

from dezero.core.variable import Operand, Parameter, Variable  # first: it loads the others

# isort: split
from dezero.core.autograd import grad
from dezero.core.config import Config, no_grad, test_mode, using_config
from dezero.core.convert import as_array, as_variable, lift, setup_variable
from dezero.core.function import Function
from dezero.core.ops import *  # noqa: F403
