"""From a model to a checked maximum. Start reading at maximise.py."""
