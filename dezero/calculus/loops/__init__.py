"""`scan`: a loop that is one node of the graph. Its derivatives and batches are such loops too.

scan        the public function
step        calls the user's step, and checks its results
checking    refuses the operations that the other steps could not repeat
errors      the messages for that
recording   turns the calls of one step into a Body
body        replays a Body on Variables, and analyzes its data flow
function    the Function, with its backward
derived     builds the loop of a derivative, in which some values are known to be zero
transforms  the rules for `vmap` and Taylor mode
"""
