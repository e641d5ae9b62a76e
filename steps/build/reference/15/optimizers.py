"""Optimizers, which change parameters by using their gradients."""


class Optimizer:
    def __init__(self, params, lr):
        self.params = list(params)  # a generator can be read only once
        self.lr = lr

    def update(self):
        for p in self.params:
            if p.grad is not None:
                p.data -= self.lr * self.direction(p, p.grad.data)


class SGD(Optimizer):
    def __init__(self, params, lr=0.01):
        super().__init__(params, lr)

    def direction(self, p, g):
        return g


class Adam(Optimizer):
    def __init__(self, params, lr=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
        super().__init__(params, lr)
        self.beta1, self.beta2, self.eps = beta1, beta2, eps
        self.state = {}

    def direction(self, p, g):
        t, m, v = self.state.get(p, (0, 0.0, 0.0))
        t += 1
        m = self.beta1 * m + (1 - self.beta1) * g
        v = self.beta2 * v + (1 - self.beta2) * g**2
        self.state[p] = t, m, v
        m_hat = m / (1 - self.beta1**t)
        v_hat = v / (1 - self.beta2**t)
        return m_hat / (v_hat**0.5 + self.eps)
