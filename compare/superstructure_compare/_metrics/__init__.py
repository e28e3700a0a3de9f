"""How a learned graph is measured, whatever method chose it."""
