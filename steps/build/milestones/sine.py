"""An LSTM learns to predict a noisy sine wave, and then continues it without any data."""

import matplotlib.pyplot as plt
import numpy as np

from buildtrack.drawing import save

PERIOD, WINDOW, BATCH = 25, 20, 16  # the graph is cut after each window of time steps


def wave(steps, phases):
    """The shape is (time, batch, 1)."""
    return np.sin(2 * np.pi * np.arange(steps)[:, None, None] / PERIOD + phases[:, None])


def check(exam):
    dz = exam.package

    class Predictor(dz.Layer):
        def __init__(self):
            super().__init__()
            self.lstm, self.out = dz.LSTM(1, 16), dz.Linear(16, 1)

        def forward(self, x):
            return self.out(self.lstm(dz.Variable(x)))

    exam.part("training the LSTM")
    model, losses = Predictor(), []
    for lr in [0.02, 0.002]:
        optimizer = dz.Adam(model.params(), lr=lr)
        for _ in range(30):
            data = wave(4 * WINDOW + 1, exam.rng.uniform(0, 2 * np.pi, BATCH))
            data += exam.rng.normal(0, 0.05, data.shape)
            model.lstm.reset_state()
            for start in range(0, 4 * WINDOW, WINDOW):
                loss = 0
                for t in range(start, start + WINDOW):
                    loss = loss + dz.mean_squared_error(model(data[t]), data[t + 1]) / WINDOW
                model.cleargrads()
                loss.backward()
                optimizer.update()
                model.lstm.detach_state()
                losses.append(float(loss.data))
    losses = np.reshape(losses, (-1, 4)).mean(axis=1)  # one number for each batch of sequences

    exam.part("continuing the wave")
    truth, given = wave(4 * PERIOD, exam.rng.uniform(0, 2 * np.pi, 1)), 2 * PERIOD
    model.lstm.reset_state()
    with dz.no_grad():
        predictions = [[model(x).data for x in truth[:given]][-1]]
        while given + len(predictions) < len(truth):
            predictions.append(model(predictions[-1]).data)
    error = np.sqrt(np.mean((predictions - truth[given:]) ** 2))
    print(f"The loss fell from {losses[0]:.4f} to {losses[-1]:.4f} in {len(losses)} batches.")
    print(f"Over {len(predictions)} steps without data, the root mean square error is {error:.3f}.")

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
    left.semilogy(losses)
    left.set(xlabel="batch", title="Mean squared error in training")
    right.plot(truth.ravel(), color="0.6", label="the true wave")
    right.plot(np.arange(given, len(truth)), np.ravel(predictions), ".", label="predictions")
    right.axvline(given - 0.5, color="k", linestyle=":", label="end of the data")
    right.set(xlabel="time step", ylim=(-1.6, 1.2), title="The LSTM continues the wave")
    right.legend(loc="lower center", ncols=3, fontsize=8, framealpha=1)
    save(exam, figure, "sine")

    exam.require(error < 0.3, "The error should be below 0.3. Always predicting 0 would give 0.71.")
