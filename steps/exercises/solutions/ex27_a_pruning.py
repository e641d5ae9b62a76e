"""27a (implement): Dead-code elimination

Whether a line is needed depends on the lines after it. So we go from the last line to the first,
like a backward pass. When we reach a line, we have already decided about every line that could use
it. Only a line that we keep makes its inputs needed, so one pass removes a whole chain of unused
lines. dezero's version is dezero/tape/passes/dce.py. It must also keep operations with side
effects, such as updates of weights.
"""


def prune(program, results):
    needed, kept = set(results), []
    for output, operation, inputs in reversed(program):
        if output in needed:
            needed.update(inputs)
            kept.append((output, operation, inputs))
    return kept[::-1]
