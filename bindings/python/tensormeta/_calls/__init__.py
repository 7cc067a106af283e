"""How a call's arguments and results map to a recording's inputs and outputs."""
