"""The kinds of trigger that wrap a time or a cue, or take its place. Each is one file."""

from pmsim.triggers.kind import registered
from pmsim.triggers.kinds.armed_by import ArmedBy
from pmsim.triggers.kinds.counting import Nth, Total
from pmsim.triggers.kinds.follows import Follows

KINDS = registered(Follows, ArmedBy, Nth, Total)
"""In the order in which they nest, innermost first."""
KEYS = {name: key for kind in KINDS for name, key in kind.keys.items()}
