WRONG = {
    "9a": [
        ("x.grad.data * v", "x.grad.data", "Use v"),
        ("np.sum(x.grad.data * v)", "x.grad.data", "whole gradient"),
        ("x.grad.data * v", "x.grad.data * v / np.linalg.norm(v)", "as it is"),
        ("/ (2 * h)", "/ h", "2h apart"),
    ],
    "9b": [
        ("2 * a * x", "2 * a.data * x", "cannot be differentiated again"),
        ("F.sum_to(gx, x.shape)", "gx", "x was broadcast"),
        ("F.sum_to(ga, a.shape)", "ga", "a was broadcast"),
    ],
}
