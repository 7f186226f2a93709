"""The flow papers' perceptrons. Nothing else in Beltsite depends on them."""
