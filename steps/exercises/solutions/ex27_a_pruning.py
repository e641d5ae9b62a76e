"""27a (implement): Work that nobody needs

Whether a line is needed depends on the lines after it, so walk backward, as the sweep of chapter 4
does. When we reach a line, all its possible users have been decided. Only a line that is kept makes
its inputs needed, so whole dead chains fall away in one pass. The real thing is
dezero/tape/passes/dce.py, which must also keep what has effects, such as updates of weights.
"""


def prune(program, results):
    needed, kept = set(results), []
    for output, operation, inputs in reversed(program):
        if output in needed:
            needed.update(inputs)
            kept.append((output, operation, inputs))
    return kept[::-1]
