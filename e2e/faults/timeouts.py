"""Muster's timeouts in a run, in seconds, and the deadlines that follow from them."""

# Shorter than the defaults, so that faults outlast them.
CONTACT = 5
COMMIT = 10
RECOVERY = 8
FLAGS = [
    f"--contact-timeout={CONTACT}s",
    f"--commit-timeout={COMMIT}s",
    f"--recovery-timeout={RECOVERY}s",
]

# Muster waits this long for the answer to a request, as on a dead connection.
REQUEST = 20
# For the back-off of watches, and for a busy machine.
SLACK = 20
# For how long after a change Muster's view of a node may be wrong.
STALE_NODE = 3 * CONTACT

# These count from when the last fault has ended.
WHOLE_OR_NOTHING = COMMIT + REQUEST + SLACK
ALL_EVICTED = REQUEST + SLACK
# A repair that is under way may finish first.
REPAIRED_OR_RELEASED = RECOVERY + REQUEST + WHOLE_OR_NOTHING
# Plans that failed back off, and kube-scheduler may leave a pod alone for a minute.
AT_REST = 180
