"""What the tape, the debugging tools and gradient checkpointing share.

watcher     hooks that observe Function calls and backward passes
trace       a Watcher that records the calls as a list
loop        a Function that holds such a list, and repeats it
effects     how a Function declares that it is not pure
static      keys by which the settings of Functions are compared
partials    gradients of several results, and partial derivatives
"""
