"""Segment Anything, made fast enough for a CPU: the network, its prompts, and a mask generator."""
