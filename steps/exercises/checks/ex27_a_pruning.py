HINTS = [
    "In the example, b is used by d. Why can we still remove it?",
    "Go from the last line to the first, with a set of the names that are needed.",
    "Keep a line if its output is in the set, and then add its inputs. Reverse at the end.",
]


def reference(program, results):
    sources = {output: inputs for output, _, inputs in program}

    def leads_to(name, result):
        return name == result or any(leads_to(name, x) for x in sources.get(result, []))

    return [line for line in program if any(leads_to(line[0], result) for result in results)]


def used_anywhere(program, results):
    used = {*results, *(name for _, _, inputs in program for name in inputs)}
    return [line for line in program if line[0] in used]


def check(exam):
    def inputs():
        names, program = ["x", "w"], []
        for name in "abcdefgh":
            program.append((name, "add", exam.rng.choice(names, 2).tolist()))
            names.append(name)
        program += [("i", "mul", ["h", "g"]), ("j", "sin", ["i"]), ("k", "neg", ["j"])]
        return program, [str(exam.rng.choice(list("cdef"))), "i"]

    mistakes = {
        "You keep a line if any line uses it, even one that is itself dropped.": used_anywhere,
        "The lines are correct, but their order is reversed.": lambda *case: reference(*case)[::-1],
        "The results need their inputs too, and those need theirs.": lambda program, results: [
            line for line in program if line[0] in results
        ],
    }
    exam.values(exam.function("prune"), reference, inputs, mistakes, trials=8)


UNTOUCHED = "7b7ec07c20b0"
