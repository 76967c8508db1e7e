"""A mixed workload on a real control plane, with faults, judged from outside Muster."""
