"""A small network learns to tell three spirals apart."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap

from buildtrack.drawing import save


def spirals(rng, n):
    labels, radius = np.arange(n) % 3, rng.uniform(0.1, 1, n)
    angle = 2 * np.pi * labels / 3 + 5 * radius + rng.normal(0, 0.2, n)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1), labels


def check(exam):
    dz = exam.package

    class Classifier(dz.Layer):
        def __init__(self):
            super().__init__()
            self.layers = [dz.Linear(2, 32), dz.Linear(32, 32), dz.Linear(32, 3)]

        def forward(self, x):
            for layer in self.layers[:-1]:
                x = dz.tanh(layer(x))
            return self.layers[-1](x)

    def predict(x):
        with dz.no_grad():
            return model(dz.Variable(x)).data.argmax(axis=1)

    exam.part("training the classifier")
    train, test = spirals(exam.rng, 300), spirals(exam.rng, 300)
    model, loader = Classifier(), dz.DataLoader(dz.Dataset(*train), 30)
    optimizer, losses = dz.Adam(model.params(), lr=0.01), []
    for _ in range(60):
        total = 0.0
        for x, t in loader:
            loss = dz.softmax_cross_entropy(model(dz.Variable(x)), t)
            model.cleargrads()
            loss.backward()
            optimizer.update()
            total += float(loss.data)
        losses.append(total / len(loader))
    accuracy = np.mean(predict(test[0]) == test[1])
    print(f"The loss fell from {losses[0]:.3f} to {losses[-1]:.3f} in {len(losses)} epochs.")
    print(f"The accuracy on 300 new points is {accuracy:.1%}.")

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
    left.semilogy(np.arange(1, len(losses) + 1), losses)
    left.set(xlabel="epoch", title="Cross entropy on the training set")
    a, b = np.meshgrid(*[np.linspace(-1.1, 1.1, 200)] * 2)
    regions = predict(np.stack([a.ravel(), b.ravel()], axis=1)).reshape(a.shape)
    colors = ListedColormap(["C0", "C1", "C2"])
    right.contourf(a, b, regions, [-0.5, 0.5, 1.5, 2.5], cmap=colors, alpha=0.25)
    right.scatter(*test[0].T, c=test[1], cmap=colors, s=10)
    right.set(aspect="equal", title="Predicted regions, and the new points")
    save(exam, figure, "spiral")

    exam.require(accuracy > 0.95, "The accuracy should be above 95%. Does the loss fall?")
