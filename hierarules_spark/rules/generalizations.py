"""The `generalization` column: one integer that says how a rule becomes its covering rule.

It is null for a weak rule. A non-negative value changes one member: its low byte has the member's position
and `DROP_FLAG`, and its higher bits order the alternatives, so that the maximum is the preferred one.
"""

NO_COVERING_RULE = -2
PARENT_RULE = -1  # every member is replaced by its parent

POSITION_MASK = 0x7F
DROP_FLAG = 0x80  # the member is dropped, and not replaced by its parent
TIE_BREAKER_MASK = 0xFFFFFF00  # bits of the member's node hash, which is independent of the input's order
PREDICTION_SHIFT = 32
