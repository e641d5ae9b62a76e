"""`vmap`: run a function that was written for one example on a whole batch.

watcher     runs the function on the first example, and repeats each call on the batch
rules       how to make one call on a batch, by the kind of operation
indexing    the same for indices
settings    whether a user's Function stores values, so that each example needs its own copy
vmap        the public function, with its axes and containers
"""
