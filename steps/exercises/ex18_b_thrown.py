"""18b (repair): A hard constraint on the initial velocity

This time, the mass starts at time t0 from the position u0, with the velocity v0. `candidate` should
satisfy both initial conditions for any network, and should not restrict anything else. After
training, the position at t0 is exact and the residual is small. But the initial velocity is wrong.
Fix it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def candidate(net, t, t0, u0, v0):
    s = t - t0
    return u0 + v0 * s + s * net(t)
