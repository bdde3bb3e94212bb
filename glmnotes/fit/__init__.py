"""Directions, step rules, and the one loop that joins them. Start reading at loop.py."""
