"""Run the benchmarks, each in a process of its own: python -m benchmarks [NAME...] [--full]"""

import subprocess
import sys

NAMES = ["grainnet", "measure", "images", "store", "browser", "rule_editor", "learning", "sam"]

options = [word for word in sys.argv[1:] if word.startswith("-")]
failed = []
for name in [word for word in sys.argv[1:] if word not in options] or NAMES:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=False).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
