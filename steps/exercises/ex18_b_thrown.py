"""18b (repair): A throw at the wrong speed

This time the weight is thrown: it starts at time t0 from the position u0, with the velocity v0.
`candidate` should meet both conditions whatever the network is, and leave the network free to shape
the rest. After training, the position at t0 is exact and the residual is small, but the motion is
that of some other throw. Mend it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def candidate(net, t, t0, u0, v0):
    s = t - t0
    return u0 + v0 * s + s * net(t)
