"""Pure functions of text and numbers. Nothing here knows of a model, or imports torch.

A metric returns `Statistics`: a row of counts for each example, kept apart from the formula that
turns their sums into a score, so that a bootstrap only has to add rows up again.
"""
