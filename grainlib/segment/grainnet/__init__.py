"""The default grain model: a compact network that finds its own working size."""

from pathlib import Path

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")
